import { describe, expect, test } from "vitest";
import { MINUTE } from "../../src/base/duration.ts";
import { isCured, withRest } from "./inside.ts";
import { cases } from "./scene.ts";

const RULE = "upgrade-blocked";
const start = () => withRest("upgrade-savepoint-fails", "invoices");
const changedAgo = (s, minutes) => s.at(s.events("SpecChanged")[0].lastTimestamp, minutes * MINUTE);

test("the recorded failure says why, what changed and what runs", async () => {
  const s = start();
  s.spec.image = "app:2";
  const finding = await s.finding();
  expect(finding).toMatchObject({ rule: { id: RULE }, cause: "storage-access" });
  expect(finding.reason).toContain("because its savepoint fails");
  expect(finding.evidence[0]).toMatch(/^Running now: flink:1.20.* The spec asks for app:2/);
  expect(finding.evidence[1]).toContain("job.parallelism from 1 to 2");
  expect(await isCured(RULE, s)).toBe(false);
});

cases(RULE, start, [
  ["the error flickers off", (s) => delete s.status.error, "alert"],
  ["the change is two minutes old", (s) => changedAgo(s, 2), "waiting"],
  ["it is a suspend that is blocked", (s) => (s.spec.job.state = "suspended"), "alert"],
]);

describe("with no error", () => {
  function silent() {
    const s = start();
    delete s.status.error;
    s.remove(({ kind, reason }) => kind === "FlinkRestAnswer" || reason === "SavepointError");
    return s;
  }
  cases(RULE, silent, [
    ["a savepoint has taken ten minutes", (s) => changedAgo(s, 10), "waiting"],
    ["nothing has happened for fifteen", (s) => changedAgo(s, 15), "alert", "has not deployed"],
    ["the operator has observed the spec", (s) => (s.status.observedGeneration = s.metadata.generation), "quiet"],
    ["only the generation lags, as on 1.10", (s) => s.drop("Event"), "quiet"],
    [
      "the new spec is invalid",
      (s) => {
        s.drop("Event");
        s.status.error =
          '{"type":"org.apache.flink.kubernetes.operator.exception.ValidationException","message":"Bad slots"}';
        s.addEvent("ValidationError", "Bad slots", s.now - 4 * MINUTE, { type: "Warning" });
      },
      "alert",
      "The operator refuses the new spec: Bad slots.",
    ],
  ]);
});
