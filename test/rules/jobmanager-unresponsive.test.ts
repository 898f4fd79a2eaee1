import { describe, expect, test } from "vitest";
import { formatTime, MINUTE, SECOND } from "../../src/base/duration.ts";
import { RestFailure } from "../../src/flink/insight.ts";
import { beingDeleted, podOf } from "./inside.ts";
import { cases, requestsOf, Scene } from "./scene.ts";

const RULE = "jobmanager-unresponsive";
const restFails = (fault, hangingMs) => (s) => {
  s.lookups.jobs = async () => new RestFailure(fault, `REST: ${fault}`, hangingMs);
  return s;
};
const hanging = restFails("hangs", 3 * MINUTE);
const start = () => hanging(new Scene("jobmanager-unresponsive", "ledger"));
const readiness = (s) => podOf(s).status.conditions.find(({ type }) => type === "Ready");
const deletionOf = ({ metadata: { name, uid } }) => [{ target: `Pod/${name}`, delete: { preconditions: { uid } } }];

test("deletes the JobManager's pod gracefully, and no TaskManager", async () => {
  const s = start();
  expect(requestsOf((await s.finding()).steps)).toEqual(deletionOf(podOf(s)));
});

cases(RULE, start, [
  ["REST has hung for three minutes", () => {}, "approve", "resumes from the last checkpoint"],
  ["a second less", restFails("hangs", 3 * MINUTE - SECOND), "alert", "has not been seen to hang"],
  ["the handshake fails", restFails("tls"), "alert"],
  ["the connection is refused", restFails("unreachable"), "alert"],
  ["REST was not asked", (s) => (s.lookups = {}), "alert", "a dump cannot show"],
  [
    "the pod has only just become Ready",
    (s) => s.at(readiness(s).lastTransitionTime, 2 * MINUTE + 10 * SECOND),
    "waiting",
  ],
  ["REST answers us", (s) => (s.rest = {}), "jobmanager-unreachable"],
  ["the pod is not Ready", (s) => (readiness(s).status = "False"), "job-down"],
  ["the pod is being deleted", (s) => (podOf(s).metadata.deletionTimestamp = formatTime(s.now)), "job-down"],
  ["pods cannot be read", (s) => (s.unreadable = ["pods"]), "job-down"],
  ["the operator has an error to show", (s) => (s.status.error = "timeout"), "job-down"],
  ["the job is suspended", (s) => (s.spec.job.state = "suspended"), "quiet"],
  ["it is being deleted", beingDeleted, "stuck-unexplained"],
]);

test("a pod that has long been Ready does not date the fault", async () => {
  const s = start();
  s.config = { rules: { "jobmanager-not-starting": { mode: "off" } } };
  const { finding, waiting } = await s.evaluate(new Map());
  expect([finding, waiting.until]).toEqual([undefined, s.now + 3 * MINUTE]);
});

describe("with a standby", () => {
  function withStandby(leaderIp) {
    const s = start();
    const first = podOf(s);
    const second = s.add(
      "Pod",
      { ...first.metadata, name: "second", uid: "second" },
      { status: { ...first.status, podIP: "10.0.0.2" } },
    );
    s.get("ConfigMap", "ledger-cluster-config-map").data = {
      "org.apache.flink.k8s.leader.restserver": `id,http://${leaderIp}:8081`,
    };
    return { s, second };
  }

  test("deletes only the leader", async () => {
    const { s, second } = withStandby("10.0.0.2");
    expect(requestsOf((await s.finding()).steps)).toEqual(deletionOf(second));
  });

  test("deletes nothing when neither is known to lead", async () => {
    expect(await withStandby("10.0.0.9").s.finding()).toMatchObject({ verdict: "alert", steps: [] });
  });
});

cases(RULE, () => hanging(new Scene("jobmanager-unresponsive-session", "sess")), [
  ["there is no HA", () => {}, "approve", "state would be lost"],
  ["HA is unknown", (s) => (s.unreadable = ["configMap"]), "approve", "state would be lost"],
]);
