import { messageOf } from "../base/errors.ts";
import { truncate } from "../base/text.ts";
import { isOff, severityFor, tuningOf } from "../config/policy.ts";
import type { Config } from "../config/schema.ts";
import { type ResourceName, refOf } from "../flink/names.ts";
import { formatVersion, isBefore, parseVersion } from "../flink/operator-version.ts";
import type { FlinkResource } from "../flink/resource.ts";
import { RULES } from "../rules/index.ts";
import type { Context, Finding, Rule } from "../rules/rule.ts";
import { explain } from "./explain.ts";
import { checkIgnore, type IgnoreBlock } from "./ignore.ts";
import { guardSpecChanges } from "./spec-guards.ts";

/** When each rule first saw its symptom on one resource, for states that carry no timestamp. */
export type FirstSeen = ReadonlyMap<string, number>;

export interface Evaluation {
  /** From the most specific rule that matches. One that is ignored counts only if no other matches. */
  finding?: Finding;
  optOut?: IgnoreBlock | undefined;
  /** The first symptom to become due, among those that have not lasted long enough. */
  waiting?: { rule: Rule; until: number };
  /** Nothing shows how long the finding's state has lasted. */
  isUntimed?: boolean;
  /** Evidence was read that no watch covers, so only looking again shows a change in it. */
  readUnwatched: boolean;
  firstSeen: FirstSeen;
  /** The rules that matched, wait or threw. Their faults are not known to be over. */
  unsettled: readonly string[];
  /** What each rule that threw had to say. */
  failures: readonly string[];
}

export const NO_EVALUATION: Evaluation = { readUnwatched: false, firstSeen: new Map(), unsettled: [], failures: [] };

const MAX_SENTENCE = 2000;
const MAX_EVIDENCE = 30;

interface Progress extends Evaluation {
  firstSeen: Map<string, number>;
  unsettled: string[];
  failures: string[];
}

/**
 * Runs the rules on one resource. A rule that waits, throws or is ignored hides none after it. Without `seenBefore`
 * there is no memory, and a state without a timestamp is reported at once.
 */
export async function evaluate(
  resource: FlinkResource,
  context: Context,
  config: Config,
  seenBefore?: FirstSeen,
  rules = RULES,
): Promise<Evaluation> {
  const progress: Progress = { readUnwatched: false, firstSeen: new Map(), unsettled: [], failures: [] };
  const isIgnored = async (rule: Rule, other: Finding): Promise<boolean | undefined> =>
    (await checkIgnore({ ...other, rule }, resource, context.lookups))?.isIgnored;

  for (const rule of resource.malformed ? [] : rules) {
    if (!rule.kinds.includes(resource.kind) || isOff(config, rule)) continue;
    try {
      const tuning = tuningOf(config, rule);
      const symptom = rule.detect(resource, context, tuning);
      if (!symptom || (progress.finding && (await isIgnored(rule, progress.finding)))) continue;
      const seenAt = seenBefore ? (seenBefore.get(rule.id) ?? context.now) : 0;
      const mustWait = (since: number | undefined): boolean => {
        // With no delay to honour, a clock that runs behind the API server's must not cause one.
        const until = tuning.after > 0 ? Math.max(since ?? seenAt, symptom.notBefore ?? 0) + tuning.after : 0;
        if (context.now >= until) return false;
        if (!progress.waiting || until < progress.waiting.until) progress.waiting = { rule, until };
        progress.unsettled.push(rule.id);
        return true;
      };

      progress.firstSeen.set(rule.id, seenAt);
      if (!rule.diagnosesFirst && mustWait(symptom.since)) continue;
      progress.readUnwatched = true;
      const diagnosis = await symptom.diagnose();
      if (!diagnosis && rule.diagnosesFirst) progress.firstSeen.delete(rule.id);
      const since = diagnosis?.since ?? symptom.since;
      if (!diagnosis || mustWait(since)) continue;

      const found: Finding = {
        purpose: "attempt",
        ...(await explain(rule, diagnosis, resource, context)),
        since: since ?? (seenAt || undefined),
        severity: severityFor(config, rule, diagnosis),
        rule,
        resource: refOf(resource),
      };
      const finding = bounded(afterFailures(guardSpecChanges(withCure(found, context), resource, context), progress));
      progress.unsettled.push(rule.id);
      progress.optOut = await checkIgnore(finding, resource, context.lookups);
      [progress.finding, progress.isUntimed] = [finding, since === undefined];
      if (!progress.optOut?.isIgnored) break;
    } catch (error) {
      progress.unsettled.push(rule.id);
      progress.failures.push(`rule ${rule.id} failed: ${truncate(messageOf(error), 200)}`);
    }
  }
  return progress;
}

export async function findCleanup(
  name: ResourceName,
  resource: FlinkResource | undefined,
  context: Context,
): Promise<Finding | undefined> {
  for (const rule of resource?.malformed ? [] : RULES) {
    const found = rule.cleanup && rule.kinds.includes(name.kind) && (await rule.cleanup(name, resource, context));
    if (!found) continue;
    const finding: Finding = {
      ...(await explain(rule, found, resource, context)),
      severity: rule.severity,
      rule,
      purpose: "cleanup",
      resource: refOf({ ...name, uid: found.uid }),
    };
    return bounded(resource ? guardSpecChanges(finding, resource, context) : finding);
  }
  return undefined;
}

/** The more specific rule that threw might have known better. */
function afterFailures(finding: Finding, { failures }: Evaluation): Finding {
  if (failures.length === 0) return finding;
  const evidence = [...finding.evidence, ...failures.map((failure) => `Unknown: ${failure}`)];
  return { ...finding, evidence, verdict: finding.verdict === "fix" ? "approve" : finding.verdict };
}

function bounded(finding: Finding): Finding {
  const evidence = finding.evidence.slice(0, MAX_EVIDENCE).map((line) => truncate(line, MAX_SENTENCE));
  return { ...finding, reason: truncate(finding.reason, MAX_SENTENCE), evidence };
}

function withCure(finding: Finding, { operatorVersion }: Context): Finding {
  const cure = parseVersion(finding.rule.curedIn ?? "");
  if (!cure || finding.verdict === "alert" || (operatorVersion && !isBefore(operatorVersion, cure))) return finding;
  return {
    ...finding,
    evidence: [...finding.evidence, `Operator ${formatVersion(cure)} and later do not have this fault`],
  };
}
