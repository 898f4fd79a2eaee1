import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../tools/lab/programs.ts";

export const readPage = (name: string): string => readFileSync(join(ROOT, "docs", name), "utf8");

/** The cells of the tables between this heading and the next of its level. */
export function rowsUnder(page: string, heading: string): string[][] {
  const level = heading.indexOf(" ");
  const [section] = page.split(`\n${heading}\n`)[1].split(new RegExp(`^#{1,${level}} `, "m"));
  const bodies = [...section.matchAll(/^\|---.*\n((?:\|.*\n)+)/gm)].flatMap(([, body]) => body.trim().split("\n"));
  return bodies.map((row) =>
    row
      .split("|")
      .slice(1, -1)
      .map((cell) => cell.trim()),
  );
}

export const withoutTicks = (cell: string): string => cell.replaceAll("`", "");
