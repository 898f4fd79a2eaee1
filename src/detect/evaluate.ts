import { afterOf, isOff, severityFor, tuningOf } from "../config/policy.ts";
import type { Config } from "../config/schema.ts";
import { type ResourceName, refOf } from "../flink/names.ts";
import { formatVersion, isBefore, parseVersion } from "../flink/operator-version.ts";
import type { FlinkResource } from "../flink/resource.ts";
import { RULES } from "../rules/index.ts";
import type { Context, Finding, Rule } from "../rules/rule.ts";
import { explain } from "./explain.ts";
import { guardSpecChanges } from "./spec-guards.ts";

/** When each rule first saw its symptom on one resource, for states that carry no timestamp. */
export type FirstSeen = ReadonlyMap<string, number>;

export interface Evaluation {
  finding?: Finding;
  /** A symptom that has not lasted long enough. It keeps less specific rules quiet meanwhile. */
  waiting?: { rule: Rule; until: number };
  /** Nothing shows how long the finding's state has lasted. */
  isUntimed?: boolean;
  /** Evidence was read that no watch covers, so only looking again shows a change in it. */
  readUnwatched: boolean;
  firstSeen: FirstSeen;
}

/** Without `seenBefore` there is no memory, and a state without a timestamp is reported at once. */
export async function evaluate(
  resource: FlinkResource,
  context: Context,
  config: Config,
  seenBefore?: FirstSeen,
): Promise<Evaluation> {
  const firstSeen = new Map<string, number>();
  let readUnwatched = false;
  for (const rule of resource.malformed ? [] : RULES) {
    const symptom =
      rule.kinds.includes(resource.kind) &&
      !isOff(config, rule) &&
      rule.detect(resource, context, tuningOf(config, rule));
    if (!symptom) continue;
    const seenAt = seenBefore ? (seenBefore.get(rule.id) ?? context.now) : 0;
    const after = afterOf(config, rule);
    // With no delay to honour, a clock that runs behind the API server's must not cause one.
    const dueFrom = (since: number | undefined): number =>
      after > 0 ? Math.max(since ?? seenAt, symptom.notBefore ?? 0) + after : 0;
    const waitUntil = (until: number): Evaluation => ({ waiting: { rule, until }, readUnwatched, firstSeen });

    firstSeen.set(rule.id, seenAt);
    if (!rule.diagnosesFirst && context.now < dueFrom(symptom.since)) return waitUntil(dueFrom(symptom.since));
    const diagnosis = await symptom.diagnose();
    readUnwatched = true;
    if (!diagnosis) {
      if (rule.diagnosesFirst) firstSeen.delete(rule.id);
      continue;
    }
    const since = diagnosis.since ?? symptom.since;
    if (context.now < dueFrom(since)) return waitUntil(dueFrom(since));
    const finding: Finding = {
      purpose: "attempt",
      ...(await explain(rule, diagnosis, resource, context)),
      severity: severityFor(config, rule, diagnosis),
      rule,
      resource: refOf(resource),
    };
    const guarded = guardSpecChanges(withCure(finding, context), resource, context);
    return { finding: guarded, isUntimed: since === undefined, readUnwatched, firstSeen };
  }
  return { readUnwatched, firstSeen };
}

export async function findCleanup(
  name: ResourceName,
  resource: FlinkResource | undefined,
  context: Context,
): Promise<Finding | undefined> {
  for (const rule of resource?.malformed ? [] : RULES) {
    const found = rule.kinds.includes(name.kind) ? await rule.cleanup?.(name, resource, context) : undefined;
    if (!found) continue;
    const finding: Finding = {
      ...(await explain(rule, found, resource, context)),
      severity: rule.severity,
      rule,
      purpose: "cleanup",
      resource: refOf({ ...name, uid: found.uid }),
    };
    return resource ? guardSpecChanges(finding, resource, context) : finding;
  }
  return undefined;
}

function withCure(finding: Finding, { operatorVersion }: Context): Finding {
  const cure = parseVersion(finding.rule.curedIn ?? "");
  if (!cure || finding.verdict === "alert" || (operatorVersion && !isBefore(operatorVersion, cure))) return finding;
  return {
    ...finding,
    evidence: [...finding.evidence, `Operator ${formatVersion(cure)} and later do not have this fault`],
  };
}
