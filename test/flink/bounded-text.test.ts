import { expect, test } from "vitest";
import { readResource } from "../../src/flink/resource.ts";
import { exceptionChain } from "../../src/flink/root-cause.ts";

const read = (rest, metadata = {}) =>
  readResource("FlinkDeployment", { metadata: { name: "a", ...metadata }, ...rest });
const FRAMES = "\tat org.example.Job.run(Job.java:1)\n".repeat(2000);
const causes = (count) => Array.from({ length: count }, (_, index) => `middle ${index} ${"x".repeat(200)}`);

test.each([
  ["a stack trace", `outer\n${FRAMES}Caused by: middle\n${FRAMES}Caused by: inner\n${FRAMES}`],
  ["a trace of many causes", ["outer", ...causes(400), "inner"].join("\nCaused by: ")],
  ["200,000 newlines", `outer${"\n".repeat(200_000)}Caused by: inner`],
  ["a chain of arrows", ["outer", ...causes(400), "inner"].join(" -> ")],
  [
    "JSON",
    JSON.stringify({
      message: `outer\n${FRAMES}`,
      stackTrace: FRAMES,
      throwableList: [...causes(400), `inner\n${FRAMES}`, ""].map((message) => ({ message })),
    }),
  ],
])("an error that is %s keeps its outermost and innermost cause in a few KB", (_, error) => {
  const kept = read({ status: { error } }).error;
  const chain = exceptionChain(kept);
  expect(kept.length).toBeLessThanOrEqual(4096);
  expect([chain[0], chain.at(-1)]).toEqual(["outer", "inner"]);
});

test("no other text of a resource is kept whole either", () => {
  const huge = "x".repeat(100_000);
  const labels = Object.fromEntries([
    ["tier", "1"],
    ["huge", huge],
    ...causes(5000).map((_, index) => [`key-${index}`, "1"]),
  ]);
  const resource = read(
    {
      spec: {
        image: huge,
        job: { jarURI: huge, initialSavepointPath: huge },
        flinkConfiguration: { "state.checkpoints.dir": huge },
      },
      status: {
        error: huge,
        lifecycleState: huge,
        jobStatus: { state: huge, jobId: huge, upgradeSavepointPath: huge },
      },
    },
    { labels, annotations: { "flink-remediator/ignore": huge, other: huge } },
  );
  expect([resource.labels.tier, resource.malformed]).toEqual(["1", undefined]);
  expect(JSON.stringify(resource).length).toBeLessThan(20_000);
});
