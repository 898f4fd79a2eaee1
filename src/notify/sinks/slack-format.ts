import { formatDuration } from "../../base/duration.ts";
import { printable, truncate } from "../../base/text.ts";
import { titleOf } from "../../flink/names.ts";
import type { SummaryItem, Transition } from "../../remediate/transition.ts";
import { nextCommand } from "../commands.ts";
import { labelled, type Origin, runbookFor } from "../payload.ts";

export interface SlackMessage {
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
const MAX_EVIDENCE = 6;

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

interface Content {
  title: string;
  lines: string[];
  evidence?: string[];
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
  const { rule, mode, dryRun, severity } = subject;
  const heading = labelled(subject, `${title} (${origin.clusterName})`);
  const facts = [
    `Cluster: ${origin.clusterName}`,
    (mode || dryRun) && `Mode: ${dryRun ? "dry run" : mode}`,
    rule && `Rule: ${rule}`,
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
      { type: "section", text: markup(`\`\`\`${command}\`\`\``) },
      ...(evidence.length > 0 ? [{ type: "section", text: plain(["Evidence:", ...evidence], SECTION_LENGTH) }] : []),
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

/** One message for what happened to one incident within a few seconds. `subject` is the most telling part. */
export function incidentMessage(
  title: string,
  subject: Transition,
  all: readonly Transition[],
  origin: Origin,
): SlackMessage {
  const { type, resource, reason, rule } = subject;
  const cause = reason ? [`${type === "resolved" ? "The cause was" : "Cause"}: ${truncate(reason, 700)}`] : [];
  const evidence = subject.evidence ?? all.findLast((transition) => transition.evidence)?.evidence ?? [];
  const content = {
    title: resource ? `${title}: ${titleOf(resource)}` : title,
    lines: [...cause, ...new Set(all.flatMap(describeStep)), ...outlookOf(subject)],
    evidence: evidence.slice(0, MAX_EVIDENCE).map((line) => `• ${truncate(line, 300)}`),
    rules: rule ? [rule] : [],
  };
  return compose(content, subject, origin);
}

function describeItem({ outcome, rule, namespace, count, names }: SummaryItem): string {
  const shown = `${names.slice(0, MAX_NAMES).join(", ")}${names.length > MAX_NAMES ? " and others" : ""}`;
  const label = outcome.startsWith("would have") ? " (dry run)" : "";
  return `• ${count} × ${outcome}${label}: ${rule} in ${namespace} (${truncate(shown, 100)})`;
}

export function summaryMessage(
  title: string,
  subject: Transition,
  items: readonly SummaryItem[],
  origin: Origin,
): SlackMessage {
  const largest = items.toSorted((a, b) => b.count - a.count);
  const leftOut = largest.slice(MAX_ITEMS).reduce((sum, { count }) => sum + count, 0);
  const lines = [
    subject.detail,
    ...(subject.reason ? [`Most common cause: ${truncate(subject.reason, 400)}`] : []),
    ...largest.slice(0, MAX_ITEMS).map(describeItem),
    ...(leftOut > 0 ? [`… and ${leftOut} more`] : []),
    ...(subject.type === "digest" && items.length === 0 ? ["Nothing was fixed."] : []),
  ];
  const rules = [...new Set([subject, ...largest].flatMap(({ rule }) => rule ?? []))];
  return compose({ title, lines, rules }, subject, origin);
}
