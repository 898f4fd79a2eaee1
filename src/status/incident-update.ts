import type { ResourceRef } from "../flink/names.ts";
import type { Transition } from "../remediate/transition.ts";
import type { Incident } from "../store/records.ts";
import { type Ending, type IncidentReport, incidentReportSchema } from "./flink-incident.ts";
import { inferPhase, joinTimelines } from "./timeline.ts";

/** Part of a report. The daemon and the reader of audit logs both build reports by merging these. */
export type IncidentUpdate = Partial<IncidentReport> & Pick<IncidentReport, "resource" | "timeline">;

type Copied = "rule" | "verdict" | "mode" | "severity" | "reason" | "cause" | "causeText" | "advice" | "evidence";

/** What a transition and its audit line have in common. */
export interface IncidentEvent
  extends Partial<Pick<Transition, Copied | "id" | "incident" | "phase" | "since" | "gate" | "by" | "ignored">> {
  type: string;
  at: number;
  detail: string;
  resource: ResourceRef;
  steps?: { description: string }[] | undefined;
  preventive?: boolean | undefined;
  endedBy?: Ending | undefined;
}

/** These may come after the incident has ended, and then belong to the resource's latest one. */
export const isAftermath = (type: string): boolean => type === "undone" || type === "cleaned";

// These speak of an earlier fix, whose rule need not be the incident's any more.
const ABOUT_A_FIX = ["verified", "verification-failed", "abandoned", "undone", "cleaned"];

const iso = (time: number | undefined): string | undefined =>
  time === undefined ? undefined : new Date(time).toISOString();

export function updateFromEvent(event: IncidentEvent): IncidentUpdate {
  const { id, type, detail, resource, rule, verdict, gate, by } = event;
  const at = new Date(event.at).toISOString();
  const update = { id: event.incident, resource, timeline: [{ id, at, type, detail, rule, verdict, gate, by }] };
  if (ABOUT_A_FIX.includes(type)) return { ...update, phase: isAftermath(type) ? undefined : event.phase };
  const { phase, mode, reason, cause, causeText, advice, evidence, steps } = event;
  const isEnd = type === "resolved";
  return {
    ...update,
    ...{ rule, verdict, phase, mode, reason, cause, causeText, advice, evidence },
    severity: isEnd ? undefined : event.severity,
    plan: steps?.length ? steps.map(({ description }) => description) : undefined,
    ignored: event.ignored || undefined,
    preventive: event.preventive || undefined,
    since: iso(event.since),
    openedAt: type === "opened" ? at : undefined,
    endedAt: isEnd ? at : undefined,
    endedBy: event.endedBy,
  };
}

/** Later updates win, field by field. */
export function mergeUpdates(first: IncidentUpdate, later: readonly IncidentUpdate[]): IncidentUpdate {
  const merged = { ...first };
  for (const update of later) {
    const { omitted = 0 } = merged;
    // A finding says all there is to say of these, so there their absence counts too.
    if (update.timeline.some(({ type }) => type === "opened" || type === "changed")) {
      Object.assign(merged, { ignored: undefined, preventive: undefined, causeText: undefined });
    }
    Object.assign(merged, Object.fromEntries(Object.entries(update).filter(([, value]) => value !== undefined)));
    merged.omitted = omitted + (update.omitted ?? 0) || undefined;
  }
  return { ...merged, timeline: joinTimelines([first, ...later].map(({ timeline }) => timeline)) };
}

/** The store has the last word on an incident that is still open. */
export function withOpenIncident(update: IncidentUpdate, incident: Incident): IncidentUpdate {
  const { id, rule, phase, verdict, mode, severity, reason, cause, causeText, advice, evidence } = incident;
  const { waitingFor, pending, ignored, preventive } = incident;
  const openedAt = new Date(incident.openedAt).toISOString();
  const opening = { at: openedAt, type: "opened", detail: reason, rule, verdict };
  return {
    ...update,
    ...{ id, rule, phase, verdict, mode, severity, reason, cause, causeText, advice, evidence },
    ...{ waitingFor, pending, ignored, preventive, openedAt, endedAt: undefined, endedBy: undefined },
    plan: pending?.steps.map(({ description }) => description) ?? update.plan,
    since: iso(incident.since ?? incident.openedAt),
    timeline: joinTimelines([[opening], update.timeline.filter(({ type }) => type !== "resolved")]),
  };
}

/** An ending that we infer, because none was recorded. */
export const unrecordedEnding = (resource: ResourceRef, at: number, detail: string): IncidentUpdate =>
  updateFromEvent({ type: "resolved", at, detail, resource, endedBy: "unknown" });

/** Bounds the text and fills the gaps. Undefined when too little is known for a report. */
export function completeReport(update: IncidentUpdate): IncidentReport | undefined {
  const { timeline, endedAt } = update;
  return incidentReportSchema.safeParse({
    ...update,
    rule: update.rule ?? timeline.findLast(({ rule }) => rule)?.rule,
    phase: update.phase ?? inferPhase(timeline),
    openedAt: update.openedAt ?? timeline[0]?.at,
    ...(endedAt && { phase: "Resolved", endedBy: update.endedBy ?? "unknown" }),
    ...(endedAt && { waitingFor: undefined, pending: undefined }),
  }).data;
}
