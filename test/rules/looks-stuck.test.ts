import { describe, expect, test } from "vitest";
import { DAY, HOUR, MINUTE } from "../../src/base/duration.ts";
import { Scene } from "./scene.ts";

const application = () => new Scene("healthy-finished", "less");
const session = () => new Scene("healthy-after-adoption", "sess");
const suspended = () => new Scene("healthy-suspended", "app");

function blueGreen(s) {
  for (const { metadata, status } of s.all("FlinkDeployment")) {
    metadata.ownerReferences = [{ kind: "FlinkBlueGreenDeployment", name: "parent" }];
    status.jobStatus.state = "RUNNING";
  }
}

describe.each([0, 6 * HOUR, 3 * DAY])("%d ms later, nothing is reported for", (later) => {
  test.each([
    [
      "a resource created suspended",
      suspended,
      (s) => {
        s.drop("Event");
        Object.assign(s.status, {
          jobStatus: {},
          reconciliationStatus: { state: "UPGRADING" },
          observedGeneration: undefined,
        });
      },
    ],
    ["a suspended job", suspended, () => {}],
    ["a suspended job that stays UPGRADING", suspended, (s) => (s.status.reconciliationStatus.state = "UPGRADING")],
    ["a finished job with its JobManager", application, () => {}],
    [
      "a finished job after the TTL",
      application,
      (s) => {
        s.drop("Deployment", "less");
        s.status.jobManagerDeploymentStatus = "MISSING";
      },
    ],
    ["a session cluster that shows RECONCILING", session, () => {}],
    [
      "a session cluster that shows FINISHED",
      session,
      (s) => {
        s.status.jobStatus.state = "FINISHED";
        s.operator = "1.10";
      },
    ],
    ["a job on Flink 2", () => new Scene("healthy-flink-2"), () => {}],
    ["two jobs in a blue/green transition", application, blueGreen],
    [
      "a generation that operator 1.10 never observes",
      application,
      (s) => {
        s.status.jobStatus.state = "RUNNING";
        s.metadata.generation += 1;
      },
    ],
    [
      "a running job under operator 1.8",
      application,
      (s) => {
        s.status.jobStatus.state = "RUNNING";
        delete s.status.observedGeneration;
      },
    ],
    ["session jobs beside the Events of deleted ones", () => new Scene("healthy-session-jobs", "a"), () => {}],
  ])("%s", async (_, start, edit) => {
    const s = start();
    edit(s);
    s.now += later;
    const { findings, early } = await s.scan();
    expect(findings).toEqual([]);
    // A symptom may still be waiting at first, but never for good.
    expect(early.filter(({ until }) => later > 0 || until > s.now + 15 * MINUTE)).toEqual([]);
  });
});
