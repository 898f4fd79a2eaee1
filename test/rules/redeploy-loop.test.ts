import { expect, test } from "vitest";
import { formatTime, HOUR, MINUTE } from "../../src/base/duration.ts";
import { isCured } from "./inside.ts";
import { cases, Scene } from "./scene.ts";

const RULE = "redeploy-loop";

function start() {
  const s = new Scene("checkpoints-failing", "invoices");
  s.now += HOUR;
  const repeats = { count: 20, firstTimestamp: formatTime(s.now - 5 * MINUTE) };
  const error = 'admission webhook "ingress" denied the request: host is taken';
  s.drop("Event");
  s.addEvent("Submit", "Starting deployment", s.now, repeats);
  s.addEvent("Error", error, s.now, { ...repeats, type: "Warning" });
  Object.assign(s.status, { error, jobManagerDeploymentStatus: "MISSING" });
  s.status.jobStatus.state = "RECONCILING";
  s.get("Deployment", "invoices").metadata.creationTimestamp = formatTime(s.now);
  return s;
}

function recover(s) {
  Object.assign(s.status, { error: undefined, jobManagerDeploymentStatus: "READY" });
  s.status.jobStatus.state = "RUNNING";
}

cases(RULE, start, [
  ["each try fails after it has created the cluster", () => {}, "alert", "denied the request"],
  ["one deployment keeps giving errors", (s) => (s.events("Submit")[0].count = 1), "job-down"],
  ["the Submit Events cannot be read", (s) => (s.unreadable = ["frequentEvents"]), "job-down"],
  [
    "someone has edited the spec for each deployment",
    (s) => {
      s.events("Submit")[0].count = 3;
      for (const ago of [1, 2]) s.addEvent("SpecChanged", "UPGRADE", s.now - ago * MINUTE);
    },
    "job-down",
  ],
  [
    "a redeploy from a savepoint has left it FINISHED",
    (s) => {
      s.status.jobStatus.state = "FINISHED";
      s.metadata.generation += 1;
      s.addEvent("SpecChanged", "(Diff: Spec[job.savepointRedeployNonce : null -> 2])", s.now - 5 * MINUTE);
    },
    "alert",
    "job.savepointRedeployNonce from null to 2",
  ],
  ["the last try runs", recover, "quiet"],
]);

test("is over only once a try has lasted", async () => {
  const s = start();
  recover(s);
  expect(await isCured(RULE, s)).toBe(false);
  s.now += 6 * MINUTE;
  expect(await isCured(RULE, s)).toBeUndefined();
});
