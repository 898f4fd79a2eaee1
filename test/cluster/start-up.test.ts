import { describe, test } from "vitest";
import { flinkCrds } from "../../tools/lab/crds.ts";
import { createOrphanedCluster, createStuckJob, isAdopted } from "../../tools/lab/faults.ts";
import { FaultyNetwork } from "../../tools/lab/faulty-network.ts";
import { Recording } from "../../tools/lab/recordings.ts";
import { useControlPlane } from "../support/world.ts";

const newWorld = useControlPlane({ crds: [], controllers: "" });
const crdsOf = (...kinds) => flinkCrds("").filter(({ spec }) => kinds.includes(spec.names.kind));

const warnings = (daemon) => daemon.lines.filter(({ level }) => level === "warn");

test("without the CRD, scan says so in one line, and the daemon waits for the cluster and then for the CRD", async (t) => {
  const world = await newWorld(t);
  const scanned = await world.run(["scan"]);
  t.expect([scanned.code, scanned.stderr]).toEqual([
    2,
    t.expect.stringMatching(/^error: the FlinkDeployment CRD is not installed.*Install.*\n$/),
  ]);

  const status = await world.run(["status"]);
  t.expect(status.stdout + status.stderr).not.toContain("404");

  const network = await FaultyNetwork.between(world);
  const connect = network.intercept(/./, ({ response }) => response.destroy(), 100_000);
  const daemon = await world.daemon({}, { kubeconfig: network.kubeconfig, waitUntilReady: false });
  await t.expect.poll(() => warnings(daemon)[0]?.cause).toContain("cannot reach the cluster");
  connect();
  await t.expect
    .poll(() =>
      warnings(daemon)
        .map(({ cause }) => cause)
        .join(),
    )
    .toContain("CRD is not installed");
  t.expect([(await daemon.get("/readyz")).status, (await daemon.get("/healthz")).status]).toEqual([503, 200]);

  // Operators before 1.10 have no snapshots.
  await world.plane.installCrds(crdsOf("FlinkDeployment", "FlinkSessionJob"));
  await createOrphanedCluster(world, "a");
  await t.expect.poll(() => isAdopted(world, "a")).toBe(true);
  await t.expect.poll(async () => (await daemon.get("/readyz")).status).toBe(200);
  await world.plane.installCrds(crdsOf("FlinkStateSnapshot"));
  await world.replay("snapshot-without-status");
  await daemon.announces({ transition: "opened", rule: "snapshot-stuck-terminating" });
});

async function limitedTo(world, ...rules) {
  const { api, namespace, plane } = world;
  await api.create("roles", namespace, {
    metadata: { name: "limited" },
    rules: rules.map((rule) => ({ apiGroups: ["*"], resources: ["*"], ...rule })),
  });
  const binding = {
    metadata: { name: "limited" },
    roleRef: { kind: "Role", name: "limited" },
    subjects: [{ kind: "User", name: "limited" }],
  };
  await api.create("rolebindings", namespace, binding);
  return plane.kubeconfig("limited", { namespace });
}

const READ = { verbs: ["get", "list", "watch"] };

describe.concurrent("with the CRDs there", () => {
  test("a malformed resource is reported and left alone, and stops no other", async (t) => {
    const world = await newWorld(t);
    await createStuckJob(world, "broken");
    await world.setStatus("flinksessionjobs", "broken", { jobStatus: { jobId: 42 } });
    await createOrphanedCluster(world, "a");
    const scanned = await world.run(["scan", "-n", world.namespace]);
    t.expect(scanned).toMatchObject({
      code: 1,
      stderr: t.expect.stringContaining("status.jobStatus.jobId is not text"),
    });
    const daemon = await world.daemon();
    await daemon.announces({ transition: "acted" });
    t.expect(warnings(daemon).filter(({ resource }) => resource)).toMatchObject([
      { message: "skipping a malformed resource", resource: `FlinkSessionJob/${world.namespace}/broken` },
    ]);
    t.expect(world.writes()).toEqual(["patch deployments/a"]);
  });

  test("with only a namespaced Role it fixes things there, and scan without -n names the cure", async (t) => {
    const world = await newWorld(t);
    const kubeconfig = await limitedTo(world, { verbs: ["*"] });
    await createOrphanedCluster(world, "a");
    await world.daemon({}, { kubeconfig });
    await t.expect.poll(() => isAdopted(world, "a")).toBe(true);
    const scanned = await world.run(["scan"], { env: { KUBECONFIG: kubeconfig } });
    t.expect([scanned.code, scanned.stderr]).toEqual([
      2,
      t.expect.stringMatching(/^error: .*cannot list.*name your namespaces with -n\.\n$/),
    ]);
  });

  test("losing the right to a watch fails /readyz", async (t) => {
    const world = await newWorld(t);
    const daemon = await world.daemon(
      { mode: "dry-run", watch: { timeout: "1s" } },
      { kubeconfig: await limitedTo(world, READ) },
    );
    const rules = [{ ...READ, apiGroups: ["apps", "flink.apache.org"], resources: ["*"] }];
    await world.patch("roles", "limited", { rules });
    await t.expect.poll(async () => (await daemon.get("/readyz")).text).toContain("not in sync: events");
  });

  test("the operator's release is read from its Deployment, in whichever namespace that is", async (t) => {
    const world = await newWorld(t);
    const labels = { "app.kubernetes.io/name": "flink-kubernetes-operator" };
    const template = { metadata: { labels }, spec: { containers: [{ name: "operator", image: "operator:1.10.0" }] } };
    await world.api.create("deployments", "default", {
      metadata: { name: "operator", labels },
      spec: { selector: { matchLabels: labels }, template },
    });
    const finished = new Recording("healthy-finished");
    finished.items = [finished.get("FlinkDeployment", "less")];
    await world.replay(finished);
    const acted = await (await world.daemon()).announces({ transition: "acted", rule: "finished-job-reconciling" });
    t.expect(acted.evidence[0]).toContain("under operator 1.10");
  });

  test("with read-only rights a dry run and scan work", async (t) => {
    const world = await newWorld(t);
    const kubeconfig = await limitedTo(world, READ);
    await createOrphanedCluster(world, "a");
    const daemon = await world.daemon({ mode: "dry-run" }, { kubeconfig });
    t.expect((await daemon.announces({ transition: "would-fix" })).detail).toContain("Not validated");
    t.expect(await world.run(["scan", "-n", world.namespace], { env: { KUBECONFIG: kubeconfig } })).toMatchObject({
      code: 1,
      stderr: "",
    });
    t.expect(await daemon.stop()).toBe(0);
  });

  test("each missing permission is named with the rule that needs it, and without the Lease nothing is written", async (t) => {
    const world = await newWorld(t);
    const kubeconfig = await limitedTo(world, READ, {
      verbs: ["*"],
      resources: ["deployments", "flinkdeployments/finalizers", "configmaps"],
    });
    await createOrphanedCluster(world, "a");
    const daemon = await world.daemon({}, { kubeconfig });
    await daemon.announces({ transition: "blocked", gate: "ledger" });
    await t.expect
      .poll(() => warnings(daemon))
      .toEqual(
        t.expect.arrayContaining([
          t.expect.objectContaining({
            permission: "delete pods",
            neededBy: "deployment-stuck-deleting, jobmanager-unresponsive",
          }),
          t.expect.objectContaining({ permission: "create leases.coordination.k8s.io" }),
        ]),
      );
    t.expect(warnings(daemon).filter(({ neededBy }) => neededBy === "orphan-deployment")).toEqual([]);
    t.expect(world.writes("limited")).toEqual([]);
  });

  test("a Namespace that cannot be read may have opted out, so it blocks the fix", async (t) => {
    const world = await newWorld(t);
    const resources = ["flinkdeployments", "flinkdeployments/finalizers", "deployments", "configmaps", "leases"];
    const kubeconfig = await limitedTo(world, { verbs: ["*"], resources });
    await createOrphanedCluster(world, "a");
    const daemon = await world.daemon({}, { kubeconfig });
    t.expect((await daemon.announces({ transition: "blocked", gate: "ignore" })).detail).toContain(
      "namespaces cannot be read",
    );
    t.expect(world.writes("limited")).toEqual([]);
  });
});
