import { SECOND } from "../base/duration.ts";
import { shellCommand } from "../base/text.ts";
import type { ResourceName } from "../flink/names.ts";
import { withCommand } from "../plan/kubectl.ts";
import type { Transition } from "../remediate/transition.ts";

/** Who is speaking. */
export interface Origin {
  clusterName: string;
  /** With `{rule}` in it. */
  runbookUrl: string | undefined;
  stateNamespace?: string;
  /** Tenants may approve their own plans. */
  tenantApproval?: boolean;
}

export const commandFor = (verb: string, { kind, namespace, name }: ResourceName): string =>
  shellCommand("flink-remediator", verb, `${kind.toLowerCase()}/${name}`, "-n", namespace);

export const labelled = ({ dryRun }: Pick<Transition, "dryRun">, text: string): string =>
  dryRun ? `[dry run] ${text}` : text;

export const runbookFor = ({ runbookUrl }: Origin, rule: string | undefined): string | undefined =>
  rule && runbookUrl?.replaceAll("{rule}", encodeURIComponent(rule));

/** What a person would most likely run next. */
export function nextCommand({ type, resource, rule, verdict, gate }: Transition): string {
  if (resource && type === "approval-needed") return commandFor("approve", resource);
  if (resource && (type === "would-fix" || gate === "undo")) return commandFor("fix", resource);
  if (type === "breaker-latched" || type === "paused") return "flink-remediator resume";
  if (rule && (verdict === "alert" || type === "gave-up" || type === "verification-failed"))
    return shellCommand("flink-remediator", "explain", rule);
  return "flink-remediator status";
}

/** The public form of a transition, in the audit log and in webhooks alike. */
export function payloadOf(transition: Transition, origin: Origin): Record<string, unknown> {
  const {
    id,
    type,
    incident,
    resource,
    rule,
    severity,
    verdict,
    mode,
    dryRun,
    reason,
    evidence,
    purpose,
    gate,
    by,
    items,
    repairMs,
  } = transition;
  return {
    id,
    transition: type,
    cluster: origin.clusterName,
    incident,
    ...resource,
    rule,
    severity,
    verdict,
    mode,
    dryRun,
    reason,
    detail: labelled(transition, transition.detail),
    gate,
    by,
    purpose,
    evidence,
    steps: transition.steps?.map(withCommand),
    repairSeconds: repairMs === undefined ? undefined : repairMs / SECOND,
    items,
    runbook: runbookFor(origin, rule),
    command: nextCommand(transition),
  };
}
