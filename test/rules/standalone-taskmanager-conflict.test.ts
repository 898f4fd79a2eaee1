import { describe, expect, test } from "vitest";
import { formatTime, HOUR, MINUTE, SECOND } from "../../src/base/duration.ts";
import { cases, requestsOf, Scene } from "./scene.ts";

const RULE = "standalone-taskmanager-conflict";
const start = () => new Scene("standalone-jobmanager-deleted", "sess");
const taskManager = (s) => s.get("Deployment").metadata;
const replicaSet = (s) => s.get("ReplicaSet").metadata;
const HA = "high-availability.type";

function application(s, upgradeMode, state = "RUNNING") {
  s.spec.job = { upgradeMode };
  s.status.jobStatus = { state };
}

function addJobManagerPod(s, metadata = {}) {
  const pod = s.get("Pod");
  const labels = { ...pod.metadata.labels, component: "jobmanager" };
  s.add("Pod", { ...pod.metadata, name: "jm", labels, ...metadata }, { status: pod.status });
}

test("labels the ReplicaSet, then deletes the Deployment without its pods", async () => {
  const s = start();
  const { uid, resourceVersion } = taskManager(s);
  const labels = { "flink-remediator/held-for": s.metadata.uid };
  const annotations = { "flink-remediator/held-from": uid, "flink-remediator/held-since": formatTime(s.now) };
  expect(requestsOf((await s.finding()).steps)).toEqual([
    s.patch({ metadata: { labels, annotations } }, s.get("ReplicaSet")),
    {
      target: "Deployment/sess-taskmanager",
      delete: { preconditions: { uid, resourceVersion }, propagationPolicy: "Orphan" },
    },
  ]);
});

test("waits three seconds, since every restart deletes the JobManager first", async () => {
  const s = start();
  const { waiting, firstSeen } = await s.evaluate(new Map());
  expect(waiting.until).toBe(s.now + 3 * SECOND);
  s.at(waiting.until);
  expect((await s.evaluate(firstSeen)).finding.verdict).toBe("fix");
});

test("labels no ReplicaSet of another Deployment", async () => {
  const s = start();
  replicaSet(s).ownerReferences = [{ uid: "other" }];
  expect((await s.finding()).steps.map(({ action }) => action)).toEqual(["delete"]);
});

function ourEdit(s, path, uid = s.metadata.uid) {
  s.metadata.generation = 2;
  s.writes = [{ resource: { ...s.ref, uid }, generation: 2, steps: [{ action: "patch", changes: [{ path }] }] }];
}

function asOperator18(s, generation) {
  delete s.status.observedGeneration;
  s.editLastReconciled((_, stored) => (stored.resource_metadata.metadata = { generation }));
}

cases(RULE, start, [
  ["the cluster is native", (s) => (s.spec.mode = "native"), "quiet"],
  ["the JobManager Deployment exists", (s) => s.add("Deployment", { ...taskManager(s), name: "sess" }), "quiet"],
  ["the TaskManager Deployment is gone too", (s) => s.drop("Deployment"), "quiet"],
  [
    "the TaskManager Deployment is being deleted",
    (s) => (taskManager(s).deletionTimestamp = formatTime(s.now)),
    "deployment-stuck-deleting",
  ],
  [
    "the TaskManager Deployment is someone else's",
    (s) => (taskManager(s).ownerReferences = [{ uid: "other" }]),
    "quiet",
  ],
  [
    "the Deployment is a cluster named like a TaskManager",
    (s) => (taskManager(s).labels.app = "sess-taskmanager"),
    "quiet",
  ],
  [
    "an unreadable Deployment may be the JobManager",
    (s) => s.add("Deployment", { ...taskManager(s), name: "sess", finalizers: 1 }),
    "quiet",
  ],
  ["the resource is being deleted", (s) => s.delete(), "cluster-stuck-terminating"],
  ["the job is suspended", (s) => (s.spec.job = { state: "suspended" }), "quiet"],
  ["an upgrade is under way", (s) => (s.status.reconciliationStatus.state = "UPGRADING"), "quiet"],
  ["a rollback is under way", (s) => (s.status.reconciliationStatus.state = "ROLLING_BACK"), "quiet"],
  ["an edit is not observed yet", (s) => (s.metadata.generation = 2), "quiet"],
  ["the unobserved edit is our own operator key", (s) => ourEdit(s, ["spec", "flinkConfiguration", "key"]), "fix"],
  ["the unobserved edit is our own nonce", (s) => ourEdit(s, ["spec", "restartNonce"]), "quiet"],
  ["our edit was to an earlier uid", (s) => ourEdit(s, ["spec", "flinkConfiguration", "key"], "earlier"), "quiet"],
  ["operator 1.8 has observed the spec", (s) => asOperator18(s, 1), "fix"],
  [
    "operator 1.8 has not observed it",
    (s) => {
      asOperator18(s, 1);
      s.metadata.generation = 2;
    },
    "quiet",
  ],
  ["nothing says what was observed", (s) => asOperator18(s, undefined), "quiet"],
  [
    "recovery is off",
    (s) => s.configure("kubernetes.operator.jm-deployment-recovery.enabled", "False"),
    "alert",
    "recovery off",
  ],
  [
    "recovery is off in nested form",
    (s) => s.configure("kubernetes", { operator: { "jm-deployment-recovery.enabled": false } }),
    "alert",
  ],
  ...["FINISHED", "FAILED", "CANCELED"].map((state) => [
    `the job is ${state}`,
    (s) => application(s, "last-state", state),
    "alert",
    state,
  ]),
  ["a stateful job has HA", (s) => application(s, "last-state"), "fix"],
  ["a session cluster has no HA", (s) => s.configure(HA, "NONE"), "alert", "Without high availability"],
  [
    "a stateful job has no HA",
    (s) => {
      s.configure(HA, "none");
      application(s, "savepoint");
    },
    "alert",
  ],
  [
    "a stateless job has no HA",
    (s) => {
      s.configure(HA, "none");
      application(s, "stateless");
    },
    "fix",
  ],
  [
    "HA is unknown",
    (s) => {
      s.configure(HA, undefined);
      s.unreadable = ["configMap"];
    },
    "alert",
    "Unknown",
  ],
  ["the JobManager's pod runs on", (s) => addJobManagerPod(s), "alert", "jm is running"],
  ["the JobManager's pod is terminating", (s) => addJobManagerPod(s, { deletionTimestamp: formatTime(s.now) }), "fix"],
  ["pods cannot be read", (s) => (s.unreadable = ["pods"]), "alert", "Unknown"],
  [
    "the operator's default switches recovery off",
    (s) => s.addOperator("kubernetes.operator.jm-deployment-recovery.enabled: false"),
    "alert",
    "recovery off",
  ],
  ["the operator's default has recovery on", (s) => s.addOperator(), "fix", "will recover"],
  ["the operator's default was not read", () => {}, "fix", "If recovery is off there"],
  ["ReplicaSets cannot be read", (s) => (s.unreadable = ["replicaSets"]), "alert", "Unknown"],
]);

describe("a held ReplicaSet", () => {
  async function held(owner) {
    const s = start();
    s.apply(await s.finding());
    replicaSet(s).ownerReferences = owner ? [{ uid: owner === "old" ? taskManager(s).uid : owner }] : [];
    s.drop("Deployment");
    return s;
  }

  test.each([
    ["still belongs to the old Deployment", "old"],
    ["waits for adoption", undefined],
  ])("stays while it %s", async (_, owner) => {
    const s = await held(owner);
    s.now += 5 * MINUTE - SECOND;
    expect(await s.cleanup()).toBeUndefined();
  });

  test.each([
    ["it is adopted", "new", 0],
    ["the old Deployment was never deleted", "old", 5 * MINUTE],
  ])("only loses our marks once %s", async (_, owner, later) => {
    const s = await held(owner);
    s.now += later;
    const labels = { "flink-remediator/held-for": null };
    const annotations = { "flink-remediator/held-from": null, "flink-remediator/held-since": null };
    expect(requestsOf((await s.cleanup()).steps)).toEqual([
      s.patch({ metadata: { labels, annotations } }, s.get("ReplicaSet")),
    ]);
  });

  test.each([
    ["five minutes have passed", (s) => (s.now += 5 * MINUTE)],
    ["its time cannot be read", (s) => (replicaSet(s).annotations["flink-remediator/held-since"] = "soon")],
    ["the resource is gone", (s) => s.drop("FlinkDeployment")],
    ["the resource was recreated", (s) => (s.metadata.uid = "recreated")],
    ["the spec was edited", (s) => (s.metadata.generation += 1)],
    ["an upgrade began", (s) => (s.status.reconciliationStatus.state = "UPGRADING")],
  ])("is deleted when %s", async (_, edit) => {
    const s = await held();
    s.writes = [];
    edit(s);
    const { name, uid, resourceVersion } = replicaSet(s);
    const { findings } = await s.scan();
    expect(findings).toMatchObject([{ verdict: "fix", purpose: "cleanup" }]);
    expect(requestsOf(findings[0].steps)).toEqual([
      {
        target: `ReplicaSet/${name}`,
        delete: { preconditions: { uid, resourceVersion }, propagationPolicy: "Background" },
      },
    ]);
  });

  const replace = (s) => s.add("Deployment", { name: "sess-taskmanager", labels: replicaSet(s).labels });
  test.each([
    ["a JobManager from before runs on", "alert", (s) => addJobManagerPod(s)],
    ["a JobManager from before runs on beside new TaskManagers", "alert", (s) => [addJobManagerPod(s), replace(s)]],
    [
      "a new JobManager has no other TaskManagers",
      "alert",
      (s) => addJobManagerPod(s, { creationTimestamp: formatTime(s.now) }),
    ],
    ["pods cannot be read", "alert", (s) => (s.unreadable = ["pods"])],
    [
      "a new JobManager has its own",
      "fix",
      (s) => [addJobManagerPod(s, { creationTimestamp: formatTime(s.now) }), replace(s)],
    ],
  ])("is overdue, and %s: %s", async (_, verdict, edit) => {
    const s = await held();
    s.now += HOUR;
    edit(s);
    const cleanup = await s.cleanup();
    expect([cleanup.verdict, cleanup.steps.length]).toEqual([verdict, verdict === "fix" ? 1 : 0]);
  });

  test.each([
    ["it is already being deleted", (s) => (replicaSet(s).deletionTimestamp = formatTime(s.now))],
    ["its resource cannot be read", (s) => (s.spec.job = "broken")],
    ["FlinkDeployments cannot be seen", (s) => s.keepOnly("ReplicaSet")],
  ])("is left alone when %s", async (_, edit) => {
    const s = await held();
    s.now += HOUR;
    edit(s);
    expect((await s.scan()).findings).toEqual([]);
  });
});
