import { SECOND } from "../base/duration.ts";
import type { Ending, IncidentReport } from "./flink-incident.ts";

// The dashboard's page imports this file, so it must need nothing of Node.

export const ENDING_TEXT: Record<Ending, string> = {
  fix: "ended by our fix",
  person: "ended by a person",
  itself: "ended by itself",
  recovered: "recovered without our fix",
  deleted: "ended with its deletion",
  unwatched: "no longer watched",
  unknown: "ended in an unknown way",
};

export const OUTCOMES = ["fix", "person", "itself", "other", "open"] as const;
export type Outcome = (typeof OUTCOMES)[number];

export function outcomeOf({ endedAt, endedBy }: Pick<IncidentReport, "endedAt" | "endedBy">): Outcome {
  if (!endedAt) return "open";
  return endedBy === "fix" || endedBy === "person" || endedBy === "itself" ? endedBy : "other";
}

/** When the trouble began, which is before the incident opened if the rule had to wait. */
export const startOf = ({ since, openedAt }: Pick<IncidentReport, "since" | "openedAt">): number =>
  Date.parse(since && since < openedAt ? since : openedAt);

export const beganEarlier = (incident: Pick<IncidentReport, "since" | "openedAt">): boolean =>
  Date.parse(incident.openedAt) - startOf(incident) >= SECOND;

/** A job or a cluster was down or stuck, as opposed to at risk, untidy or opted out. */
export const isOutage = ({ ignored, preventive, severity, resource }: IncidentReport): boolean =>
  !ignored && !preventive && severity !== "info" && resource.kind !== "FlinkStateSnapshot";
