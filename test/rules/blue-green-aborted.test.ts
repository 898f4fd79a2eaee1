import { expect, test } from "vitest";
import { MINUTE } from "../../src/base/duration.ts";
import { abortedTransition, recover } from "./blue-green.ts";
import { cases, Scene } from "./scene.ts";

test("leads with why the new child did not start", async () => {
  const finding = await new Scene("blue-green-aborted", "carts").finding();
  expect(finding).toMatchObject({ cause: "image-pull", causeText: expect.stringContaining("carts:2.0") });
});

cases("blue-green-aborted", abortedTransition, [
  ["the old child runs on", () => {}, "alert", "carts-blue still runs carts:1"],
  ["it quotes the operator", () => {}, "alert", "Aborting deployment 'carts-green'"],
  ["it has just happened", (s) => (s.now -= 5 * MINUTE), "waiting"],
  [
    "the children were not read",
    (s) => s.keepOnly("FlinkBlueGreenDeployment"),
    "alert",
    "kubectl get flinkdeployments",
  ],
  ["the next transition has begun", (s) => recover(s, "TRANSITIONING_TO_GREEN"), "quiet"],
  ["its owner has suspended it", (s) => (s.spec.template.spec.job.state = "suspended"), "quiet"],
  ["the old child has stopped too", (s) => (s.blue.status.jobStatus.state = "FAILED"), "blue-green-down"],
]);
