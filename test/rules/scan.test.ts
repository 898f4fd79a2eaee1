import { describe, expect, test } from "vitest";
import { SECOND } from "../../src/base/duration.ts";
import { cases, Scene } from "./scene.ts";

const IGNORE = "flink-remediator/ignore";
const start = () => new Scene("three-dead-ends", "never");
const namesOf = (findings) => findings.map(({ resource }) => resource.name);

describe("the ignore annotation", () => {
  test.each([
    ["true", true],
    [true, true],
    ["cluster-stuck-terminating", true],
    ["missing-loop, cluster-stuck-terminating", true],
    ['["cluster-stuck-terminating"]', true],
    ["cluster-stuck-terminatign", true],
    ["missing-loop", false],
    ["false", false],
  ])("%j on a resource ignores it: %s", async (value, isIgnored) => {
    const s = start();
    s.annotate(IGNORE, value);
    const { findings, ignored } = await s.scan();
    expect([namesOf(findings), namesOf(ignored)]).toEqual(
      isIgnored ? [["app", "sp"], ["never"]] : [["app", "never", "sp"], []],
    );
  });

  test.each([
    ["true", []],
    ["snapshot-stuck-terminating", ["app", "never"]],
  ])("%j on the Namespace leaves %j, whatever a resource says", async (value, left) => {
    const s = start();
    s.annotate(IGNORE, "false");
    s.add("Namespace", { name: "misc", annotations: { [IGNORE]: value } });
    expect(namesOf((await s.scan()).findings)).toEqual(left);
  });

  test("hides no finding when the Namespace cannot be read", async () => {
    const s = start();
    s.unreadable = ["namespace"];
    expect(namesOf((await s.scan()).findings)).toEqual(["app", "never", "sp"]);
  });
});

describe("a rule's settings", () => {
  const RULE = "cluster-stuck-terminating";
  cases(RULE, start, [
    ["a longer after", (s) => (s.config = { rules: { [RULE]: { after: "1h" } } }), "waiting"],
    [
      "a shorter after",
      (s) => {
        s.config = { rules: { [RULE]: { after: "10s" } } };
        s.at(s.metadata.deletionTimestamp, 10 * SECOND);
      },
      "fix",
    ],
    ["mode off", (s) => (s.config = { rules: { [RULE]: { mode: "off" } } }), "stuck-unexplained"],
  ]);
});

test.each([
  ["spec", (s) => (s.subject.spec = "text")],
  ["status", (s) => (s.status.reconciliationStatus = [])],
  ["finalizer list", (s) => (s.metadata.finalizers = [1])],
  ["timestamp", (s) => (s.metadata.deletionTimestamp = "yesterday")],
  ["setting", (s) => s.configure("high-availability.type", ["kubernetes"])],
])("a resource with a malformed %s is skipped and named, and its neighbours are judged", async (_, edit) => {
  const s = start();
  edit(s);
  expect(namesOf((await s.scan()).findings)).toEqual(["app", "sp"]);
  expect(s.dump().problems).toEqual([expect.stringContaining("skipped FlinkDeployment never")]);
});

describe("the operator's version", () => {
  const IMAGE = "registry:5000/apache/flink-kubernetes-operator";
  const operators =
    (...deployments) =>
    (s) => {
      for (const [index, [version, tag]] of deployments.entries()) {
        const labels = { "app.kubernetes.io/name": "flink-kubernetes-operator", "app.kubernetes.io/version": version };
        const containers = [
          { name: "sidecar", image: "proxy:1.2" },
          { name: "flink-kubernetes-operator", image: IMAGE + tag },
        ];
        s.add("Deployment", { name: `operator-${index}`, labels }, { spec: { template: { spec: { containers } } } });
      }
    };
  cases("finished-job-reconciling", () => new Scene("healthy-finished", "less"), [
    ["the label says 1.10", operators(["1.10.0", ":c703255"]), "fix", "operator 1.10"],
    ["1.9 is older than 1.11", operators(["1.9.0", ""]), "fix", "operator 1.9"],
    ["the label wins over the tag", operators(["1.14.0", ":1.10.0"]), "quiet"],
    ["only the tag says", operators([undefined, ":1.10.0@sha256:abc"]), "fix"],
    ["the tag is a commit", operators([undefined, ":c703255"]), "quiet"],
    ["there is no tag", operators([undefined, ""]), "quiet"],
    ["two operators agree", operators(["1.10.0", ""], ["1.10.1", ""]), "fix"],
    ["two operators disagree", operators(["1.10.0", ""], ["1.14.0", ""]), "quiet"],
  ]);
});
