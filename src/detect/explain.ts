import { listSome } from "../base/text.ts";
import { redact } from "../flink/redact.ts";
import type { FlinkResource } from "../flink/resource.ts";
import { hasEnded, isWanted } from "../flink/state.ts";
import { isUnknown } from "../flink/unknown.ts";
import type { Context, Diagnosis, Explanation, Rule, Verdict } from "../rules/rule.ts";

const NEXT_STEP: Record<Verdict, string[]> = {
  fix: ["The plan is safe to apply as it stands."],
  approve: ["Check the evidence, and approve the plan if you agree with it."],
  alert: [],
};

/** A session cluster's jobs have no finding of their own while it is down. */
function describeSessionJobs(resource: FlinkResource | undefined, { cache }: Context): string[] {
  if (resource?.kind !== "FlinkDeployment" || resource.job || resource.jobManagerStatus === "READY") return [];
  const jobs = cache.sessionJobsOf(resource);
  if (isUnknown(jobs)) return [];
  const names = jobs.filter((job) => isWanted(job) && !hasEnded(job.jobState)).map(({ name }) => name);
  return names.length > 0 ? [`Session jobs that depend on it: ${listSome(names.sort(), 20)}`] : [];
}

/**
 * Gives every diagnosis a cause and advice, where its rule has named none, and redacts whatever a rule has quoted.
 * It makes no request, so it never delays a fix.
 */
export function explain(
  rule: Rule,
  diagnosis: Diagnosis,
  resource: FlinkResource | undefined,
  context: Context,
): Diagnosis & Explanation {
  const { reason, evidence, verdict, cause = rule.id, causeText, advice = [] } = diagnosis;
  const byDefault = [...NEXT_STEP[verdict], `The runbook says more: flink-remediator explain ${rule.id}`];
  return {
    ...diagnosis,
    reason: redact(reason),
    evidence: [...evidence.map(redact), ...describeSessionJobs(resource, context)],
    cause,
    ...(causeText && { causeText: redact(causeText) }),
    advice: advice.length > 0 ? advice : byDefault,
  };
}
