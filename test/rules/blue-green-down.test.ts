import { expect, test } from "vitest";
import { isHealthy } from "../../src/flink/state.ts";
import { abortedTransition, recover } from "./blue-green.ts";
import { cases } from "./scene.ts";

function withoutBlue() {
  const s = abortedTransition();
  s.drop("FlinkDeployment", "carts-blue");
  s.status.blueGreenState = "INITIALIZING_BLUE";
  return s;
}

const resumeGreen = (state) => (s) => {
  recover(s, "TRANSITIONING_TO_GREEN");
  s.green.spec.job.state = "running";
  s.green.status.jobStatus.state = state;
};

cases("blue-green-down", withoutBlue, [
  ["the only child is suspended", () => {}, "alert", "carts-green, with image carts:2, is suspended"],
  ["the next attempt would lose the state", () => {}, "alert", "started from s3://state/savepoint-1"],
  [
    "the active child was deleted",
    (s) => {
      recover(s, "ACTIVE_GREEN");
      s.drop("FlinkDeployment", "carts-green");
    },
    "alert",
    "It has no FlinkDeployment",
  ],
  [
    "a running FlinkDeployment only has a child's name",
    (s) => s.add("FlinkDeployment", { name: "carts-blue" }, { status: { jobStatus: { state: "RUNNING" } } }),
    "alert",
  ],
  ["a child is starting", resumeGreen("CREATED"), "quiet"],
  ["a batch job has finished", resumeGreen("FINISHED"), "quiet"],
  ["its owner has suspended it", (s) => (s.spec.template.spec.job.state = "suspended"), "quiet"],
  ["the children were not read", (s) => s.keepOnly("FlinkBlueGreenDeployment"), "blue-green-aborted"],
]);

test.each([
  ["CREATED", false],
  ["FINISHED", true],
])("with a child that is %s, the parent is healthy: %s", (state, expected) => {
  const s = withoutBlue();
  resumeGreen(state)(s);
  const { cache } = s.context();
  expect(isHealthy(cache.resource(s.name), cache)).toBe(expected);
});
