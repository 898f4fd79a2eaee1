import { summarize } from "../../remediate/summary.ts";
import type { SummaryItem, Transition } from "../../remediate/transition.ts";
import type { Origin } from "../payload.ts";
import { incidentMessage, type SlackMessage, summaryMessage } from "./slack-format.ts";
import type { Headline } from "./slack-headline.ts";

export interface IncidentNews extends Headline {
  burst: readonly Transition[];
}

/** One message for a storm's start, or for what has happened in it since the last message. */
export function stormMessage(
  start: Transition | undefined,
  news: readonly IncidentNews[],
  origin: Origin,
): SlackMessage | undefined {
  const items = summarize(
    news.flatMap(({ title, subject: { resource, rule = "", dryRun } }) =>
      resource ? { outcome: `${title.toLowerCase()}${dryRun ? " (dry run)" : ""}`, rule, resource } : [],
    ),
  );
  const [first] = news;
  const dryRun = first ? news.every(({ subject }) => subject.dryRun) : Boolean(start?.dryRun);
  const modes = new Set(news.map(({ subject }) => subject.mode));
  const mode = modes.size === 1 ? first?.subject.mode : start?.mode;
  const reason = commonestReason(news);
  if (start) {
    const all = [...items, ...foundEarlier(start, news)];
    return summaryMessage("Storm: many Flink resources are stuck", { ...start, dryRun, mode, reason }, all, origin);
  }
  if (!first) return undefined;
  if (news.length === 1) return incidentMessage(first.title, first.subject, first.burst, origin);
  const { id, at, severity } = first.subject;
  const detail = "Since the last message:";
  const subject: Transition = { id, at, severity, dryRun, mode, reason, type: "storm-started", detail };
  return summaryMessage("News from the storm", subject, items, origin);
}

function commonestReason(news: readonly IncidentNews[]): string | undefined {
  const counts = new Map<string, number>();
  for (const { type, reason } of news.map(({ subject }) => subject)) {
    if (reason && type !== "resolved") counts.set(reason, (counts.get(reason) ?? 0) + 1);
  }
  return [...counts].sort(([, a], [, b]) => b - a)[0]?.[0];
}

/** The storm's first victims, which had messages of their own before it showed. */
function foundEarlier({ items = [] }: Transition, news: readonly IncidentNews[]): SummaryItem[] {
  const openings = news.flatMap(({ burst }) => burst.filter(({ type }) => type === "opened"));
  return items.flatMap((item) => {
    const listed = openings
      .filter(({ rule, resource }) => rule === item.rule && resource?.namespace === item.namespace)
      .map(({ resource }) => resource?.name);
    const [count, names] = [item.count - listed.length, item.names.filter((name) => !listed.includes(name))];
    return count > 0 && names.length > 0 ? { ...item, outcome: "found earlier", count, names } : [];
  });
}
