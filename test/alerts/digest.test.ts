import { expect, test } from "vitest";
import { countForDigest, takeDigest } from "../../src/notify/digest.ts";
import { Tables } from "../../src/store/tables.ts";
import { about } from "./transitions.ts";

function tablesAfter(...transitions) {
  const tables = new Tables();
  for (const transition of transitions) countForDigest(tables, transition);
  return tables;
}

test("a digest counts each outcome once, and only verified fixes as fixed", () => {
  const tables = tablesAfter(
    ...["a", "b", "a"].flatMap((name) => [about(name, "acted"), about(name, "verified")]),
    about("c", "would-fix"),
    about("d", "would-fix", { verdict: "approve" }),
    about("e", "verification-failed"),
    about("e", "gave-up"),
    about("f", "verified", { ignored: true }),
  );
  expect(takeDigest(tables, false).items.map(({ outcome, count, names }) => [outcome, count, names])).toEqual([
    ["fixed", 3, ["a", "b"]],
    ["would have fixed", 1, ["c"]],
    ["would have asked for approval", 1, ["d"]],
    ["fix did not work", 1, ["e"]],
    ["gave up", 1, ["e"]],
  ]);
  expect(takeDigest(tables, false).items).toEqual([]);
});

test("a digest is a dry run only if no rule made a real fix", () => {
  expect(takeDigest(tablesAfter(about("a", "would-fix")), true).dryRun).toBe(true);
  expect(takeDigest(tablesAfter(about("a", "would-fix"), about("b", "verified")), true).dryRun).toBe(false);
});
