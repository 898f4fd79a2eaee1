import { formatDuration, SECOND } from "../../base/duration.ts";
import { printable, truncate } from "../../base/text.ts";
import { titleOf } from "../../flink/names.ts";
import { STILL_OPEN } from "../../remediate/summary.ts";
import type { SummaryItem, Transition } from "../../remediate/transition.ts";
import { abridge } from "../abridge.ts";
import { nextCommand } from "../commands.ts";
import { labelled, type Origin, runbookFor } from "../payload.ts";
import { jsonRequest, type Notice, type Sink } from "./sink.ts";

interface SlackMessage {
  text: string;
  mrkdwn: false;
  unfurl_links: false;
  blocks: object[];
}

// Slack refuses a whole message when one block is too long.
const SECTION_LENGTH = 3000;
const HEADER_LENGTH = 150;
const MAX_ITEMS = 10;
const MAX_NAMES = 5;
const MAX_RUNBOOKS = 5;
const MAX_EVIDENCE = 9;
const MAX_ADVICE = 4;

/** Escapes what Slack would read as a mention or a link, and cuts afterwards without splitting an entity. */
function escaped(text: string, length: number): string {
  const entities = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return truncate(entities, length).replace(/&\w*…$/, "…");
}

/** As plain_text, a job's error cannot become bold, a link or an emoji. */
const plain = (lines: readonly string[], length: number) => ({
  type: "plain_text",
  text: escaped(lines.map(printable).join("\n"), length),
  emoji: false,
});

const markup = (text: string) => ({ type: "mrkdwn", text, verbatim: true });

function bullets(heading: string, lines: readonly string[], length: number): object[] {
  const text = plain([heading, ...lines.map((line) => `• ${abridge(line, length)}`)], SECTION_LENGTH);
  return lines.length > 0 ? [{ type: "section", text }] : [];
}

interface Content {
  title: string;
  lines: string[];
  evidence: readonly string[] | undefined;
  /** Whose runbooks to link. */
  rules: string[];
}

function runbookLinks(rules: readonly string[], origin: Origin): object[] {
  return rules.slice(0, MAX_RUNBOOKS).flatMap((rule) => {
    const url = runbookFor(origin, rule)?.replace(/[|\s]/g, encodeURIComponent);
    return url ? markup(`<${escaped(url, 1500)}|Runbook: ${escaped(rule, 100)}>`) : [];
  });
}

/** What to do comes before the evidence, which Slack may fold away. */
function compose({ title, lines, evidence = [], rules }: Content, subject: Transition, origin: Origin): SlackMessage {
  const { type, rule, mode, dryRun, severity, cause } = subject;
  const advice = type === "resolved" ? [] : (subject.advice ?? []);
  const heading = labelled(subject, `${title} (${origin.clusterName})`);
  const facts = [
    `Cluster: ${origin.clusterName}`,
    (mode || dryRun) && `Mode: ${dryRun ? "dry run" : mode}`,
    rule && `Rule: ${rule}`,
    cause && cause !== rule && `Cause: ${cause}`,
    rule && `Severity: ${severity}`,
  ];
  const command = escaped(printable(nextCommand(subject, origin)).replaceAll("`", "'"), 1000);
  return {
    text: escaped(printable(`${heading}. ${lines[0] ?? ""}`), 1000),
    mrkdwn: false,
    unfurl_links: false,
    blocks: [
      { type: "header", text: plain([heading], HEADER_LENGTH) },
      { type: "section", text: plain(lines, SECTION_LENGTH) },
      ...bullets("What to do:", advice.slice(0, MAX_ADVICE), 700),
      { type: "section", text: markup(`\`\`\`${command}\`\`\``) },
      ...bullets("Evidence:", evidence.slice(0, MAX_EVIDENCE), 300),
      {
        type: "context",
        elements: [...runbookLinks(rules, origin), plain([facts.filter(Boolean).join("  ·  ")], 500)],
      },
    ],
  };
}

function describeStep({ type, detail, repairMs }: Transition): string[] {
  if (["opened", "changed", "verified"].includes(type)) return [];
  const text = truncate(detail, 500);
  if (type === "acted") return [`Applied: ${text}`];
  return [repairMs === undefined ? text : `${text} It was fixed ${formatDuration(repairMs)} after detection.`];
}

function outlookOf({ type, verdict }: Transition): string[] {
  if (type === "acted") return ["Nothing to do now. The fix is being verified, and a message follows either way."];
  return verdict === "alert" ? ["There is no safe fix, so this needs a person."] : [];
}

function describeCause(label: string, { reason, causeText }: Transition, length: number): string[] {
  const summary = reason && abridge(reason, length);
  return [
    ...(summary ? [`${label}: ${summary}`] : []),
    ...(causeText && !summary?.includes(causeText) ? [`Error: ${abridge(causeText, length)}`] : []),
  ];
}

function incidentContent({ title, subject, transitions }: Notice): Content {
  const { type, resource, rule } = subject;
  return {
    title: resource ? `${title}: ${titleOf(resource)}` : title,
    lines: [
      ...describeCause(type === "resolved" ? "The cause was" : "Cause", subject, 700),
      ...new Set(transitions.flatMap(describeStep)),
      ...outlookOf(subject),
    ],
    evidence: subject.evidence ?? transitions.findLast(({ evidence }) => evidence)?.evidence,
    rules: rule ? [rule] : [],
  };
}

function describeItem({ outcome, rule, namespace, count, names }: SummaryItem): string {
  const shown = `${names.slice(0, MAX_NAMES).join(", ")}${names.length > MAX_NAMES ? " and others" : ""}`;
  const label = outcome.startsWith("would have") ? "[dry run] " : "";
  return `• ${count} × ${label}${outcome}: ${rule} in ${namespace} (${truncate(shown, 100)})`;
}

function summaryContent({ title, subject }: Notice): Content {
  const { type, detail, evidence, items = [] } = subject;
  const isOpen = ({ outcome }: SummaryItem): number => Number(outcome === STILL_OPEN);
  const sorted = items.toSorted((a, b) => isOpen(b) - isOpen(a) || b.count - a.count);
  const leftOut = sorted.slice(MAX_ITEMS).reduce((sum, { count }) => sum + count, 0);
  const lines = [
    detail,
    ...describeCause("Most common cause", subject, 400),
    ...sorted.slice(0, MAX_ITEMS).map(describeItem),
    ...(leftOut > 0 ? [`… and ${leftOut} more`] : []),
    ...(type === "digest" && items.length === 0 ? ["No incident is open, and nothing was fixed."] : []),
  ];
  return { title, lines, evidence, rules: [...new Set([subject, ...sorted].flatMap(({ rule }) => rule ?? []))] };
}

/** An incoming webhook, with Block Kit messages. */
export const slack: Sink = {
  feed: "groups",
  // Slack takes one message a second, and short bursts.
  pace: { gapMs: SECOND, burst: 10 },
  takes: () => true,
  request(notice, origin) {
    const { resource, items } = notice.subject;
    const content = resource && !items ? incidentContent(notice) : summaryContent(notice);
    return jsonRequest(compose(content, notice.subject, origin));
  },
};
