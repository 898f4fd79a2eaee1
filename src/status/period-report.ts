import { DAY, SECOND } from "../base/duration.ts";
import { ENDINGS, type Ending, type IncidentReport, type TimelineEntry } from "./flink-incident.ts";
import { isOutage, type Outcome, outcomeOf, startOf } from "./outcomes.ts";
import { assessReadiness, CRITERION, configFor, type Readiness } from "./readiness.ts";

export interface Period {
  from: number;
  to: number;
}

/** Each count is of incidents. */
export interface Figures {
  incidents: number;
  /** A dry run had a fix that needs nobody. */
  wouldFix: number;
  /** A dry run had only a plan that needs approval. */
  wouldAsk: number;
  applied: number;
  failed: number;
  outcomes: Record<Ending | "open", number>;
  /** The outcomes of those counted in `wouldFix` and `wouldAsk`. */
  instead: Record<Ending | "open", number>;
  downSeconds: number;
  longestDownSeconds: number;
  /** The part of `downSeconds` that came after a dry run had its plan. */
  downAfterPlanSeconds: number;
}

export interface PeriodReport {
  from: string;
  to: string;
  total: Figures;
  /** Left out of every other figure. */
  ignored: number;
  /** The longest down first. */
  rows: ({ rule: string; namespace: string } & Figures)[];
  /** Incidents by the UTC day on which they opened. Those from before the period count on its first day. */
  days: ({ day: string } & Record<Outcome, number>)[];
  criterion: string;
  readiness: Readiness[];
  config: string | undefined;
}

export const overlaps = ({ openedAt, endedAt }: IncidentReport, { from, to }: Period): boolean =>
  Date.parse(openedAt) <= to && (!endedAt || Date.parse(endedAt) >= from);

const noOutcomes = (): Figures["outcomes"] =>
  Object.fromEntries([...ENDINGS, "open"].map((outcome) => [outcome, 0])) as Figures["outcomes"];

const noFigures = (): Figures => ({
  ...{ incidents: 0, wouldFix: 0, wouldAsk: 0, applied: 0, failed: 0 },
  ...{ outcomes: noOutcomes(), instead: noOutcomes() },
  ...{ downSeconds: 0, longestDownSeconds: 0, downAfterPlanSeconds: 0 },
});

const isPlan = ({ type }: TimelineEntry): boolean => type === "would-fix" || type === "acted";

/** An incident can pass from rule to rule, and counts for the first that had a plan. */
const ruleOf = ({ timeline, rule }: IncidentReport): string => timeline.find(isPlan)?.rule ?? rule;

function count(figures: Figures, incident: IncidentReport, { from, to }: Period): void {
  const { timeline, endedAt, endedBy } = incident;
  const has = (wanted: string): number => Number(timeline.some(({ type }) => type === wanted));
  const dryPlans = timeline.filter(({ type }) => type === "would-fix");
  const outcome = endedAt ? (endedBy ?? "unknown") : "open";
  const end = Math.min(to, endedAt ? Date.parse(endedAt) : to);
  const downFrom = (start: number): number =>
    isOutage(incident) ? Math.max(0, Math.round((end - Math.max(from, start)) / SECOND)) : 0;
  const down = downFrom(startOf(incident));
  figures.incidents += 1;
  figures.applied += has("acted");
  figures.failed += has("verification-failed");
  figures.outcomes[outcome] += 1;
  figures.downSeconds += down;
  figures.longestDownSeconds = Math.max(figures.longestDownSeconds, down);
  if (!dryPlans[0]) return;
  figures[dryPlans.some(({ verdict }) => verdict === "fix") ? "wouldFix" : "wouldAsk"] += 1;
  figures.instead[outcome] += 1;
  figures.downAfterPlanSeconds += downFrom(Date.parse(dryPlans[0].at));
}

function countByDay(incidents: readonly IncidentReport[], { from, to }: Period): PeriodReport["days"] {
  const first = Math.floor(from / DAY);
  const days = Array.from({ length: Math.floor(to / DAY) - first + 1 }, (_, index) => ({
    day: new Date((first + index) * DAY).toISOString().slice(0, 10),
    ...{ fix: 0, person: 0, itself: 0, other: 0, open: 0 },
  }));
  for (const incident of incidents) {
    const day = days[Math.max(0, Math.floor(Date.parse(incident.openedAt) / DAY) - first)];
    if (day) day[outcomeOf(incident)] += 1;
  }
  return days;
}

/** Nothing is known of the time after `knownUntil`, so an incident that is still open counts only up to then. */
export function reportOn(all: readonly IncidentReport[], period: Period, knownUntil = period.to): PeriodReport {
  const inPeriod = all.filter((incident) => overlaps(incident, period));
  const incidents = inPeriod.filter(({ ignored }) => !ignored);
  const known = { from: period.from, to: Math.min(period.to, knownUntil) };
  const total = noFigures();
  const rows = new Map<string, PeriodReport["rows"][number]>();
  for (const incident of incidents) {
    const [rule, { namespace }] = [ruleOf(incident), incident.resource];
    const row = rows.get(`${rule}/${namespace}`) ?? { rule, namespace, ...noFigures() };
    rows.set(`${rule}/${namespace}`, row);
    for (const figures of [row, total]) count(figures, incident, known);
  }
  const readiness = assessReadiness(incidents, known.to);
  return {
    from: new Date(period.from).toISOString(),
    to: new Date(period.to).toISOString(),
    total,
    ignored: inPeriod.length - incidents.length,
    rows: [...rows].sort(([x, a], [y, b]) => b.downSeconds - a.downSeconds || x.localeCompare(y)).map(([, row]) => row),
    days: countByDay(incidents, period),
    criterion: CRITERION,
    readiness,
    config: configFor(readiness),
  };
}
