import { expect, test } from "vitest";
import { GATES } from "../../src/gates/index.ts";
import { PHASES } from "../../src/store/records.ts";
import { readPage, rowsUnder, withoutTicks } from "../config/markdown.ts";

const firstColumn = (page, heading) => rowsUnder(readPage(page), heading).map(([cell]) => withoutTicks(cell));

test("the safety page lists the gates in their order", () => {
  expect(firstColumn("safety.md", "## Gates")).toEqual(GATES.map(({ name }) => name));
});

test("the architecture page lists the phases", () => {
  expect(firstColumn("architecture.md", "## The life cycle")).toEqual([...PHASES]);
});
