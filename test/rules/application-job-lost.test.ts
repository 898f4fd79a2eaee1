import { expect, test } from "vitest";
import { MINUTE } from "../../src/base/duration.ts";
import { RescueScene } from "./rescue-scene.ts";
import { cases } from "./scene.ts";

function start() {
  const s = new RescueScene("ha-metadata-lost", "ledger");
  s.remove(({ reason }) => ["RestoreFailed", "RecoverDeployment", "Missing"].includes(reason));
  s.add("Deployment", {
    name: "ledger",
    labels: { app: "ledger", type: "flink-native-kubernetes" },
    ownerReferences: [{ uid: s.metadata.uid }],
  });
  Object.assign(s.status, { jobManagerDeploymentStatus: "READY", error: "Job Not Found" });
  s.addEvent("Missing", "Job Not Found", s.now - 5 * MINUTE);
  s.rest = {};
  s.store(7);
  return s;
}

test("restores the newest checkpoint", async () => {
  const s = start();
  expect([(await s.finding()).rule.id, await s.planned()]).toEqual(["application-job-lost", s.path(7)]);
});

cases("application-job-lost", start, [
  ["restore is automatic", (s) => (s.config = { restore: "automatic" }), "approve"],
  ["under five minutes have passed", (s) => (s.now -= 1000), "waiting"],
  ["the HA store cannot be read", (s) => (s.unreadable = ["configMap"]), "alert", "Unknown"],
  [
    "it ran, and no checkpoint is left",
    (s) => [s.disk.remove(s.jobId), s.saw("RUNNING")],
    "alert",
    "holds no complete",
  ],
]);

test.each([
  ["REST knows", (s) => (s.rest = { [s.jobId]: "INITIALIZING" })],
  [
    "HA holds",
    (s) =>
      s.add("ConfigMap", { name: "ledger-cluster-config-map" }, { data: { [`executionPlan-${s.jobId}`]: "plan" } }),
  ],
  ["never started", (s) => [s.disk.remove(s.jobId), s.remove(({ reason }) => reason === "JobStatusChanged")]],
  ["was cancelled", (s) => s.saw("CANCELED")],
  ["is suspended", (s) => (s.spec.job.state = "suspended")],
])("skips a job that %s", async (_, edit) => {
  const s = start();
  edit(s);
  expect((await s.finding())?.rule.id).not.toBe("application-job-lost");
});
