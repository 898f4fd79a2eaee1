import { describe, test } from "vitest";
import {
  createCluster,
  createOrphan,
  createOrphanedCluster,
  createStuckJob,
  isAdopted,
} from "../../tools/lab/faults.ts";
import { FaultyNetwork } from "../../tools/lab/faulty-network.ts";
import { Recording } from "../../tools/lab/recordings.ts";
import { useControlPlane } from "../support/world.ts";

const newWorld = useControlPlane();

/** Runs `interfere` while a request of the daemon's is on its way, and then lets that request through. */
async function race(world, request, interfere) {
  const network = await FaultyNetwork.between(world);
  const caught = network.catch(request);
  const daemon = await world.daemon({}, { kubeconfig: network.kubeconfig });
  const { forward } = await caught;
  await interfere();
  await daemon.reconciles(forward);
  return daemon;
}

async function recreate(world, plural, name, metadata = {}) {
  const { apiVersion, kind, spec, status } = await world.get(plural, name);
  await world.patch(plural, name, { metadata: { finalizers: null } });
  await world.api.delete(plural, world.namespace, name).catch(() => {});
  await world.api.create(plural, world.namespace, { apiVersion, kind, spec, metadata: { name, ...metadata } });
  return status;
}

describe.concurrent("a change between finding and write", () => {
  test("a recreated session job keeps its finalizer, and the lost attempt costs no budget", async (t) => {
    const world = await newWorld(t);
    const finalizers = ["flinksessionjobs.flink.apache.org/finalizer"];
    await createStuckJob(world, "job");
    await race(world, /PATCH .*flinksessionjobs/, () => recreate(world, "flinksessionjobs", "job", { finalizers }));
    t.expect((await world.get("flinksessionjobs", "job")).metadata.finalizers).toEqual(finalizers);
    await t.expect.poll(async () => (await world.ledger()).actions).toEqual({});
  });

  test("someone else's new finalizer survives", async (t) => {
    const world = await newWorld(t);
    await createStuckJob(world, "job", {
      finalizers: ["flinksessionjobs.flink.apache.org/finalizer", "example.com/a", "example.com/b"],
    });
    const finalizers = ["flinksessionjobs.flink.apache.org/finalizer", "example.com/b"];
    const daemon = await race(world, /PATCH .*flinksessionjobs/, () =>
      world.patch("flinksessionjobs", "job", { metadata: { finalizers } }),
    );
    await daemon.announces({ transition: "verified" });
    t.expect((await world.get("flinksessionjobs", "job")).metadata.finalizers).toEqual(["example.com/b"]);
  });

  test("a recreated resource does not get its predecessor's FINISHED, though /status ignores a uid", async (t) => {
    const world = await newWorld(t);
    await world.replay("finished-flipped");
    await race(world, /PATCH .*\/status/, async () => {
      await world.setStatus("flinkdeployments", "last", await recreate(world, "flinkdeployments", "last"));
    });
    t.expect((await world.get("flinkdeployments", "last")).status.jobStatus.state).toBe("RECONCILING");
  });

  test("an orphan that got another owner keeps it", async (t) => {
    const world = await newWorld(t);
    await createOrphanedCluster(world, "a");
    const { metadata } = await world.api.create("configmaps", world.namespace, { metadata: { name: "owner" } });
    const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "owner", uid: metadata.uid }];
    const daemon = await race(world, /PATCH .*deployments\/a/, () =>
      world.patch("deployments", "a", { metadata: { ownerReferences } }),
    );
    t.expect((await world.get("deployments", "a")).metadata.ownerReferences).toEqual(ownerReferences);
    t.expect(daemon.audit({ transition: "refused" })).toEqual([]);
  });

  test("a Deployment is not given an owner that the cache has not seen go", async (t) => {
    const world = await newWorld(t);
    const network = await FaultyNetwork.between(world);
    await createCluster(world, "a");
    const daemon = await world.daemon({}, { kubeconfig: network.kubeconfig });
    await t.expect.poll(() => daemon.metric("reconcile_duration_seconds_count")).toBeGreaterThan(0);
    network.silence(/flinkdeployments\?/);
    await world.api.delete("flinkdeployments", world.namespace, "a");
    await createOrphan(world, "a");
    await daemon.announces({ transition: "opened" });
    const confirmations = () => network.requests.filter(({ line }) => /^GET .*flinkdeployments\/a$/.test(line));
    await t.expect.poll(() => confirmations().length).toBeGreaterThan(1);
    t.expect([world.writes(), await isAdopted(world, "a")]).toEqual([[], false]);
  });

  test("a TaskManager Deployment that was replaced is not deleted", async (t) => {
    const world = await newWorld(t);
    await world.replay("standalone-jobmanager-deleted");
    const { metadata, spec } = new Recording("standalone-jobmanager-deleted").get("Deployment");
    await race(world, /DELETE .*deployments/, async () => {
      await world.patch("flinkdeployments", "sess", {
        metadata: { annotations: { "flink-remediator/ignore": "true" } },
      });
      await world.api.delete("deployments", world.namespace, metadata.name, { propagationPolicy: "Background" });
      await world.api.create("deployments", world.namespace, {
        metadata: { name: metadata.name, labels: metadata.labels },
        spec,
      });
    });
    t.expect((await world.get("deployments", metadata.name)).metadata.deletionTimestamp).toBeUndefined();
  });

  test("a policy's refusal is reported in its own words, tried only up to the limit, and tried again on resume", async (t) => {
    const world = await newWorld(t);
    const { api, namespace: name } = world;
    await createStuckJob(world, "job");
    const resourceRules = [
      { apiGroups: ["flink.apache.org"], apiVersions: ["*"], operations: ["UPDATE"], resources: ["flinksessionjobs"] },
    ];
    const matchConstraints = {
      resourceRules,
      namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": name } },
    };
    const validations = [{ expression: "false", message: "jobs are frozen by the platform team" }];
    await api.create("validatingadmissionpolicies", undefined, {
      metadata: { name },
      spec: { matchConstraints, validations },
    });
    await api.create("validatingadmissionpolicybindings", undefined, {
      metadata: { name },
      spec: { policyName: name, validationActions: ["Deny"] },
    });
    const isAllowed = () =>
      world
        .patch("flinksessionjobs", "job", { metadata: { labels: { probe: String(Date.now()) } } })
        .then(Boolean, () => false);
    await t.expect.poll(isAllowed).toBe(false);

    const daemon = await world.daemon({ limits: { perResource: { max: 2, per: "20s" } } });
    await daemon.announces({ transition: "gave-up" });
    const refusals = daemon.audit({ transition: "refused" }).map(({ detail }) => detail);
    t.expect(refusals).toEqual(Array(2).fill(t.expect.stringContaining("frozen by the platform team")));

    await api.delete("validatingadmissionpolicybindings", undefined, name);
    await t.expect.poll(async () => (await world.status()).budget.perResource.used, { interval: 2000 }).toEqual([]);
    t.expect(await isAllowed()).toBe(true);
    await world.revisit(daemon, "flinksessionjobs", "job");
    t.expect(world.writes()).toEqual([]);
    await world.run(["resume"]);
    await t.expect.poll(() => world.get("flinksessionjobs", "job")).toBeUndefined();
  });
});
