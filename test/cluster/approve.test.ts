import { describe, test } from "vitest";
import { createOrphan, createOrphanedCluster, isAdopted } from "../../tools/lab/faults.ts";
import { Recording } from "../../tools/lab/recordings.ts";
import { sleep } from "../../tools/lab/wait.ts";
import { useControlPlane } from "../support/world.ts";

const newWorld = useControlPlane();
const CHECKPOINT = "s3://flink-state/checkpoints/job/chk-7";

const asAdmin = (world, input) => ({
  input,
  env: { KUBECONFIG: world.plane.kubeconfig("admin", { namespace: world.namespace }) },
});

async function pendingOrphan(t) {
  const world = await newWorld(t);
  await createOrphanedCluster(world, "a");
  const daemon = await world.daemon({ mode: "approve" });
  await daemon.announces({ transition: "approval-needed" });
  return { world, daemon };
}

describe.concurrent("approve", () => {
  test("the plan is in an Event; the command shows it and asks; a yes is good once, and is audited by name", async (t) => {
    const { world, daemon } = await pendingOrphan(t);
    const announced = async () =>
      (await world.ourEvents()).find(({ reason }) => reason === "RemediatorApprovalNeeded")?.message;
    await t.expect.poll(announced).toContain(`flink-remediator approve flinkdeployment/a -n ${world.namespace}`);
    for (const answer of ["n\n", ""]) {
      const declined = await world.run(["approve", "flinkdep/a"], asAdmin(world, answer));
      t.expect(declined).toMatchObject({
        code: 1,
        stdout: t.expect.stringContaining("kubectl patch deployments.apps/a"),
      });
    }
    t.expect(world.writes()).toEqual([]);

    t.expect((await world.run(["approve", "FlinkDeployment/a"], asAdmin(world, "y\n"))).code).toBe(0);
    await daemon.announces({ transition: "approved", by: "admin" });
    await daemon.announces({ transition: "acted", by: "admin" });
    t.expect((await world.get("flinkdeployments", "a")).metadata.annotations).toBeUndefined();

    await createOrphan(world, "a");
    await t.expect.poll(() => daemon.audit({ transition: "approval-needed" })).toHaveLength(2);
    t.expect(world.writes()).toHaveLength(1);
  });

  test("an approval is spent by its attempt, even when the very same plan comes up again", async (t) => {
    const world = await newWorld(t);
    await createOrphanedCluster(world, "a");
    const daemon = await world.daemon({ mode: "approve", verify: { within: "3s" } });
    await daemon.announces({ transition: "approval-needed" });
    await world.run(["approve", "flinkdeployment/a", "--yes"]);
    await t.expect.poll(() => isAdopted(world, "a")).toBe(true);
    await world.patch("deployments", "a", { metadata: { ownerReferences: null } });
    await t.expect.poll(() => daemon.audit({ transition: "approval-needed" })).toHaveLength(2);
    await sleep(1000);
    t.expect(world.writes()).toHaveLength(1);
  });

  test.for([
    ["the plan has changed", (world) => createOrphan(world, "a")],
    [
      "an hour has passed",
      async (world) => {
        const { data } = await world.get("configmaps", "flink-remediator-ledger");
        const key = Object.keys(data).find((name) => name.startsWith("approval."));
        const aged = JSON.stringify({ ...JSON.parse(data[key]), at: Date.now() - 3_601_000 });
        await world.patch("configmaps", "flink-remediator-ledger", { data: { [key]: aged } });
      },
    ],
  ])("an approval is void once %s", async ([, invalidate], t) => {
    const { world, daemon } = await pendingOrphan(t);
    await daemon.stop();
    t.expect((await world.run(["approve", "flinkdeployment/a", "--yes"])).stdout).toContain("No daemon is running");
    await invalidate(world);
    const next = await world.daemon({ mode: "approve" });
    await t.expect.poll(() => next.isLeader).toBe(true);
    await sleep(2000);
    t.expect(world.writes()).toEqual([]);
    t.expect((await world.status()).incidents).toMatchObject([{ waitingFor: { gate: "approval" } }]);
  });

  test("a dry run has nothing to approve, and the command finds the ledger from another namespace", async (t) => {
    const world = await newWorld(t);
    await createOrphanedCluster(world, "a");
    await (await world.daemon({ mode: "dry-run", stateNamespace: "kube-public" })).announces({
      transition: "would-fix",
    });
    const result = await world.run(["approve", "flinkdeployment/a", "-n", world.namespace, "--yes"], {
      env: { FLINK_REMEDIATOR_STATE_NAMESPACE: "" },
    });
    t.expect(result).toMatchObject({ code: 1, stdout: t.expect.stringContaining("is in dry run") });
  });
});

/** A stateful job that runs and checkpoints under a daemon, and then loses its JobManager and its HA data. */
async function loseState(t, config) {
  const world = await newWorld(t);
  const lost = new Recording("ha-metadata-lost");
  const { error, jobStatus } = structuredClone(lost.get("FlinkDeployment").status);
  Object.assign(lost.get("FlinkDeployment").status, {
    error: undefined,
    jobManagerDeploymentStatus: "READY",
    jobStatus: { ...jobStatus, state: "RUNNING" },
  });
  await world.replay(lost);
  world.jobManagers.set(world.namespace, "ledger", { checkpoint: CHECKPOINT });
  const daemon = await world.daemon({ checkpoints: { every: "200ms" }, ...config });
  await t.expect.poll(() => world.jobManagers.requests.length).toBeGreaterThan(1);
  t.expect((await world.ledger()).sightings ?? {}).toEqual({});
  world.jobManagers.set(world.namespace, "ledger", undefined);
  await world.setStatus("flinkdeployments", "ledger", { error, jobManagerDeploymentStatus: "MISSING", jobStatus });
  return { world, daemon, job: async () => (await world.get("flinkdeployments", "ledger")).spec.job };
}

const RUNNING_AGAIN = { error: null, jobStatus: { state: "FINISHED" }, jobManagerDeploymentStatus: "READY" };

describe.concurrent("checkpoint rescue", () => {
  const rules = { "ha-metadata-lost": { after: "0s" } };

  test("a checkpoint seen in dry run outlives the daemon, and one approval restores it, once", async (t) => {
    const { world, daemon, job } = await loseState(t, { mode: "dry-run", rules });
    await t.expect
      .poll(async () => Object.values((await world.ledger()).sightings))
      .toMatchObject([{ checkpoint: { path: CHECKPOINT } }]);
    await daemon.stop();
    const next = await world.daemon({ verify: { within: "4s" } });
    await next.announces({ transition: "approval-needed" });
    t.expect((await world.run(["approve", "flinkdeployment/ledger", "--yes"])).stdout).toContain(
      "check s3://flink-state/checkpoints/job/",
    );
    await t.expect
      .poll(job)
      .toMatchObject({ initialSavepointPath: CHECKPOINT, savepointRedeployNonce: 1, upgradeMode: "last-state" });

    t.expect(await world.run(["undo", "flinkdeployment/ledger", "--yes"])).toMatchObject({
      code: 1,
      stdout: t.expect.stringContaining("could lose its state"),
    });
    t.expect((await next.announces({ transition: "gave-up" })).detail).toContain("already redeployed");
    t.expect(world.writes()).toHaveLength(1);
  });

  test("--from takes a newer path, status lists it, and undo removes it but not the nonce", async (t) => {
    const { world, daemon, job } = await loseState(t, { rules });
    await daemon.announces({ transition: "approval-needed" });
    const approve = (path) => world.run(["approve", "flinkdeployment/ledger", "--yes", "--from", path]);
    t.expect((await approve("KUBERNETES_OPERATOR_LAST_STATE")).code).toBe(2);
    const path = "s3://flink-state/it's here/chk-9";
    await approve(path);
    await daemon.announces({ transition: "acted" });
    t.expect(await job()).toMatchObject({ initialSavepointPath: path });
    t.expect((await world.status()).changes).toContainEqual(
      t.expect.objectContaining({ field: "spec.job.initialSavepointPath", after: path }),
    );

    const lastReconciledSpec = JSON.stringify({ spec: (await world.get("flinkdeployments", "ledger")).spec });
    await world.setStatus("flinkdeployments", "ledger", {
      ...RUNNING_AGAIN,
      reconciliationStatus: { lastReconciledSpec },
    });
    const undone = await world.run(["undo", "flinkdeployment/ledger", "--yes"]);
    t.expect(undone).toMatchObject({
      code: 0,
      stdout: t.expect.stringContaining("savepointRedeployNonce cannot be undone"),
    });
    t.expect([(await job()).initialSavepointPath, (await job()).savepointRedeployNonce]).toEqual([undefined, 1]);
  });

  test("polling is bounded in concurrency, and drops a reply that is too large", async (t) => {
    const world = await newWorld(t);
    for (const index of [1, 2, 3, 4, 5]) {
      const recording = new Recording("healthy-session-jobs");
      recording.items = recording.all(index === 1 ? "FlinkDeployment" : "FlinkSessionJob").slice(0, 1);
      if (index > 1) recording.items[0].metadata.name = `job${index}`;
      await world.replay(recording);
    }
    const open = new Set();
    let most = 0;
    world.jobManagers.set(world.namespace, "sess", (_request, response) => {
      most = Math.max(most, open.add(response).size);
      const padded = { latest: { completed: { external_path: CHECKPOINT } }, padding: "x".repeat(3_000_000) };
      setTimeout(() => open.delete(response) && response.end(JSON.stringify(padded)), 300);
    });
    await world.daemon({ checkpoints: { every: "200ms", concurrency: 2 } });
    await t.expect.poll(() => world.jobManagers.requests.length).toBeGreaterThan(8);
    await world.setStatus("flinksessionjobs", "job2", { jobStatus: { state: "RECONCILING" } });
    await t.expect
      .poll(async () =>
        Object.values((await world.ledger()).sightings).map(({ state, checkpoint }) => [state, checkpoint]),
      )
      .toEqual([["RUNNING", undefined]]);
    t.expect(most).toBe(2);
  });
});
