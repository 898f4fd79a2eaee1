import { describe, test } from "vitest";
import {
  createCluster,
  createOrphan,
  createOrphanedCluster,
  createStuckJob,
  isAdopted,
  markReady,
} from "../../tools/lab/faults.ts";
import { FaultyNetwork } from "../../tools/lab/faulty-network.ts";
import { useControlPlane } from "../support/world.ts";

const newWorld = useControlPlane();
const QUICK = { lease: { duration: "6s" }, limits: { perResource: { max: 1 } } };

const attempts = async (world) =>
  Object.values((await world.ledger()).actions).filter(({ purpose }) => purpose === "attempt");

/** Kills the daemon as a request of its fix arrives, before or after the API server has applied it. */
async function crashAt(world, request, when) {
  const network = await FaultyNetwork.between(world);
  const caught = network.catch(request);
  const daemon = await world.daemon(QUICK, { kubeconfig: network.kubeconfig });
  const { deliver } = await caught;
  if (when === "after") await deliver();
  await daemon.stop("SIGKILL");
}

describe.concurrent("kill -9", () => {
  test.for(["before", "after"])(
    "%s the write: the next leader finishes it, counts it once, and does not reopen it",
    async (when, t) => {
      const world = await newWorld(t);
      await createOrphanedCluster(world, "a");
      await crashAt(world, /PATCH .*deployments\/a/, when);
      t.expect(await attempts(world)).toMatchObject([{ phase: "intent" }]);
      t.expect(await isAdopted(world, "a")).toBe(when === "after");

      const next = await world.daemon(QUICK);
      await next.announces({ transition: "acted" });
      await markReady(world, "a");
      await next.announces({ transition: "resolved" });
      t.expect(world.writes()).toEqual(["patch deployments/a"]);
      t.expect(await attempts(world)).toHaveLength(1);
      t.expect(next.audit().map(({ transition }) => transition)).toEqual([
        ...(when === "before" ? ["abandoned"] : []),
        "acted",
        "verified",
        "resolved",
      ]);
    },
  );

  test("between two steps: the next leader takes the second as part of the same attempt", async (t) => {
    const world = await newWorld(t);
    await world.replay("standalone-jobmanager-deleted");
    await crashAt(world, /DELETE .*deployments/, "before");
    const next = await world.daemon(QUICK);
    await t.expect.poll(() => world.get("deployments", "sess-taskmanager")).toBeUndefined();
    t.expect(await attempts(world)).toHaveLength(1);
    t.expect(
      await world.api.list("replicasets", world.namespace, { labelSelector: "flink-remediator/held-for" }),
    ).toHaveLength(1);
    t.expect(next.audit({ transition: "opened" })).toEqual([]);
  });

  test("before the write: the next leader abandons a fix that is no longer safe", async (t) => {
    const world = await newWorld(t);
    await world.replay("session-jobs-terminating");
    const { jobId } = (await world.get("flinksessionjobs", "b")).status.jobStatus;
    await crashAt(world, /PATCH .*flinksessionjobs\/b/, "before");
    world.jobManagers.set(world.namespace, "sess", { jobs: { [jobId]: "RUNNING" } });
    const next = await world.daemon(QUICK);
    await next.announces({ transition: "abandoned" });
    await next.announces({ transition: "changed", name: "b", verdict: "alert" });
    t.expect(world.writes()).toEqual([]);
  });

  test("after a finalizer's removal: the next leader verifies it, though the resource is gone", async (t) => {
    const world = await newWorld(t);
    await createStuckJob(world, "job");
    await crashAt(world, /PATCH .*flinksessionjobs/, "after");
    await (await world.daemon(QUICK)).announces({ transition: "resolved" });
    t.expect(await attempts(world)).toMatchObject([{ phase: "verified", landed: 1 }]);
  });
});

describe.concurrent("two replicas", () => {
  test("only the leader acts, and on SIGTERM it hands the Lease over without its running out", async (t) => {
    const world = await newWorld(t);
    const config = { lease: { duration: "1h" } };
    const leader = await world.daemon(config);
    await t.expect.poll(() => leader.isLeader).toBe(true);
    const standby = await world.daemon(config);
    await createOrphanedCluster(world, "a");
    await leader.announces({ transition: "acted" });
    t.expect([standby.audit(), await standby.metric("leader"), await leader.metric("leader")]).toEqual([[], 0, 1]);

    t.expect(await leader.stop()).toBe(0);
    await markReady(world, "a");
    await standby.announces({ transition: "verified" });
    t.expect(standby.audit({ transition: "opened" })).toEqual([]);
  });

  test("a leader frozen between ledger and write writes nothing when it wakes, and becomes a standby", async (t) => {
    const world = await newWorld(t);
    const network = await FaultyNetwork.between(world);
    await createCluster(world, "a");
    const frozen = await world.daemon(QUICK, { kubeconfig: network.kubeconfig });
    await t.expect.poll(async () => (await world.ledger()).daemons).toBeDefined();
    const standby = await world.daemon(QUICK);
    const caught = network.catch(/PUT .*flink-remediator-ledger/);
    await createOrphan(world, "a");
    const { forward } = await caught;
    frozen.process.kill("SIGSTOP");
    await forward();
    await standby.announces({ transition: "acted" });

    await createOrphanedCluster(world, "b");
    network.requests.length = 0;
    frozen.process.kill("SIGCONT");
    await t.expect.poll(() => frozen.isLeader).toBe(false);
    await standby.announces({ transition: "acted", name: "b" });
    await t.expect
      .poll(() => network.requests.filter(({ line }) => line.includes("/leases")).length)
      .toBeGreaterThan(1);
    const writes = network.requests.filter(({ line }) => !line.startsWith("GET") && !line.includes("/leases"));
    t.expect([writes, frozen.audit(), standby.isLeader]).toEqual([[], [], true]);
  });

  test("a leader that cannot renew its Lease stops writing, though the rest of the API still answers it", async (t) => {
    const world = await newWorld(t);
    const network = await FaultyNetwork.between(world);
    const daemon = await world.daemon(QUICK, { kubeconfig: network.kubeconfig });
    await t.expect.poll(() => daemon.isLeader).toBe(true);
    const reconnect = network.intercept(/leases/, ({ response }) => response.destroy(), 1000);
    await t.expect.poll(() => daemon.metric("leader")).toBe(0);
    await createOrphanedCluster(world, "a");
    const tries = () => network.requests.filter(({ line }) => line.includes("/leases")).length;
    const before = tries();
    await t.expect.poll(tries).toBeGreaterThan(before + 2);
    t.expect(world.writes()).toEqual([]);
    reconnect();
    await t.expect.poll(() => isAdopted(world, "a")).toBe(true);
  });
});
