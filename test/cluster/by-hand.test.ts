import { writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { describe, test } from "vitest";
import { createOrphanedCluster, createStuckJob, isAdopted, markReady } from "../../tools/lab/faults.ts";
import { runToEnd } from "../../tools/lab/processes.ts";
import { program } from "../../tools/lab/programs.ts";
import { impatientRules, useControlPlane } from "../support/world.ts";

const newWorld = useControlPlane();

function impatientConfig({ plane, namespace }, extra = {}) {
  const file = join(plane.home, `${namespace}.json`);
  writeFileSync(file, JSON.stringify({ rules: impatientRules(), ...extra }));
  return ["--config", file];
}

describe.concurrent("fix and undo", () => {
  test("fix needs no daemon, asks first, and leaves the same audit trail", async (t) => {
    const world = await newWorld(t);
    await createOrphanedCluster(world, "a");
    t.expect((await world.run(["fix", "flinkdeployment/a"], { input: "no\n" })).code).toBe(1);
    t.expect((await world.run(["fix", "flinkdeployment/a", "--yes", "--mode", "dry-run"])).stdout).toContain(
      "The API server accepts it",
    );
    t.expect(world.writes()).toEqual([]);

    const fixed = await world.run(["fix", "flinkdeployment/a"], { input: "yes\n" });
    t.expect([fixed.code, await isAdopted(world, "a")]).toEqual([0, true]);
    t.expect(JSON.parse(fixed.stderr)).toMatchObject({ message: "audit", transition: "acted", by: "remediator" });
    t.expect((await world.ourEvents()).map(({ reason }) => reason)).toEqual(["RemediatorActed"]);
    t.expect(await world.status()).toMatchObject({
      leader: null,
      budget: { global: { left: 29 } },
      history: [{ by: "remediator" }],
    });

    await markReady(world, "a");
    const waited = await world.run([
      "fix",
      "flinkdeployment/a",
      "--wait",
      ...impatientConfig(world, { verify: { stableFor: "2s" } }),
    ]);
    t.expect(waited).toMatchObject({ code: 0, stdout: t.expect.stringContaining("Verified.") });
  });

  test("fix refuses an alert, a state that has not lasted, and a name that does not exist", async (t) => {
    const world = await newWorld(t);
    await world.replay("session-jobs-terminating");
    const fix = (name, ...flags) => world.run(["fix", `flinksessionjob/${name}`, "--yes", ...flags]);
    t.expect(await fix("a", ...impatientConfig(world))).toMatchObject({
      code: 1,
      stdout: t.expect.stringContaining("no safe plan"),
    });
    t.expect(await fix("b")).toMatchObject({ code: 1, stdout: t.expect.stringContaining("only if this state lasts") });
    t.expect(await fix("c")).toMatchObject({ code: 2, stderr: t.expect.stringContaining("does not exist") });
    t.expect(world.writes()).toEqual([]);
  });

  test("undo puts the value back, and the daemon leaves it so until someone runs fix", async (t) => {
    const world = await newWorld(t);
    await createOrphanedCluster(world, "a");
    const daemon = await world.daemon();
    await daemon.announces({ transition: "acted" });
    const asAdmin = { env: { KUBECONFIG: world.plane.kubeconfig("admin", { namespace: world.namespace }) } };
    t.expect((await world.run(["undo", "flinkdeployment/a", "--yes"], asAdmin)).code).toBe(0);
    await daemon.announces({ transition: "undone", by: "admin" });
    await daemon.announces({ transition: "blocked", gate: "undo" });
    await daemon.stop();
    const next = await world.daemon();
    await t.expect.poll(() => next.isLeader).toBe(true);
    await world.revisit(next, "flinkdeployments", "a");
    t.expect(await isAdopted(world, "a")).toBe(false);

    t.expect((await world.run(["fix", "flinkdeployment/a", "--yes"], asAdmin)).code).toBe(0);
    await next.announces({ transition: "acted", by: "admin" });
    t.expect(await isAdopted(world, "a")).toBe(true);
  });

  test("undo refuses a value that has changed since, and says plainly what has no undo", async (t) => {
    const world = await newWorld(t);
    const { metadata } = await createOrphanedCluster(world, "a");
    await createStuckJob(world, "job");
    await world.replay("standalone-jobmanager-deleted");
    const daemon = await world.daemon();
    for (const name of ["a", "job", "sess"]) await daemon.announces({ transition: "acted", name });
    const ownerReferences = [
      {
        apiVersion: "flink.apache.org/v1beta1",
        kind: "FlinkDeployment",
        name: "a",
        uid: metadata.uid,
        controller: true,
      },
    ];
    await world.patch("deployments", "a", { metadata: { ownerReferences } });
    const before = world.writes();

    const expectations = {
      "flinkdeployment/a": "has been changed since",
      "flinksessionjob/job": "cannot be undone",
      "flinkdeployment/sess": "cannot be undone",
    };
    for (const [target, message] of Object.entries(expectations)) {
      t.expect(await world.run(["undo", target, "--yes"])).toMatchObject({
        code: 1,
        stdout: t.expect.stringContaining(message),
      });
    }
    t.expect(world.writes()).toEqual(before);
  });

  test("status finds the recovery keys, and undo removes them, even with the ledger gone", async (t) => {
    const world = await newWorld(t);
    await world.replay("healthy-finished");
    const original = await world.get("flinkdeployments", "less");
    t.expect((await world.run(["fix", "flinkdeployment/less", "--yes", "--operator-version", "1.10"])).code).toBe(0);
    await world.api.delete("configmaps", world.namespace, "flink-remediator-ledger");
    const changes = async () =>
      JSON.parse((await world.run(["status", "-o", "json", "-n", world.namespace])).stdout).changes;
    t.expect(await changes()).toMatchObject(Array(2).fill({ name: "less", before: null, after: "false" }));

    t.expect((await world.run(["undo", "flinkdeployment/less", "--yes"])).code).toBe(0);
    const { spec, metadata } = await world.get("flinkdeployments", "less");
    t.expect([spec, metadata.annotations, await changes()]).toEqual([original.spec, undefined, []]);
  });
});

describe.concurrent("scan of a live cluster", () => {
  test.for([
    "orphan-present",
    "standalone-jobmanager-deleted",
    "deployment-stuck-deleting",
    "finished-flipped",
    "three-dead-ends",
  ])("the commands that it prints for %s clear the findings when a shell runs them", async (recording, t) => {
    const world = await newWorld(t);
    await world.replay(recording);
    const scan = async () =>
      JSON.parse((await world.run(["scan", "-n", world.namespace, "-o", "json", ...impatientConfig(world)])).stdout)
        .findings;
    const commands = (await scan()).flatMap(({ steps }) => steps.map(({ command }) => command));
    t.expect([commands.length > 0, world.writes()]).toEqual([true, []]);

    const env = {
      HOME: world.plane.home,
      KUBECONFIG: world.kubeconfig,
      PATH: dirname(program("kubectl")) + delimiter + process.env.PATH,
    };
    t.expect(await runToEnd("sh", ["-ec", commands.join("\n")], { env })).toMatchObject({ code: 0 });
    // With no operator, a restart that was asked for never happens.
    const remaining = async () =>
      (await scan()).filter(({ rule, verdict }) => verdict !== "alert" && rule !== "stateless-restore-loop");
    await t.expect.poll(remaining).toEqual([]);
  });
});
