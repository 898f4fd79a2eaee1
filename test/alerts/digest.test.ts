import { expect, test } from "vitest";
import { countForDigest, takeDigest } from "../../src/notify/digest.ts";
import { Books } from "../../src/store/tables.ts";
import { about } from "./transitions.ts";

function booksAfter(...transitions) {
  const books = new Books();
  for (const transition of transitions) countForDigest(books, transition);
  return books;
}

test("a digest counts each outcome once, and only verified fixes as fixed", () => {
  const books = booksAfter(
    ...["a", "b", "a"].flatMap((name) => [about(name, "acted"), about(name, "verified")]),
    about("c", "would-fix"),
    about("d", "would-fix", { verdict: "approve" }),
    about("e", "verification-failed"),
    about("e", "gave-up"),
    about("f", "verified", { ignored: true }),
  );
  expect(takeDigest(books, false).items.map(({ outcome, count, names }) => [outcome, count, names])).toEqual([
    ["fixed", 3, ["a", "b"]],
    ["would have fixed", 1, ["c"]],
    ["would have asked for approval", 1, ["d"]],
    ["fix did not work", 1, ["e"]],
    ["gave up", 1, ["e"]],
  ]);
  expect(takeDigest(books, false).items).toEqual([]);
});

test("a digest is a dry run only if no rule made a real fix", () => {
  expect(takeDigest(booksAfter(about("a", "would-fix")), true).dryRun).toBe(true);
  expect(takeDigest(booksAfter(about("a", "would-fix"), about("b", "verified")), true).dryRun).toBe(false);
});
