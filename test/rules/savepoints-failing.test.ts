import { expect, test } from "vitest";
import { formatTime, HOUR, MINUTE } from "../../src/base/duration.ts";
import { isCured } from "./inside.ts";
import { cases, Scene } from "./scene.ts";

const RULE = "savepoints-failing";

function start() {
  const s = new Scene("checkpoints-failing", "invoices");
  s.now += HOUR;
  s.configure("kubernetes.operator.periodic.savepoint.interval", "10min");
  return s;
}

/** One savepoint every ten minutes, oldest first. */
const savepoints =
  (states, { type = "PERIODIC", failures = 1 } = {}) =>
  (s) => {
    for (const [index, state] of states.entries()) {
      const creationTimestamp = formatTime(s.now - (states.length - index) * 10 * MINUTE);
      const spec = { jobReference: { kind: "FlinkDeployment", name: "invoices" }, savepoint: {} };
      const status = state === "COMPLETED" ? { state } : { state, failures, error: "Mkdirs failed to create /sp" };
      const metadata = { name: `sp-${index}`, creationTimestamp, labels: { "snapshot.trigger-type": type } };
      s.add("FlinkStateSnapshot", metadata, { spec, status });
    }
  };

cases(RULE, start, [
  ["two in a row", savepoints(["COMPLETED", "FAILED", "FAILED"]), "alert", "state.savepoints.dir"],
  ["one that is tried again and again", savepoints(["TRIGGER_PENDING"], { failures: 4 }), "alert", "4 attempts"],
  ["one", savepoints(["FAILED", "COMPLETED", "FAILED"]), "quiet"],
  ["the newest completed", savepoints(["FAILED", "FAILED", "COMPLETED"]), "quiet"],
  ["they were abandoned", savepoints(["ABANDONED", "ABANDONED"]), "quiet"],
  ["they were manual", savepoints(["FAILED", "FAILED"], { type: "MANUAL" }), "quiet"],
  [
    "only the job's Events say so",
    (s) => s.addEvent("SavepointError", "Savepoint failed for periodic trigger", s.now - 3 * MINUTE, { count: 3 }),
    "alert",
  ],
]);

test.each([
  ["one completes", savepoints(["FAILED", "COMPLETED"]), true],
  ["the failed ones have been cleaned up", () => {}, false],
  ["they are switched off", (s) => s.configure("kubernetes.operator.periodic.savepoint.interval", "0"), undefined],
])("is it over when %s", async (_, edit, expected) => {
  const s = start();
  edit(s);
  expect(await isCured(RULE, s)).toBe(expected);
});
