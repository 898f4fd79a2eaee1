import { describe, expect, test } from "vitest";
import { HOUR, MINUTE } from "../../src/base/duration.ts";
import { isCured, loseRest, withRest } from "./inside.ts";
import { cases } from "./scene.ts";

const RULE = "checkpoints-failing";
const start = () => withRest("checkpoints-failing", "invoices");

/** No checkpoint has failed, and the last completed so long ago. */
function completed(s, ago, { interval = MINUTE, duration = 1000 } = {}) {
  s.now += 2 * HOUR;
  const { checkpoints, config } = s.answers;
  Object.assign(checkpoints.latest.completed, { latest_ack_timestamp: s.now - ago, end_to_end_duration: duration });
  Object.assign(checkpoints, { history: [], latest: { ...checkpoints.latest, failed: null } });
  config.interval = interval;
}

test("the recorded failure names the storage, and the last checkpoint", async () => {
  const finding = await start().finding();
  expect(finding).toMatchObject({ rule: { id: RULE }, severity: "warning", cause: "storage-access" });
  expect(finding.reason).toContain("IO-problem detected");
  expect(finding.evidence[0]).toContain("The last checkpoint completed at");
});

cases(RULE, start, [
  [
    "the last one completed a minute ago",
    (s) => s.at(s.answers.checkpoints.latest.completed.latest_ack_timestamp, MINUTE),
    "quiet",
  ],
  ["REST cannot be asked", loseRest, "quiet"],
  ["the sampler has no doubt about it", (s) => (s.lookups.isSuspect = () => false), "quiet"],
  ["the job takes no checkpoints", (s) => (s.lookups.checkpointStats = async () => undefined), "quiet"],
  ["no checkpoint was due, so savepoints failed", (s) => (s.answers.config.interval = HOUR), "quiet"],
  [
    "they time out",
    (s) => (s.answers.checkpoints.latest.failed.failure_message = "Checkpoint expired before completing."),
    "alert",
    "execution.checkpointing.timeout",
  ],
]);

describe("with no failure", () => {
  cases(RULE, start, [
    ["five minutes at an interval of one", (s) => completed(s, 5 * MINUTE), "alert", "overdue"],
    ["three minutes at an interval of seconds", (s) => completed(s, 3 * MINUTE, { interval: 3000 }), "quiet"],
    ["twenty minutes at an interval of ten", (s) => completed(s, 20 * MINUTE, { interval: 10 * MINUTE }), "quiet"],
    ["checkpoints that always take long", (s) => completed(s, 12 * MINUTE, { duration: 8 * MINUTE }), "quiet"],
    [
      "a slow restore has just ended",
      (s) => {
        completed(s, 40 * MINUTE);
        s.status.jobStatus.updateTime = String(s.now - MINUTE);
      },
      "quiet",
    ],
  ]);
});

test("a healthy job on Flink 2 is quiet", async () => {
  const s = withRest("healthy-flink-2", "postings");
  expect(await s.finding()).toBeUndefined();
});

test.each([
  ["they still fail", () => {}, false],
  ["REST does not answer", loseRest, false],
  ["a new JobManager has no history", (s) => Object.assign(s.answers.checkpoints, { history: [], latest: {} }), false],
  ["one completes", (s) => completed(s, 1000), true],
])("is it over when %s", async (_, edit, expected) => {
  const s = start();
  edit(s);
  expect(await isCured(RULE, s)).toBe(expected);
});
