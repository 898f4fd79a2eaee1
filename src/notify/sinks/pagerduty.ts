import { createHash } from "node:crypto";
import { truncate } from "../../base/text.ts";
import type { Transition, TransitionType } from "../../remediate/transition.ts";
import { nextCommand } from "../commands.ts";
import { isoTime, type Origin, runbookFor } from "../payload.ts";
import { isEnd, OWN_ALERTS, summaryOf } from "./paging.ts";
import { jsonRequest, type Sink } from "./sink.ts";

const MAX_SUMMARY_BYTES = 1024;
const MAX_FIELD_LENGTH = 255;

const ASKS_MORE_OF_A_PERSON: readonly TransitionType[] = ["approval-needed", "verification-failed", "gave-up"];

function takes({ type, incident, escalated }: Transition, hasHeard: boolean): boolean {
  if (!incident) return type in OWN_ALERTS;
  if (type === "opened" || type === "changed") return !hasHeard || escalated === true;
  return type === "resolved" || ASKS_MORE_OF_A_PERSON.includes(type);
}

function dedupKeyOf({ type, incident }: Transition, { clusterName, stateNamespace }: Origin): string {
  const install = createHash("sha256").update(`${clusterName}/${stateNamespace}`).digest("hex").slice(0, 16);
  return `flink-remediator/${incident ?? `${install}/${OWN_ALERTS[type]?.name}`}`;
}

function fittingSummary(transition: Transition): string {
  const summary = summaryOf(transition, MAX_SUMMARY_BYTES);
  // A UTF-16 unit takes at most three bytes.
  return Buffer.byteLength(summary) <= MAX_SUMMARY_BYTES
    ? summary
    : truncate(summary, Math.floor(MAX_SUMMARY_BYTES / 3));
}

function triggerOf(transition: Transition, origin: Origin): object {
  const { type, at, resource, severity, rule, phase, cause, causeText, advice, detail, evidence } = transition;
  const bounded = (lines: string[] | undefined) => lines?.slice(0, 20).map((line) => truncate(line, 1000));
  const runbook = runbookFor(origin, rule);
  return {
    client: "flink-remediator",
    links: runbook ? [{ href: runbook, text: `Runbook: ${rule}` }] : [],
    payload: {
      summary: fittingSummary(transition),
      source: truncate(origin.clusterName, MAX_FIELD_LENGTH),
      severity: OWN_ALERTS[type]?.severity ?? severity,
      timestamp: isoTime(at),
      component: resource?.name,
      group: resource?.namespace,
      class: cause,
      custom_details: {
        ...{ kind: resource?.kind, rule, phase, cause, causeText: causeText && truncate(causeText, 2000) },
        detail: truncate(detail, 2000),
        advice: bounded(advice),
        evidence: bounded(evidence),
        command: nextCommand(transition, origin),
      },
    },
  };
}

/** The Events API v2. */
export const pagerDuty: Sink = {
  feed: "pages",
  // An integration key takes 120 events a minute.
  pace: { gapMs: 550, burst: 10 },
  takes,
  request: ({ subject }, origin, { routingKey }) =>
    jsonRequest({
      routing_key: routingKey,
      dedup_key: dedupKeyOf(subject, origin),
      ...(isEnd(subject) ? { event_action: "resolve" } : { event_action: "trigger", ...triggerOf(subject, origin) }),
    }),
};
