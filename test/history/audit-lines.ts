import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

export const START = Date.parse("2026-12-20T10:00:00Z");
export const NOW = "2026-12-22T10:00:00Z";
export const at = (minutes) => new Date(START + minutes * 60_000).toISOString();

/** One incident's audit lines, with only the fields of release 0.1.0 unless an entry adds more. */
export function incidentLines(name, entries, shared = {}) {
  return entries.map(([minutes, transition, fields], index) => ({
    ...{ time: at(minutes), level: "info", message: "audit", id: `${shared.incident ?? name}-${index}`, transition },
    ...{ cluster: "prod", incident: name, kind: "FlinkDeployment", namespace: "team-a", name, uid: `uid-${name}` },
    ...{ rule: "orphan-deployment", severity: "warning", verdict: "fix", mode: "dry-run", dryRun: true },
    ...{ reason: "It has no owner.", detail: `[dry run] It ${transition}.`, ...shared, ...fields },
  }));
}

export const dryRun = (name, minutes, endedBy, shared) =>
  incidentLines(
    name,
    [
      [0, "opened"],
      [1, "would-fix"],
      [minutes, "resolved", { endedBy }],
    ],
    shared,
  );

export const asLog = (lines) => lines.map((line) => `${JSON.stringify(line)}\n`).join("");

/** Returns a function that saves a file and gives its path. */
export function useFiles() {
  const folder = mkdtempSync(join(tmpdir(), "flink-remediator-logs-"));
  let count = 0;
  afterAll(() => rmSync(folder, { recursive: true }));
  return (content, name = `${++count}.log`) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
}
