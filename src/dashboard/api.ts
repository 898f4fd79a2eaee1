import type { ResourceName } from "../flink/names.ts";
import type { IncidentReport } from "../status/flink-incident.ts";
import type { PeriodReport } from "../status/period-report.ts";

// What the server sends to the page.

/** `troubled` has an open incident. `notRunning` has none, and may only be starting. */
export type Health = "healthy" | "suspended" | "notRunning" | "troubled";
export type HealthCounts = Record<Health, number>;

/** Whether a list can be shown, and if it may be incomplete or stale, why. */
export interface Availability {
  state: "loading" | "ready" | "unavailable";
  problem: string | undefined;
}

export interface NotRunning extends ResourceName {
  state: string;
  error: string | undefined;
  command: string;
}

export interface Fleet extends Availability {
  counts: HealthCounts;
  /** The worst first. */
  namespaces: { name: string; counts: HealthCounts }[];
  notRunning: NotRunning[];
}

type Summarised = "id" | "resource" | "rule" | "cause" | "phase" | "severity" | "ignored" | "preventive";
export type IncidentSummary = Pick<IncidentReport, Summarised | "since" | "openedAt" | "endedAt" | "endedBy">;

export interface Overview {
  cluster: string;
  /** Empty for the whole cluster. */
  namespaces: readonly string[];
  fleet: Fleet;
  /** Every open incident, the most pressing first, and then the latest that ended. */
  incidents: Availability & { items: IncidentSummary[]; endedLeftOut: number };
  week: Omit<PeriodReport, "rows">;
}

export interface IncidentDetail extends IncidentReport {
  commands: { purpose: string; command: string }[];
}
