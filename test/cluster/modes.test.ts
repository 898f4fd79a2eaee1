import { describe, test } from "vitest";
import { createOrphanedCluster, createStuckJob, isAdopted } from "../../tools/lab/faults.ts";
import { useControlPlane } from "../support/world.ts";

const newWorld = useControlPlane();

describe.concurrent("modes", () => {
  test("the default is a dry run, which has the API server validate patches and deletions, and changes nothing", async (t) => {
    const world = await newWorld(t);
    for (const recording of ["standalone-jobmanager-deleted", "deployment-stuck-deleting", "finished-flipped"])
      await world.replay(recording);
    await createStuckJob(world, "job");
    await createOrphanedCluster(world, "orphaned");
    const daemon = await world.daemon({ mode: undefined });
    for (const name of ["sess", "app", "last", "job", "orphaned"]) {
      t.expect((await daemon.announces({ transition: "would-fix", name })).detail).toContain(
        "The API server accepts it",
      );
    }

    t.expect(world.writes()).toEqual([]);
    t.expect((await world.get("deployments", "sess-taskmanager")).metadata.deletionTimestamp).toBeUndefined();
    t.expect(await world.api.list("pods", world.namespace, { labelSelector: "app=app" })).toHaveLength(1);
    t.expect((await world.status()).budget.global.left).toBe(30);
    await t.expect.poll(async () => (await world.ourEvents()).length).toBe(daemon.audit().length);
    for (const { reason, message } of await world.ourEvents())
      t.expect(message.includes("[dry run]")).toBe(reason === "RemediatorWouldFix");
    for (const line of daemon.audit()) t.expect(line.dryRun).toBe(true);
  });

  test.for([
    ["a flag", { args: ["--mode", "dry-run"] }],
    ["a variable, even against the flag", { args: ["--mode", "enforce"], env: { FLINK_REMEDIATOR_MODE: "dry-run" } }],
  ])("dry-run as %s overrides a rule's own mode", async ([, options], t) => {
    const world = await newWorld(t);
    await createOrphanedCluster(world, "a");
    const daemon = await world.daemon({ rules: { "orphan-deployment": { mode: "enforce" } } }, options);
    await daemon.announces({ transition: "would-fix" });
    t.expect(world.writes()).toEqual([]);
  });

  test("a rule enforces only inside enforceOn, and one that is off says nothing", async (t) => {
    const world = await newWorld(t);
    await createOrphanedCluster(world, "low", { labels: { tier: "low" } });
    await createOrphanedCluster(world, "high", { labels: { tier: "high" } });
    await createStuckJob(world, "job");
    const daemon = await world.daemon({
      mode: "dry-run",
      rules: {
        "orphan-deployment": { mode: "enforce", enforceOn: { labelSelector: "tier=low" } },
        "session-job-stuck-terminating": { mode: "off" },
      },
    });
    await daemon.announces({ transition: "acted", name: "low" });
    await daemon.announces({ transition: "would-fix", name: "high" });
    t.expect(world.writes()).toEqual(["patch deployments/low"]);
    t.expect(daemon.audit({ name: "job" })).toEqual([]);
  });

  test("enforce never raises an approve or alert verdict", async (t) => {
    const world = await newWorld(t);
    await world.replay("session-job-inherited-status");
    await world.replay("ha-metadata-lost");
    const daemon = await world.daemon();
    await daemon.announces({ transition: "approval-needed", name: "b" });
    await daemon.announces({ transition: "opened", name: "ledger", verdict: "alert" });
    await world.revisit(daemon, "flinksessionjobs", "b");
    t.expect(world.writes()).toEqual([]);
  });

  test("the ignore annotation holds for the daemon and for fix, until it is removed", async (t) => {
    const world = await newWorld(t);
    const ignore = (value) => ({ annotations: { "flink-remediator/ignore": value } });
    await createOrphanedCluster(world, "all", ignore("true"));
    await createOrphanedCluster(world, "listed", ignore("missing-loop, orphan-deployment"));
    await createOrphanedCluster(world, "other", ignore("missing-loop"));
    const daemon = await world.daemon();
    for (const name of ["all", "listed"]) await daemon.announces({ transition: "blocked", gate: "ignore", name });
    await daemon.announces({ transition: "acted", name: "other" });
    t.expect((await world.run(["fix", "flinkdeployment/all", "--yes"])).code).toBe(1);

    await world.api.patch("namespaces", undefined, world.namespace, { metadata: ignore("true") });
    await createOrphanedCluster(world, "inside");
    await daemon.announces({ transition: "blocked", gate: "ignore", name: "inside" });
    t.expect(world.writes()).toEqual(["patch deployments/other"]);

    await world.api.patch("namespaces", undefined, world.namespace, { metadata: ignore(null) });
    await t.expect.poll(() => isAdopted(world, "inside")).toBe(true);
  });

  test("a JobManager that never answers delays no other resource", async (t) => {
    const world = await newWorld(t);
    const hanging = [];
    world.jobManagers.set(world.namespace, "sess", (_request, response) => hanging.push(response));
    await world.replay("session-jobs-terminating");
    await createOrphanedCluster(world, "a");
    const daemon = await world.daemon();
    await daemon.announces({ transition: "opened", name: "b" });
    const order = daemon.audit().map(({ transition, name }) => `${transition} ${name}`);
    t.expect(order.slice(0, 2)).toEqual(["opened a", "acted a"]);
    t.expect(hanging.length).toBeGreaterThan(0);
  });
});
