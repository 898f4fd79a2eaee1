import { describe, test } from "vitest";
import { createOrphan, createOrphanedCluster, createStuckJob, isAdopted } from "../../tools/lab/faults.ts";
import { useControlPlane } from "../support/world.ts";

const newWorld = useControlPlane();
const CHECKPOINT = "s3://flink-state/checkpoints/job/chk-7";

const asAdmin = (world, input) => ({
  input,
  env: { KUBECONFIG: world.plane.kubeconfig("admin", { namespace: world.namespace }) },
});

const approvalKeys = async (world) =>
  Object.keys((await world.get("configmaps", "flink-remediator-ledger")).data).filter((key) =>
    key.startsWith("approval."),
  );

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
    await t.expect
      .poll(async () => (await world.status()).incidents)
      .toMatchObject([{ waitingFor: { gate: "approval" } }]);
    t.expect(world.writes()).toHaveLength(1);
  });

  test.for([
    ["the plan has changed", (world) => createOrphan(world, "a")],
    [
      "an hour has passed",
      async (world) => {
        const { data } = await world.get("configmaps", "flink-remediator-ledger");
        const [key] = await approvalKeys(world);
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
    // A fault that came later has been through the queue, so the first has been too.
    await t.expect.poll(() => next.isLeader).toBe(true);
    await createOrphanedCluster(world, "later");
    await next.announces({ transition: "approval-needed", name: "later" });
    t.expect(world.writes()).toEqual([]);
    const waiting = { waitingFor: { gate: "approval" } };
    t.expect((await world.status()).incidents).toMatchObject([waiting, waiting]);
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

  test("--from must be a path, and is only for a plan that restores", async (t) => {
    const { world } = await pendingOrphan(t);
    const approve = (path) => world.run(["approve", "flinkdeployment/a", "--yes", "--from", path]);
    t.expect(await approve("chk-7")).toMatchObject({
      code: 2,
      stderr: t.expect.stringContaining("must be a checkpoint's"),
    });
    t.expect(await approve(CHECKPOINT)).toMatchObject({
      code: 2,
      stderr: t.expect.stringContaining("this one does not"),
    });
    t.expect(await approvalKeys(world)).toEqual([]);
  });

  test("a plan with no checkpoint shows its cause and advice, and takes the path that --from names", async (t) => {
    const world = await newWorld(t);
    await world.replay("ha-metadata-lost");
    const daemon = await world.daemon();
    const approve = (...args) => world.run(["approve", "flinkdeployment/ledger", "--yes", ...args]);
    await t.expect.poll(async () => (await approve()).stdout).toContain("Name the one to restore with --from");
    const path = "s3://flink-state/it's here/chk-9";
    t.expect((await approve("--from", path)).stdout).toMatch(/Cause: .*Next: .*Approved by/s);
    await daemon.announces({ transition: "acted" });
    t.expect((await world.get("flinkdeployments", "ledger")).spec.job.initialSavepointPath).toBe(path);
  });

  test("an approver who is shown the storm goes ahead, and the other fixes stay held", async (t) => {
    const world = await newWorld(t);
    const names = ["a", "b", "c"];
    for (const name of names) await createStuckJob(world, name);
    const daemon = await world.daemon({ mode: "approve", storm: { resources: 3 } });
    for (const name of names) await daemon.announces({ transition: "blocked", gate: "storm", name });
    const { stdout } = await world.run(["approve", "flinksessionjob/a", "--yes"]);
    t.expect(stdout).toMatch(/3 resources have gone wrong at once.*Approved by/s);
    t.expect(stdout).not.toContain("For now it is held");
    await t.expect.poll(() => world.get("flinksessionjobs", "a")).toBeUndefined();
    t.expect(world.writes()).toEqual(["patch flinksessionjobs/a"]);
  });
});
