import runbook from "../../../runbooks/session-job-lost.md";
import { MINUTE } from "../../base/duration.ts";
import { findHaMode, isHeldByHa } from "../../flink/high-availability.ts";
import type { FlinkResource } from "../../flink/resource.ts";
import { clusterOf, hasEnded, isWanted } from "../../flink/state.ts";
import { isUnknown } from "../../flink/unknown.ts";
import type { Context, Diagnosis, Rule } from "../rule.ts";
import { alert, approve, unknown } from "../shared/diagnoses.ts";
import { findEnding, lastReport } from "../shared/ending.ts";
import { jobNotFound, observationOf } from "../shared/history.ts";
import { hasInheritedStatus } from "../shared/inheritance.ts";
import { may } from "../shared/permissions.ts";
import { doubtAboutHa, offerRestore, refuseUndoUntilRestored } from "./restore.ts";

const REASON = "The session cluster no longer knows this stateful job, and the operator will not submit it again.";

export const sessionJobLost: Rule = {
  id: "session-job-lost",
  kinds: ["FlinkSessionJob"],
  after: 5 * MINUTE,
  severity: "critical",
  runbook,
  permissions: [may("patch", "FlinkSessionJob")],
  undo: refuseUndoUntilRestored,

  detect(job, context) {
    const notFound = isWanted(job) && job.job?.stateless === false ? jobNotFound(job, context) : undefined;
    if (!notFound || hasInheritedStatus(job, context)) return undefined;
    if (findEnding(job, context)?.state === "FINISHED") return undefined;
    const cluster = clusterOf(job, context.cache);
    if (isUnknown(cluster)) return { since: notFound.since, diagnose: () => alert(REASON, [unknown(cluster)]) };
    if (cluster?.jobManagerStatus !== "READY") return undefined;
    return { since: notFound.since, diagnose: () => diagnose(job, cluster, context) };
  },
};

async function diagnose(job: FlinkResource, cluster: FlinkResource, context: Context): Promise<Diagnosis | undefined> {
  const { lookups } = context;
  const [isHeld, jobs, ha] = await Promise.all([
    isHeldByHa(job, lookups),
    lookups.jobs(cluster),
    findHaMode(cluster, lookups),
  ]);
  if (isHeld === true || (!isUnknown(jobs) && jobs.has(job.jobId ?? ""))) return undefined;
  const state = `The operator reports Job Not Found for ${job.jobId}, and cluster ${cluster.name} is READY`;
  if (isUnknown(isHeld)) return alert(REASON, [state, unknown(isHeld)]);

  const restore = offerRestore(job, context);
  const evidence = [
    state,
    isUnknown(jobs) ? unknown(jobs) : "Flink's REST API does not know the job",
    doubtAboutHa(ha) ?? "Kubernetes HA does not hold the job",
  ];
  // An Event may show an end that our own watch missed.
  const last = lastReport(job, context);
  if (last && hasEnded(last.state)) {
    return alert(REASON, [...evidence, `The job had ended: ${last.evidence}`, ...restore.evidence.slice(0, 1)]);
  }
  if (observationOf(job, context)?.state !== "RUNNING") {
    return alert(REASON, [
      ...evidence,
      "We did not see it RUNNING just before, so it may simply have ended",
      ...restore.evidence.slice(0, 1),
    ]);
  }
  evidence.push("RUNNING was the last state that we saw", ...restore.evidence);
  const diagnosis = restore.steps.length > 0 ? approve(REASON, evidence, restore.steps) : alert(REASON, evidence);
  return { ...diagnosis, restoreTemplate: restore.template };
}
