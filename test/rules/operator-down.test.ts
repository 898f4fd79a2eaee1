import { expect, test } from "vitest";
import { formatTime, MINUTE } from "../../src/base/duration.ts";
import { cases, Scene } from "./scene.ts";

const RULE = "operator-down";
const WATCHED = "kubernetes.operator.watched.namespaces";

function start() {
  const s = new Scene("healthy-finished", "less");
  const conditions = [{ type: "Available", status: "False", lastTransitionTime: formatTime(s.now - 3 * MINUTE) }];
  s.deployment = s.addOperator("", { status: { replicas: 1, conditions } });
  return s;
}

const crashed = (reason) => ({
  state: { waiting: { reason: "CrashLoopBackOff" } },
  lastState: { terminated: { reason, exitCode: 137 } },
  restartCount: 9,
});

test.each([
  ["operator-out-of-memory", (s) => s.addOperatorPod(crashed("OOMKilled"), crashed("Error")), "limits.memory"],
  ["operator-crashes", (s) => s.addOperatorPod(crashed("Error")), "-c flink-kubernetes-operator --previous"],
  [
    "operator-cannot-start",
    (s) => s.addOperatorPod({ state: { waiting: { reason: "ErrImagePull" } } }),
    "describe pods",
  ],
  ["webhook-down", (s) => s.addOperatorPod({ ready: true }, crashed("Error")), "-c flink-webhook --previous"],
  ["operator-scaled-down", (s) => (s.deployment.spec.replicas = 0), "--replicas=1"],
  ["operator-unavailable", (s) => (s.unreadable = ["operatorContainers"]), "kubectl describe"],
])("gives one finding for all resources, with the cause %s", async (cause, edit, advice) => {
  const s = start();
  edit(s);
  const { findings } = await s.scan();
  expect(findings).toMatchObject([{ rule: { id: RULE }, verdict: "alert", severity: "critical", cause }]);
  expect(findings[0].advice.join()).toContain(advice);
});

const addSecond = (config) => (s) => s.addOperator(config, { namespace: "other", status: { availableReplicas: 1 } });

cases(RULE, start, [
  ["it is being replaced", (s) => (s.now -= MINUTE), "waiting"],
  ["it is available", (s) => (s.deployment.status.availableReplicas = 1), "quiet"],
  ["its Deployment has no status", (s) => delete s.deployment.status, "quiet"],
  [
    "it serves other namespaces",
    (s) => (s.get("ConfigMap", "flink-operator-config").data["config.yaml"] = `${WATCHED}: a`),
    "quiet",
  ],
  ["another operator may serve the namespace", addSecond(""), "quiet"],
  ["another operator serves other namespaces", addSecond(`${WATCHED}: a,b`), "alert"],
]);
