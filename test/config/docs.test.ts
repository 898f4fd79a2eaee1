import { readdirSync } from "node:fs";
import { join } from "node:path";
import { load } from "js-yaml";
import { expect, test } from "vitest";
import { z } from "zod";
import { FLAGS, loadConfig, parseConfig, variableFor } from "../../src/config/load.ts";
import { configSchema } from "../../src/config/schema.ts";
import { RULE_IDS } from "../../src/config/values.ts";
import { ROOT } from "../../tools/lab/programs.ts";
import { remediator } from "../../tools/lab/remediator.ts";
import { fileWith } from "../input/scratch.ts";
import { readPage, rowsUnder, withoutTicks } from "./markdown.ts";

const page = readPage("configuration.md");
const pages = readdirSync(join(ROOT, "docs"))
  .filter((name) => name.endsWith(".md"))
  .map(readPage);
const keyRows = pages
  .filter((text) => text.includes("\n## Keys\n"))
  .flatMap((text) => rowsUnder(text, "## Keys"))
  .map(([key, fallback]) => [withoutTicks(key), fallback]);

function keysOf({ properties, items }, path = ""): string[] {
  if (items?.properties) return keysOf(items, `${path}[]`);
  if (path.endsWith(".thresholds")) return [`${path.slice(1)}.NAME`];
  if (!properties) return [path.slice(1)];
  return Object.entries(properties).flatMap(([key, child]) =>
    keysOf(child, `${path}.${RULE_IDS.includes(key) ? "RULE" : key}`),
  );
}

test("the manual lists exactly the schema's keys", () => {
  const keys = keysOf(z.toJSONSchema(configSchema, { io: "input", unrepresentable: "any" }));
  expect(keyRows.map(([key]) => key).toSorted()).toEqual([...new Set(keys)].toSorted());
});

test.for(keyRows.filter(([, fallback]) => /^`.*`$/.test(fallback)))("%s defaults to %s", ([key, fallback]) => {
  const written = load(`
    digest: { cron: "@daily" }
    freezes: [{ cron: "@daily", for: 1h }]
    alerts: [{ type: slack, urlEnv: URL }]`);
  const settingsOf = (values) => ({ ...parseConfig(values), writtenPolicy: undefined });
  const without = settingsOf(written);
  const path = key.replace("[]", ".0").split(".");
  let parent = written;
  for (const name of path.slice(0, -1)) {
    parent[name] ??= {};
    parent = parent[name];
  }
  parent[path.at(-1)] = withoutTicks(fallback);
  expect(settingsOf(written)).toEqual(without);
});

test("every flag of run has a variable and a key, as the page says", async () => {
  const rows = rowsUnder(page, "## Flags and variables").map((row) => row.map(withoutTicks));
  const flags = [["", "config"], ...Object.entries(FLAGS)];
  expect(rows).toEqual(flags.map(([key, flag]) => [`--${flag}`, variableFor(flag), key]));
  const { stdout } = await remediator(["run", "--help"]);
  expect(stdout.match(/--[\w-]+(?= <)/g).toSorted()).toEqual(rows.map(([flag]) => flag).toSorted());
});

test.for(["configuration.md", "alerts.md"])("the examples in %s are valid", async (name) => {
  for (const [, yaml] of readPage(name).matchAll(/^```yaml\n(.*?)^```/gms)) {
    await expect(loadConfig({ config: fileWith(yaml) }, {})).resolves.toBeDefined();
  }
});
