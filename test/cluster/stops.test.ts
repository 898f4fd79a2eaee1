import { describe, test } from "vitest";
import {
  createCluster,
  createOrphan,
  createOrphanedCluster,
  createStuckJob,
  isAdopted,
} from "../../tools/lab/faults.ts";
import { FaultyNetwork } from "../../tools/lab/faulty-network.ts";
import { sleep } from "../../tools/lab/wait.ts";
import { useControlPlane } from "../support/world.ts";

const newWorld = useControlPlane();

describe.concurrent("limits and stops", () => {
  test("it gives up at the limit, which survives a restart and the resource being recreated", async (t) => {
    const world = await newWorld(t);
    const config = { limits: { perResource: { max: 2 } } };
    await createCluster(world, "a");
    for (const attempt of [1, 2]) {
      const daemon = await world.daemon(config);
      await createOrphan(world, "a");
      await t.expect.poll(() => world.writes()).toHaveLength(attempt);
      await daemon.stop();
    }
    await world.api.delete("flinkdeployments", world.namespace, "a");
    await createOrphanedCluster(world, "a");
    const daemon = await world.daemon(config);
    t.expect((await daemon.announces({ transition: "gave-up" })).detail).toContain("2 attempts per 1h");
    await createOrphan(world, "a");
    t.expect((await world.run(["fix", "flinkdeployment/a", "--yes"])).code).toBe(1);
    t.expect(world.writes()).toHaveLength(2);
    t.expect(daemon.audit({ transition: "gave-up" })).toHaveLength(1);
  });

  test("the overall limit holds within one batch, and deleting the ledger does not refill it", async (t) => {
    const world = await newWorld(t);
    for (const name of ["a", "b", "c", "d", "e"]) await createOrphanedCluster(world, name);
    const daemon = await world.daemon({ limits: { global: { max: 2 } } });
    await t.expect.poll(() => daemon.audit({ transition: "blocked", gate: "limits" })).toHaveLength(3);
    await world.api.delete("configmaps", world.namespace, "flink-remediator-ledger");
    await createOrphanedCluster(world, "f");
    await daemon.announces({ transition: "blocked", gate: "limits", name: "f" });
    t.expect(world.writes()).toHaveLength(2);
    t.expect((await world.status()).budget.global).toEqual({ max: 2, per: "10m", left: 0 });
  });

  test("a storm holds every fix that has no undo, lets the others through, and ends after its cooldown", async (t) => {
    const world = await newWorld(t);
    const jobs = ["j1", "j2", "j3", "j4"];
    for (const name of jobs) await createStuckJob(world, name);
    await createOrphanedCluster(world, "a");
    const daemon = await world.daemon({ storm: { resources: 4, cooldown: "12s" } });
    for (const name of jobs) await daemon.announces({ transition: "blocked", gate: "storm", name });
    t.expect(world.writes()).toEqual(["patch deployments/a"]);

    await t.expect.poll(() => world.api.list("flinksessionjobs", world.namespace)).toEqual([]);
    await daemon.announces({ transition: "storm-ended" });
    t.expect(daemon.audit({ transition: "storm-started" })).toHaveLength(1);
  });

  test("failed verifications latch the rule's breaker, across restarts, until resume", async (t) => {
    const world = await newWorld(t);
    const config = { breaker: { failures: 2 }, verify: { within: "1s" } };
    for (const name of ["a", "b"]) await createOrphanedCluster(world, name);
    const first = await world.daemon(config);
    await first.announces({ transition: "breaker-latched" });
    await first.stop();

    await createOrphanedCluster(world, "c");
    await createStuckJob(world, "job");
    const second = await world.daemon(config);
    await second.announces({ transition: "blocked", gate: "breaker", name: "c" });
    await second.announces({ transition: "acted", name: "job" });
    t.expect(await isAdopted(world, "c")).toBe(false);
    t.expect((await world.status()).breakers).toMatchObject([{ rule: "orphan-deployment", failures: 2 }]);

    t.expect((await world.run(["resume"])).stdout).toContain("the breaker of orphan-deployment");
    await t.expect.poll(() => isAdopted(world, "c")).toBe(true);
  });

  test("pause stops fixes with no restart while detection goes on, and the audit names who did it", async (t) => {
    const world = await newWorld(t);
    const daemon = await world.daemon();
    const asAdmin = { env: { KUBECONFIG: world.plane.kubeconfig("admin", { namespace: world.namespace }) } };
    t.expect((await world.run(["pause", "--reason", "upgrade \u001b[2J night"], asAdmin)).code).toBe(0);
    await daemon.announces({ transition: "paused", by: "admin" });
    await createOrphanedCluster(world, "a");
    await daemon.announces({ transition: "blocked", gate: "pause" });
    t.expect((await world.run(["fix", "flinkdeployment/a", "--yes"])).stdout).toContain("paused by admin");
    t.expect((await world.run(["status"])).stdout).toContain(
      "Waiting (pause): paused by admin: upgrade \\u001b[2J night",
    );
    t.expect(await daemon.metric("gate_blocks_total", { gate: "pause" })).toBe(1);
    t.expect(world.writes()).toEqual([]);

    await world.run(["resume"], asAdmin);
    await daemon.announces({ transition: "resumed", by: "admin" });
    await t.expect.poll(() => isAdopted(world, "a")).toBe(true);
  });

  test("a pause holds even when the daemon's watch never delivers it, and one with --for ends by itself", async (t) => {
    const world = await newWorld(t);
    const network = await FaultyNetwork.between(world);
    network.intercept(/GET .*configmaps\?watch/, () => {}, 100);
    await createCluster(world, "a");
    const daemon = await world.daemon({}, { kubeconfig: network.kubeconfig });
    await t.expect.poll(async () => (await world.ledger()).daemons).toBeDefined();
    await world.run(["pause", "--reason", "test", "--for", "10s"]);
    await createOrphan(world, "a");
    await daemon.announces({ transition: "blocked", gate: "pause" });
    t.expect(world.writes()).toEqual([]);
    await t.expect.poll(() => isAdopted(world, "a")).toBe(true);
  });

  test.for([
    ["date", { from: "2000-01-01", until: "2999-01-01", reason: "audit" }],
    ["cron", { cron: "0 * * * *", for: "2h", timezone: "Asia/Kolkata", reason: "audit" }],
  ])("a freeze by %s holds the daemon, and fix too, which has no config of its own", async ([, freeze], t) => {
    const world = await newWorld(t);
    await createOrphanedCluster(world, "a");
    const daemon = await world.daemon({ freezes: [freeze] });
    t.expect((await daemon.announces({ transition: "blocked", gate: "freeze" })).detail).toContain("audit");
    t.expect(await world.run(["fix", "flinkdeployment/a", "--yes"])).toMatchObject({
      code: 1,
      stdout: t.expect.stringContaining("frozen"),
    });
    t.expect(world.writes()).toEqual([]);
  });

  test("a status that someone keeps flipping back is restored only so often", async (t) => {
    const world = await newWorld(t);
    await world.replay("finished-flipped");
    const daemon = await world.daemon();
    const state = async () => (await world.get("flinkdeployments", "last")).status.jobStatus.state;
    while (daemon.audit({ transition: "gave-up" }).length === 0) {
      if ((await state()) === "FINISHED")
        await world.setStatus("flinkdeployments", "last", { jobStatus: { state: "RECONCILING" } });
      await sleep(100);
    }
    t.expect(world.writes().filter((write) => write.endsWith("/status"))).toHaveLength(11);
  });
});
