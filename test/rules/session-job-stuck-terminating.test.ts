import { describe, expect, test } from "vitest";
import { MINUTE, SECOND } from "../../src/base/duration.ts";
import { cases, requestsOf, Scene } from "./scene.ts";

const RULE = "session-job-stuck-terminating";
const start = () => new Scene("session-jobs-terminating", "b");
const store = (s) => s.get("ConfigMap", "sess-cluster-config-map");
const holdInHa = (s, prefix = "jobGraph") => (store(s).data[`${prefix}-${s.jobId}`] = "graph");

function submitting(s) {
  s.status.reconciliationStatus.state = "UPGRADING";
  s.giveEventsToPredecessor();
}

function addJobManager(s, status) {
  const { metadata } = s.get("Pod");
  s.add("Pod", { ...metadata, name: "jm", labels: { ...metadata.labels, component: "jobmanager" } }, { status });
}
const flinkContainer = (state) => ({
  phase: "Running",
  containerStatuses: [
    { name: "flink-main-container", state },
    { name: "sidecar", state: { running: {} } },
  ],
});

/** Leaves the cluster's spec, and any effective configuration given, as the only word on HA. */
function haFrom(s, flinkConfiguration, effective) {
  s.drop("ConfigMap");
  s.get("FlinkDeployment").spec.flinkConfiguration = flinkConfiguration;
  if (effective) s.add("ConfigMap", { name: "flink-config-sess" }, { data: effective });
}

test("removes only the operator's finalizer, guarded by resourceVersion", async () => {
  const s = start();
  s.metadata.finalizers.push("example.com/keep");
  expect(requestsOf((await s.finding()).steps)).toEqual([s.patch({ metadata: { finalizers: ["example.com/keep"] } })]);
});

cases(RULE, start, [
  ["two minutes after the deletion", (s) => s.at(s.metadata.deletionTimestamp, 2 * MINUTE), "fix"],
  ["a second earlier", (s) => s.at(s.metadata.deletionTimestamp, 2 * MINUTE - SECOND), "waiting"],
  ["the job is not being deleted", (s) => delete s.metadata.deletionTimestamp, "quiet"],
  ["only a foreign finalizer is left", (s) => (s.metadata.finalizers = ["example.com/keep"]), "stuck-unexplained"],
]);

describe("1. a job that lives, or would be recovered", () => {
  cases(RULE, start, [
    ...["RUNNING", "CREATED", "RESTARTING", "CANCELLING", "SUSPENDED"].map((state) => [
      `REST shows ${state}`,
      (s) => (s.rest = { [s.jobId]: state }),
      "alert",
      state,
    ]),
    ["HA holds its job graph", (s) => holdInHa(s), "alert", "would recover it"],
    ["HA holds its Flink 2 execution plan", (s) => holdInHa(s, "executionPlan"), "alert"],
    [
      "HA holds it during a submission",
      (s) => {
        holdInHa(s);
        submitting(s);
      },
      "alert",
    ],
    [
      "HA holds it though REST does not know it",
      (s) => {
        holdInHa(s);
        s.rest = {};
      },
      "alert",
    ],
    [
      "HA holds it though its cluster is gone",
      (s) => {
        holdInHa(s);
        s.drop("FlinkDeployment");
      },
      "alert",
    ],
  ]);
});

describe("2. a submission that may be in flight", () => {
  cases(RULE, start, [
    ["the Cleanup Event is of an earlier uid", submitting, "approve", "in flight"],
    [
      "REST does not know the job yet",
      (s) => {
        submitting(s);
        s.rest = {};
      },
      "approve",
      "in flight",
    ],
    ["the operator has begun its cleanup", (s) => (s.status.reconciliationStatus.state = "UPGRADING"), "fix"],
  ]);
});

describe("3. a job that is known to be gone", () => {
  const withRunningJobManager = () => {
    const s = start();
    addJobManager(s, flinkContainer({ running: {} }));
    return s;
  };
  cases(RULE, withRunningJobManager, [
    ["REST shows only other jobs", (s) => (s.rest = { other: "RUNNING" }), "fix", "absent"],
    ...["FINISHED", "FAILED", "CANCELED"].map((state) => [
      `REST shows ${state}`,
      (s) => (s.rest = { [s.jobId]: state }),
      "fix",
      state,
    ]),
    [
      "it has no id",
      (s) => {
        submitting(s);
        delete s.status.jobStatus.jobId;
      },
      "fix",
      "never submitted",
    ],
    ["its cluster is gone, but not its JobManager", (s) => s.drop("FlinkDeployment"), "approve", "jm is running"],
    ["its cluster is gone", (s) => s.remove(({ kind }) => kind !== "FlinkSessionJob"), "fix", "is gone"],
    ...[
      [{ "high-availability.type": "zookeeper" }, {}, "approve"],
      [{}, {}, "approve"],
      [{ "high-availability.type": "none" }, {}, "fix"],
      [{ "high-availability.type": "zookeeper" }, "CANCELED", "fix"],
    ].map(([ha, state, verdict]) => [
      `REST shows ${state === "CANCELED" ? state : "no job"} under ${JSON.stringify(ha)}`,
      (s) => {
        haFrom(s, ha);
        s.rest = state === "CANCELED" ? { [s.jobId]: state } : {};
      },
      verdict,
    ]),
  ]);
});

describe("4. no JobManager runs, and none could recover the job", () => {
  const FACTORY = "org.apache.flink.kubernetes.highavailability.KubernetesHaServicesFactory";
  cases(RULE, start, [
    [
      "the JobManager crash-loops",
      (s) => addJobManager(s, flinkContainer({ waiting: { reason: "CrashLoopBackOff" } })),
      "fix",
    ],
    ["the JobManager is pending", (s) => addJobManager(s, { phase: "Pending" }), "fix"],
    ...[
      { "high-availability.type": "KUBERNETES" },
      { "high-availability": "kubernetes" },
      { "high-availability": FACTORY },
      { "high-availability": { type: "kubernetes" } },
      { "high-availability.type": "NONE" },
    ].map((spelling) => [`the spec has ${JSON.stringify(spelling)}`, (s) => haFrom(s, spelling), "fix"]),
    [
      "flink-conf.yaml has Kubernetes HA",
      (s) => haFrom(s, {}, { "flink-conf.yaml": "high-availability.type: kubernetes" }),
      "fix",
    ],
    ["the effective configuration names no HA", (s) => haFrom(s, {}, { "config.yaml": "rest:\n  port: 8081" }), "fix"],
    [
      "only the HA ConfigMap gives it away",
      (s) => {
        s.drop("ConfigMap", "flink-config-sess");
        s.get("FlinkDeployment").spec.flinkConfiguration = {};
      },
      "fix",
    ],
  ]);
});

describe("5. anything else", () => {
  cases(RULE, start, [
    [
      "a running JobManager does not answer",
      (s) => addJobManager(s, flinkContainer({ running: {} })),
      "approve",
      "jm is running",
    ],
    ["a JobManager pod has no status", (s) => addJobManager(s, undefined), "approve"],
    ...[
      { "high-availability.type": "ZooKeeper" },
      { "high-availability": "zookeeper" },
      { "high-availability": { type: "zookeeper" } },
      { "high-availability.type": "com.example.HaFactory" },
      { "high-availability.type": "zookeeper", "high-availability": "kubernetes" },
    ].map((spelling) => [
      `the spec has ${JSON.stringify(spelling)}`,
      (s) => haFrom(s, spelling),
      "approve",
      "cannot read",
    ]),
    [
      "the operator's defaults bring ZooKeeper",
      (s) => haFrom(s, {}, { "config.yaml": "high-availability:\n  type: zookeeper" }),
      "approve",
      "zookeeper",
    ],
    [
      "the cluster still runs on ZooKeeper, whatever its spec says",
      (s) => haFrom(s, { "high-availability.type": "none" }, { "flink-conf.yaml": "high-availability: zookeeper" }),
      "approve",
    ],
    ["nothing names the HA", (s) => haFrom(s, {}), "approve", "Unknown"],
    ["the effective configuration is broken", (s) => haFrom(s, {}, { "config.yaml": "a: [" }), "approve", "Unknown"],
    [
      "ConfigMaps cannot be read",
      (s) => {
        s.unreadable = ["configMap"];
        s.rest = {};
      },
      "alert",
      "Unknown",
    ],
    ["pods cannot be read", (s) => (s.unreadable = ["pods"]), "approve", "Unknown"],
    ["the cluster is malformed", (s) => (s.get("FlinkDeployment").spec = "broken"), "approve", "cannot be read"],
    ["the dump holds only the job", (s) => s.keepOnly("FlinkSessionJob"), "alert", "kubectl get"],
  ]);
});

describe("a spec that the operator's webhook refuses", () => {
  const SCHEMES = "kubernetes.operator.user.artifacts.allowed-schemes";
  cases(RULE, start, [
    ["a file: jar on 1.15", (s) => s.addOperator(), "alert", SCHEMES],
    ["the scheme is allowed", (s) => s.addOperator(`${SCHEMES}: https;file`), "fix"],
    ["the webhook is off", (s) => s.addOperator("", { webhook: false }), "fix"],
    ["1.14 checks no jar", (s) => s.addOperator("", { version: "1.14.0" }), "fix"],
    [
      "only the status says so",
      (s) => {
        s.operator = "1.15";
        s.status.error = "jarURI scheme 'file' is not in the allowlist [https]";
      },
      "alert",
      SCHEMES,
    ],
    [
      "the job ran on another cluster",
      (s) => {
        s.metadata.generation += 1;
        s.spec.deploymentName = "elsewhere";
      },
      "alert",
      "back to sess",
    ],
  ]);
});
