import { MINUTE } from "../../src/base/duration.ts";
import { abortedTransition, recover } from "./blue-green.ts";
import { cases, Scene } from "./scene.ts";

cases("blue-green-aborted", () => new Scene("blue-green-aborted", "carts"), [
  ["the new child's last warning tells why", (s) => (s.now += 2 * MINUTE), "alert", "Back-off pulling image"],
]);

cases("blue-green-aborted", abortedTransition, [
  ["the old child runs on", () => {}, "alert", "carts-blue still runs carts:1"],
  ["it quotes the operator", () => {}, "alert", "Aborting deployment 'carts-green'"],
  ["it happened a minute ago", (s) => (s.now -= 4 * MINUTE), "waiting"],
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
