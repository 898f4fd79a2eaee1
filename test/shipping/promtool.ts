import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { promtool } from "../../tools/lab/programs.ts";
import { CHART, outputOf } from "../../tools/manifests/helm.ts";

const ALERTS_FILE = join(CHART, "files/alerts.yaml");
export const ALERTS = parse(readFileSync(ALERTS_FILE, "utf8")).groups.flatMap(({ rules }) => rules);

/** Runs `promtool test rules` on the alert rules. Each series has a sample a minute. */
export async function testRules(tests) {
  const folder = mkdtempSync(join(tmpdir(), "flink-remediator-promtool-"));
  const file = join(folder, "tests.yaml");
  writeFileSync(
    file,
    stringify({ rule_files: [ALERTS_FILE], tests: tests.map((test) => ({ interval: "1m", ...test })) }),
  );
  try {
    return await outputOf(promtool(), ["test", "rules", file]);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
