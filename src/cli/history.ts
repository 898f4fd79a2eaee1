import { formatDuration, formatTime, SECOND } from "../base/duration.ts";
import { plural } from "../base/text.ts";
import { titleOf } from "../flink/names.ts";
import type { IncidentReport, TimelineEntry } from "../status/flink-incident.ts";
import { beganEarlier, ENDING_TEXT, startOf } from "../status/outcomes.ts";
import { alignColumns } from "./columns.ts";
import { OK } from "./exit-codes.ts";
import { loadIncidents, type SourceFlags } from "./incident-source.ts";
import { parseTarget } from "./target.ts";
import { print, printAside, printJson } from "./terminal.ts";

export async function history(
  target: string | undefined,
  flags: SourceFlags & { output: "table" | "json" },
): Promise<number> {
  const wanted = target === undefined ? undefined : parseTarget(target);
  const { incidents: all, notes, knownUntil, period } = await loadIncidents(flags, wanted !== undefined);
  const incidents = all.filter(
    ({ resource }) => !wanted || (resource.kind === wanted.kind && resource.name === wanted.name),
  );
  if (flags.output === "json") printJson({ incidents: incidents.map(toJson), notes });
  else {
    for (const incident of incidents) print(...describe(incident, Math.min(knownUntil, period.to)), "");
    print(summaryOf(incidents, target, flags));
  }
  printAside(...notes.map((note) => `note: ${note}`));
  return OK;
}

const toJson = ({ id, resource, pending: _, ...rest }: IncidentReport): object => ({ id, ...resource, ...rest });

function summaryOf(incidents: readonly IncidentReport[], target: string | undefined, flags: SourceFlags): string {
  const open = incidents.filter(({ endedAt }) => !endedAt).length;
  if (incidents.length > 0) return `${plural(incidents.length, "incident")}, ${open} still open.`;
  const hint = target && !flags.namespace && !flags.filename ? " Without -n, that is in the context's namespace." : "";
  return `No incident${target ? ` of ${target}` : ""} is on record${flags.since ? ` for ${flags.since}` : ""}.${hint}`;
}

function describe(incident: IncidentReport, now: number): string[] {
  const { resource, rule, phase, reason, cause, causeText, endedAt, endedBy, waitingFor, omitted } = incident;
  const start = startOf(incident);
  const lasted = formatDuration((endedAt ? Date.parse(endedAt) : now) - start);
  const state = endedAt ? `${ENDING_TEXT[endedBy ?? "unknown"]} after ${lasted}` : `${phase}, open for ${lasted}`;
  const row = (at: number, type: string, detail: string): string[] => [
    `  ${formatTime(at)}`,
    `+${formatDuration(Math.floor((at - start) / SECOND) * SECOND)}`,
    type,
    detail,
  ];
  const detailOf = (entry: TimelineEntry): string =>
    (entry.rule && entry.rule !== rule ? `[${entry.rule}] ` : "") +
    entry.detail +
    (entry.by && !entry.detail.includes(entry.by) ? ` (by ${entry.by})` : "");
  return [
    `${titleOf(resource)}: ${rule}, ${state}${incident.ignored ? " (ignored)" : ""}`,
    `  ${reason}`,
    ...((cause === "unknown" || cause === rule) && !causeText
      ? []
      : [`  Cause: ${cause}${causeText ? `: ${causeText}` : ""}`]),
    ...incident.evidence.map((line) => `  - ${line}`),
    ...alignColumns([
      ...(beganEarlier(incident) ? [row(start, "began", "The trouble began.")] : []),
      ...incident.timeline.map((entry) => row(Date.parse(entry.at), entry.type, detailOf(entry))),
    ]),
    ...(omitted ? [`  The middle of this timeline lacks ${plural(omitted, "line")}; the audit log has them all.`] : []),
    ...(waitingFor ? [`  Waiting: ${waitingFor.reason}.`] : []),
    ...(endedAt ? [] : incident.advice.map((line) => `  Next: ${line}`)),
  ];
}
