import { describe, expect, test } from "vitest";
import { MINUTE, SECOND } from "../../src/base/duration.ts";
import { cases, requestsOf, Scene, textOf } from "./scene.ts";

const RULE = "snapshot-stuck-terminating";
describe("a savepoint that cannot be disposed of", () => {
  const start = () => new Scene("three-dead-ends", "sp");
  const job = (s) => s.get("FlinkDeployment", "app");

  test("is kept in storage, and its finalizer left to the operator", async () => {
    const s = start();
    const finding = await s.finding();
    expect(requestsOf(finding.steps)).toEqual([s.patch({ spec: { savepoint: { disposeOnDelete: false } } })]);
    expect(textOf(finding)).toContain(s.status.path);
  });

  cases(RULE, start, [
    ["its job's resource is gone", (s) => s.drop("FlinkDeployment", "app"), "fix"],
    ["its job's resource exists", () => {}, "approve", "still exists"],
    ["its job's resource is malformed", (s) => (job(s).spec = "broken"), "approve"],
    [
      "its job's resource is in another namespace",
      (s) => {
        job(s).metadata.namespace = "other";
        s.spec.jobReference.namespace = "other";
      },
      "approve",
    ],
    ["FlinkDeployments cannot be read", (s) => delete job(s).metadata.name, "approve", "Unknown"],
    ["disposal is on by default", (s) => delete s.spec.savepoint.disposeOnDelete, "approve"],
    ["the Event has expired", (s) => s.drop("Event"), "approve"],
    ["under five minutes have passed", (s) => s.at(s.metadata.deletionTimestamp, 5 * MINUTE - SECOND), "waiting"],
    [
      "the job runs and the operator has not refused",
      (s) => {
        s.giveEventsToPredecessor();
        job(s).status.jobStatus.state = "RUNNING";
      },
      "stuck-unexplained",
    ],
    ["the dump holds only the snapshot", (s) => s.keepOnly("FlinkStateSnapshot"), "stuck-unexplained"],
    ["disposal is off already", (s) => (s.spec.savepoint.disposeOnDelete = false), "stuck-unexplained"],
    ["it is still in progress", (s) => (s.status.state = "IN_PROGRESS"), "stuck-unexplained"],
    [
      "it is a checkpoint",
      (s) => {
        delete s.spec.savepoint;
        s.spec.checkpoint = {};
      },
      "stuck-unexplained",
    ],
    ["it names no job", (s) => delete s.spec.jobReference, "stuck-unexplained"],
    ["only a foreign finalizer is left", (s) => (s.metadata.finalizers = ["example.com/keep"]), "stuck-unexplained"],
    ["it is not being deleted", (s) => delete s.metadata.deletionTimestamp, "quiet"],
  ]);
});

describe("a snapshot with no status", () => {
  test.each(["kept", "nightly"])("%s loses its finalizer, whatever disposeOnDelete says", async (name) => {
    const s = new Scene("snapshot-without-status", name);
    s.addOperator("", { webhook: false });
    expect(requestsOf((await s.finding()).steps)).toEqual([s.patch({ metadata: { finalizers: [] } })]);
  });

  cases(RULE, () => new Scene("snapshot-without-status", "nightly"), [
    [
      "its job's resource is gone, so the webhook refuses",
      (s) => s.addOperator(),
      "alert",
      "Create FlinkDeployment orders again",
    ],
    ["nothing shows whether there is a webhook", () => {}, "alert", "Unknown"],
    ["the operator runs no webhook", (s) => s.addOperator("", { webhook: false }), "approve"],
    ["it only records a savepoint, which the webhook accepts", (s) => (s.spec.savepoint.alreadyExists = true), "fix"],
    ["its job's resource exists", (s) => s.add("FlinkDeployment", { name: "orders" }), "approve"],
    [
      "FlinkDeployments cannot be seen",
      (s) => s.keepOnly("FlinkStateSnapshot"),
      "alert",
      "kubectl get flinkdeployments",
    ],
    ["its reference has no kind", (s) => delete s.spec.jobReference.kind, "alert", "names no job"],
  ]);
});
