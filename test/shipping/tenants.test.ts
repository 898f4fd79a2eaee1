import { describe, test } from "vitest";
import { HOUR, SECOND } from "../../src/base/duration.ts";
import { sleep } from "../../src/base/sleep.ts";
import { tenantApprovals } from "../../src/daemon/services/tenant-approvals.ts";
import { keyOf } from "../../src/flink/names.ts";
import { KubeClient } from "../../src/kube/client.ts";
import { Tables } from "../../src/store/tables.ts";
import { createOrphan, createOrphanedCluster, isAdopted } from "../../tools/lab/faults.ts";
import { Recording } from "../../tools/lab/recordings.ts";
import { useControlPlane } from "../support/world.ts";
import { Release } from "./release.ts";

const newWorld = useControlPlane({ controllers: "deployment,replicaset,garbagecollector,clusterrole-aggregation" });
const CHECKPOINT = "s3://bucket/checkpoints/job/chk-42";
const APPROVE = ["approve", "flinkdeployment/a", "--yes"];

const ours = (plural, { namespace }) => `/apis/flink-remediator.io/v1alpha1/namespaces/${namespace}/${plural}`;
const json = async (running) => JSON.parse((await running).stdout);
const statusOf = (request) =>
  request.then(
    () => 200,
    ({ status }) => status,
  );

async function pendingPlan(t, world) {
  const read = async () => (await world.api.call("GET", ours("flinkincidents", world))).items[0]?.status.pending;
  await t.expect.poll(read).toBeDefined();
  return read();
}

/** What `approve` sends, made by hand. */
function sendApproval(api, world, { proposal, planId }, fields, query = "") {
  return api.call("POST", ours("flinkapprovals", world) + query, {
    apiVersion: "flink-remediator.io/v1alpha1",
    kind: "FlinkApproval",
    metadata: { generateName: "by-hand-" },
    spec: { resource: { kind: "FlinkDeployment", name: "a" }, proposal, planId, ...fields },
  });
}

async function answerTo(t, world, { metadata }) {
  const read = async () => (await world.api.call("GET", `${ours("flinkapprovals", world)}/${metadata.name}`)).status;
  await t.expect.poll(read).toBeDefined();
  return read();
}

const policyAnswer = (world) =>
  statusOf(sendApproval(world.api, world, { proposal: "p", planId: "p" }, { approvedBy: "nobody" }, "?dryRun=All"));

async function startDaemon(t, release) {
  const daemon = await release.daemon();
  const watching = () => daemon.lines.filter(({ message }) => message === "tenants' approvals are watched");
  await t.expect.poll(() => watching().length).toBe(release.watched.length);
  return daemon;
}

/** A release over these worlds, whose daemon waits for approval to adopt an orphan in each. */
async function install(t, worlds, config = {}) {
  const watched = worlds.map(({ namespace }) => namespace);
  const release = await Release.install(worlds[0], {
    config: { mode: "approve", tenantApproval: true, namespaces: watched, ...config },
  });
  for (const world of worlds) await createOrphanedCluster(world, "a");
  await t.expect.poll(() => release.missingPermissions()).toEqual([]);
  return Object.assign(release, { watched });
}

// Every release's policy guards the whole cluster, so these come before the others install any.
describe("without the guards", () => {
  test("with tenantApproval off, a tenant sees the incident and is told why they cannot approve", async (t) => {
    const world = await newWorld(t);
    const release = await install(t, [world], { tenantApproval: false });
    const [alice] = await Promise.all([release.tenant("alice"), release.daemon()]);
    await pendingPlan(t, world);
    t.expect(await alice.run(...APPROVE)).toMatchObject({
      code: 2,
      stdout: t.expect.stringContaining("orphan-deployment"),
      stderr: t.expect.stringContaining("tenantApproval is off"),
    });
    t.expect(await isAdopted(world, "a")).toBe(false);
  });

  test("no name is trusted while the policy only warns, nor afterwards one from that time", async (t) => {
    const world = await newWorld(t);
    const release = await install(t, [world]);
    const alice = await release.tenant("alice");
    const binding = `flink-remediator.${release.namespace}.tenant-approval`;
    const setAction = async (action, status) => {
      await world.api.patch("validatingadmissionpolicybindings", undefined, binding, {
        spec: { validationActions: [action] },
      });
      await t.expect.poll(() => policyAnswer(world)).toBe(status);
    };
    await t.expect.poll(() => policyAnswer(world)).toBe(403);
    await setAction("Warn", 200);
    const daemon = await startDaemon(t, release);
    const plan = await pendingPlan(t, world);
    t.expect(await alice.run(...APPROVE)).toMatchObject({
      code: 1,
      stdout: t.expect.stringContaining("policy is not in force"),
    });

    await daemon.stop();
    const underFalseName = await sendApproval(alice.api, world, plan, { approvedBy: "bob" });
    await setAction("Deny", 403);
    await startDaemon(t, release);
    t.expect(await answerTo(t, world, underFalseName)).toEqual({
      phase: "Refused",
      message: t.expect.stringContaining("no daemon was watching"),
    });
    t.expect(await isAdopted(world, "a")).toBe(false);
  });
});

describe.concurrent("with the chart's roles and policy", () => {
  test("a tenant sees and approves their own incident, but not another's, and not under another name", async (t) => {
    const [own, other] = [await newWorld(t), await newWorld(t)];
    const release = await install(t, [own, other]);
    const [alice, daemon] = await Promise.all([release.tenant("alice"), startDaemon(t, release)]);
    const [plan, othersPlan] = [await pendingPlan(t, own), await pendingPlan(t, other)];

    const [mine, all, why] = await Promise.all([
      json(alice.run("status", "-o", "json")),
      json(release.asApprover("status", "-o", "json")),
      json(alice.run("why", "flinkdeployment/a", "-o", "json")),
    ]);
    const { id, uid, rule, reason, since, waitingFor } = all.incidents.find(
      ({ namespace }) => namespace === own.namespace,
    );
    t.expect(mine).toMatchObject({ leader: null, incidents: [{ id, uid, rule, reason, since, waitingFor }] });
    t.expect(Object.keys(mine)).toEqual(t.expect.arrayContaining(Object.keys(all)));
    t.expect(why).toMatchObject({ health: "unhealthy", rule, reason, incident: { id, phase: "AwaitingApproval" } });

    const elsewhere = [["status"], ["why", "flinkdeployment/a"], APPROVE].map((args) =>
      alice.run(...args, "-n", other.namespace),
    );
    for (const result of await Promise.all(elsewhere))
      t.expect(result).toMatchObject({ code: 2, stdout: "", stderr: t.expect.stringContaining("forbidden") });
    const asAlice = { approvedBy: alice.user };
    t.expect(await statusOf(sendApproval(alice.api, other, othersPlan, asAlice))).toBe(403);
    await t.expect(sendApproval(alice.api, own, plan, { approvedBy: "bob" })).rejects.toThrow("your own user name");
    const misplaced = await sendApproval(alice.api, own, othersPlan, asAlice);
    t.expect(await answerTo(t, own, misplaced)).toMatchObject({ phase: "Refused" });
    t.expect(own.plane.writesBy(release.user).filter(({ resource }) => resource === "deployments")).toEqual([]);

    // As `why` printed it, which names the state namespace that she may not read.
    const approved = await alice.run(...why.nextStep.command.split(" ").slice(1), "--yes");
    t.expect(approved).toMatchObject({ code: 0, stdout: t.expect.stringContaining(`Approved by ${alice.user}`) });
    await daemon.announces({ transition: "acted", by: alice.user, namespace: own.namespace });
    t.expect([await isAdopted(own, "a"), await isAdopted(other, "a")]).toEqual([true, false]);
  });

  test("why shows a session job its cluster's incident", async (t) => {
    const world = await newWorld(t);
    const release = await install(t, [world]);
    const { apiVersion, kind, spec } = new Recording("healthy-session-jobs").all("FlinkSessionJob")[0];
    await world.api.create("flinksessionjobs", world.namespace, {
      apiVersion,
      kind,
      metadata: { name: "job" },
      spec: { ...spec, deploymentName: "a" },
    });
    const [alice] = await Promise.all([release.tenant("alice"), release.daemon()]);
    await pendingPlan(t, world);
    t.expect(await json(alice.run("why", "sessionjob/job", "-o", "json"))).toMatchObject({
      name: "job",
      rule: "orphan-deployment",
      incident: { resource: { kind: "FlinkDeployment", name: "a" } },
      nextStep: { command: t.expect.stringContaining("approve flinkdeployment/a") },
    });
  });

  test("`view` reads incidents and `edit` approves, but only the plan that waits now", async (t) => {
    const world = await newWorld(t);
    const release = await install(t, [world]);
    const [viewer, editor] = [await release.tenant("viewer", ["view"]), await release.tenant("editor", ["edit"])];
    await startDaemon(t, release);
    const first = await pendingPlan(t, world);
    t.expect((await viewer.run("status")).stdout).toContain("orphan-deployment (AwaitingApproval)");
    t.expect(await viewer.run(...APPROVE)).toMatchObject({
      code: 2,
      stderr: t.expect.stringContaining("may not approve"),
    });

    await createOrphan(world, "a");
    await t.expect.poll(async () => (await pendingPlan(t, world)).planId).not.toBe(first.planId);
    const stale = await sendApproval(editor.api, world, first, { approvedBy: editor.user });
    t.expect((await answerTo(t, world, stale)).message).toContain("the plan has changed");
    const withPath = await sendApproval(world.api, world, await pendingPlan(t, world), {
      approvedBy: "admin",
      from: CHECKPOINT,
    });
    t.expect((await answerTo(t, world, withPath)).message).toContain("does not restore");
    t.expect(await isAdopted(world, "a")).toBe(false);

    t.expect((await editor.run(...APPROVE)).code).toBe(0);
    await t.expect.poll(() => isAdopted(world, "a")).toBe(true);
  });

  test("a pause holds a tenant's approval, which nobody else's can replace meanwhile", async (t) => {
    const world = await newWorld(t);
    const release = await install(t, [world]);
    const [alice, bob] = [await release.tenant("alice"), await release.tenant("bob")];
    const daemon = await startDaemon(t, release);
    await pendingPlan(t, world);
    await release.asApprover("pause", "--reason", "maintenance");
    await daemon.announces({ transition: "blocked", gate: "pause" });
    t.expect(await alice.run(...APPROVE)).toMatchObject({
      code: 0,
      stdout: t.expect.stringContaining("For now it is held"),
    });
    t.expect(await bob.run(...APPROVE)).toMatchObject({
      code: 1,
      stdout: t.expect.stringContaining("alice has approved"),
    });
    t.expect(await isAdopted(world, "a")).toBe(false);
    await release.asApprover("resume");
    await daemon.announces({ transition: "acted", by: alice.user });
  });

  test("--from takes the right to patch the resource, and a path's form", async (t) => {
    const world = await newWorld(t);
    await world.replay("ha-metadata-lost");
    const config = {
      mode: "approve",
      tenantApproval: true,
      namespaces: [world.namespace],
      rules: { "ha-metadata-lost": { after: "0s" } },
    };
    const release = Object.assign(await Release.install(world, { config }), { watched: config.namespaces });
    const patcher = `${world.namespace}-patcher`;
    await world.api.create("clusterroles", undefined, {
      metadata: { name: patcher },
      rules: [{ apiGroups: ["flink.apache.org"], resources: ["flinkdeployments"], verbs: ["patch"] }],
    });
    const [reader, owner] = [await release.tenant("reader"), await release.tenant("owner", ["edit", patcher])];
    await startDaemon(t, release);
    const plan = await pendingPlan(t, world);
    const restore = ["approve", "flinkdeployment/ledger", "--yes", "--from", CHECKPOINT];
    t.expect(await reader.run(...restore)).toMatchObject({
      code: 2,
      stderr: t.expect.stringContaining("right to patch"),
    });
    for (const [from, problem] of [
      ["chk-42", "not a checkpoint's path"],
      [undefined, "needs a path"],
    ]) {
      const resource = { kind: "FlinkDeployment", name: "ledger" };
      const sent = await sendApproval(owner.api, world, plan, { resource, approvedBy: owner.user, from });
      t.expect((await answerTo(t, world, sent)).message).toContain(problem);
    }

    t.expect((await owner.run(...restore)).code).toBe(0);
    const job = async () => (await world.get("flinkdeployments", "ledger")).spec.job;
    await t.expect.poll(job).toMatchObject({ initialSavepointPath: CHECKPOINT });
  });
});

describe.concurrent("approvals, on a clock that the test moves", () => {
  const PLAN = { proposal: "p", planId: "p" };

  /** The service alone, with `pending` waiting for `a` in each world. `onAccept` is awaited as an approval is stored. */
  async function serve(t, worlds, { pending = { steps: [{}] }, onAccept = () => {} } = {}) {
    const { watched, daemonAccess } = await install(t, worlds);
    await t.expect.poll(() => policyAnswer(worlds[0])).toBe(403);
    const [tables, stored, synced, ending] = [new Tables(), [], [], new AbortController()];
    for (const { namespace } of worlds) {
      const resource = { kind: "FlinkDeployment", namespace, name: "a", uid: namespace };
      tables.incidents.put(keyOf(resource), { resource, pending: { ...PLAN, ...pending } });
    }
    const clock = { ahead: 0, now: () => Date.now() + clock.ahead, sleep: (_ms, signal) => sleep(50, signal) };
    const client = new KubeClient({ kubeconfig: daemonAccess.kubeconfig });
    const setControls = async (controls) => onAccept(stored.push(controls));
    const running = tenantApprovals({
      ...{ client, clock, store: { tables, setControls }, requeue() {} },
      config: { tenantApproval: true, namespaces: watched },
      log: { info: (message) => synced.push(message), warn() {} },
    }).lead(ending.signal);
    worlds[0].onEnd(async () => {
      ending.abort();
      await running;
      client.close();
    });
    await t.expect.poll(() => synced.length).toBe(worlds.length);
    const approve = (world, fields) => sendApproval(world.api, world, PLAN, { approvedBy: "admin", ...fields });
    return { clock, stored, approve };
  }

  test("a flood holds up only its own namespace, and what has waited too long is refused", async (t) => {
    const [flooder, other] = await Promise.all([newWorld(t), newWorld(t)]);
    let release;
    const held = new Promise((resolve) => {
      release = resolve;
    });
    const { clock, stored, approve } = await serve(t, [flooder, other], { onAccept: (count) => count === 1 && held });
    const [first, second] = [await approve(flooder), await approve(flooder)];
    await t.expect.poll(() => stored.length).toBe(1);
    t.expect(await answerTo(t, other, await approve(other))).toMatchObject({ phase: "Accepted" });

    clock.ahead = 30 * SECOND;
    release();
    t.expect(await answerTo(t, flooder, first)).toMatchObject({ phase: "Accepted" });
    t.expect((await answerTo(t, flooder, second)).message).toContain("too many approvals");
    t.expect(stored).toHaveLength(2);
  });

  test("a plan with no steps needs a path, a path needs a restore, and answers are deleted after an hour", async (t) => {
    const world = await newWorld(t);
    const { clock, stored, approve } = await serve(t, [world], { pending: { steps: [] } });
    t.expect((await answerTo(t, world, await approve(world))).message).toBe("the plan needs a path to restore from");
    const withPath = await approve(world, { from: CHECKPOINT });
    t.expect((await answerTo(t, world, withPath)).message).toBe("the plan does not restore a job");
    t.expect(stored).toEqual([]);

    const remaining = async () => (await world.api.call("GET", ours("flinkapprovals", world))).items.length;
    t.expect(await remaining()).toBe(2);
    clock.ahead = HOUR;
    await t.expect.poll(remaining).toBe(0);
  });
});

describe.concurrent("why, with a tenant's rights and no daemon", () => {
  async function asTenant(t, recording, roles) {
    const world = await newWorld(t);
    await world.replay(recording);
    const release = await Release.install(world, { config: { namespaces: [world.namespace] } });
    const { run } = await release.tenant("alice", await roles?.(world));
    return { world, run, why: (target) => json(run("why", target, "-o", "json")) };
  }

  test("a healthy job shows its state and its last checkpoint, and a wrong name is an error", async (t) => {
    const recording = new Recording("healthy-flink-2");
    const { metadata, status } = recording.get("FlinkDeployment");
    const { world, run, why } = await asTenant(t, recording);
    world.jobManagers.set(world.namespace, metadata.name, {
      jobs: { [status.jobStatus.jobId]: "RUNNING" },
      checkpoint: CHECKPOINT,
    });
    t.expect(await why(`flinkdep/${metadata.name}`)).toMatchObject({
      health: "healthy",
      state: { job: "RUNNING", jobManager: "READY" },
      cause: null,
      incident: null,
      lastCheckpoint: { path: CHECKPOINT, source: "rest", verified: false },
    });
    t.expect((await run("why", `flinkdep/${metadata.name}`)).stdout).toMatch(
      /: healthy\n.*Checkpoint: s3:.*Nothing to do/s,
    );
    t.expect(await run("why", "flinkdep/absent")).toMatchObject({
      code: 2,
      stderr: t.expect.stringContaining("does not exist"),
    });
  });

  test("a job that is down shows its cause, advice and next step", async (t) => {
    const recording = new Recording("image-pull-after-upgrade");
    const { why } = await asTenant(t, recording);
    const report = await why(`flinkdep/${recording.get("FlinkDeployment").metadata.name}`);
    t.expect(report).toMatchObject({ cause: "image-pull", causeText: t.expect.any(String) });
    t.expect(report.health).not.toBe("healthy");
    t.expect(report.advice).not.toEqual([]);
  });

  test("with only the right to get the resource, the rest is listed as unread", async (t) => {
    const { why } = await asTenant(t, "ha-metadata-lost", async ({ api, namespace }) => {
      const rules = [{ apiGroups: ["flink.apache.org"], resources: ["flinkdeployments"], verbs: ["get"] }];
      await api.create("clusterroles", undefined, { metadata: { name: `${namespace}-getter` }, rules });
      return [`${namespace}-getter`];
    });
    const { health, unread, state } = await why("flinkdeployment/ledger");
    t.expect(health).not.toBe("healthy");
    t.expect(state.error).toContain("HA metadata");
    for (const what of ["deployments", "events", "the daemon's reports"])
      t.expect(unread).toContainEqual(t.expect.stringMatching(`^${what} cannot be read`));
  });
});
