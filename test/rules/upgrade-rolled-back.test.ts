import { expect, test } from "vitest";
import { isCured } from "./inside.ts";
import { cases, Scene } from "./scene.ts";

const RULE = "upgrade-rolled-back";
const start = () => new Scene("rolled-back", "scoring");

test("the recorded rollback says why, and which version runs", async () => {
  const finding = await start().finding();
  expect(finding).toMatchObject({ rule: { id: RULE }, severity: "warning", cause: "image-pull" });
  expect(finding.evidence[0]).toMatch(/^Running now: flink:1.20.* asks for registry.example.com\/scoring:2.0/);
  expect(await isCured(RULE, start())).toBe(false);
});

cases(RULE, start, [
  ["its Events have expired", (s) => s.drop("Event"), "alert", "Running now: flink:1.20"],
  ["a later spec has been deployed", (s) => (s.status.reconciliationStatus.state = "DEPLOYED"), "quiet"],
  [
    "it is suspended",
    (s) => {
      s.spec.job.state = "suspended";
      s.drop("Deployment");
    },
    "quiet",
  ],
  [
    "the previous version fails too",
    (s) => {
      s.status.jobStatus.state = "FAILED";
      s.now += 600_000;
    },
    "job-down",
  ],
]);
