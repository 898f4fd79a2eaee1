import runbook from "../../../runbooks/session-job-stuck-terminating.md";
import { formatTime, MINUTE } from "../../base/duration.ts";
import { findHaMode, isHeldByHa } from "../../flink/high-availability.ts";
import { haStoreName } from "../../flink/names.ts";
import type { FlinkResource } from "../../flink/resource.ts";
import { awaitsOperatorCleanup, clusterOf, hasEnded } from "../../flink/state.ts";
import { isUnknown } from "../../flink/unknown.ts";
import type { Context, Diagnosis, Rule } from "../rule.ts";
import { removeOperatorFinalizer } from "../shared/common-steps.ts";
import { alert, approve, fix, unknown } from "../shared/diagnoses.ts";
import { knownEvents } from "../shared/history.ts";
import { may } from "../shared/permissions.ts";

export const sessionJobStuckTerminating: Rule = {
  id: "session-job-stuck-terminating",
  kinds: ["FlinkSessionJob"],
  after: 2 * MINUTE,
  severity: "warning",
  runbook,
  permissions: [may("patch", "FlinkSessionJob")],

  detect: (job, context) =>
    awaitsOperatorCleanup(job) ? { since: job.deletedAt, diagnose: () => diagnose(job, context) } : undefined,
};

/** The order of the checks is the safety argument: the first that applies decides. */
async function diagnose(job: FlinkResource, context: Context): Promise<Diagnosis> {
  const { jobId, clusterName } = job;
  const state = `Terminating since ${formatTime(job.deletedAt ?? 0)}`;
  const steps = [removeOperatorFinalizer(job)];
  const hold = (why: string): Diagnosis =>
    alert("The deletion is stuck, and without the finalizer the job would run on with no resource.", [state, why]);
  const free = (...proof: string[]): Diagnosis =>
    fix("The deletion is stuck on a job that no longer runs and cannot come back.", [state, ...proof], steps);
  const ask = (...doubts: string[]): Diagnosis =>
    approve("The deletion is stuck, and nothing proves that the job is gone for good.", [state, ...doubts], steps);

  if (!jobId) return free("The job has no id, so it was never submitted");
  const cluster = clusterOf(job, context.cache);
  const [isHeld, jobs] = await Promise.all([
    isHeldByHa(job, context.lookups),
    cluster && (isUnknown(cluster) ? cluster : context.lookups.jobs(cluster)),
  ]);
  const liveState = jobs && !isUnknown(jobs) ? jobs.get(jobId) : undefined;
  if (liveState && !hasEnded(liveState)) return hold(`Flink's REST API shows job ${jobId} as ${liveState}`);
  if (isHeld === true)
    return hold(`ConfigMap ${haStoreName(clusterName)} holds job ${jobId}, so a JobManager would recover it`);
  if (
    job.reconciliationState === "UPGRADING" &&
    !knownEvents(job, context).some(({ reason }) => reason === "Cleanup")
  ) {
    return ask("The operator was submitting the job and has not begun its cleanup, so a submission may be in flight");
  }
  if (isUnknown(isHeld)) return ask(unknown(isHeld));
  if (isUnknown(cluster)) return ask(unknown(cluster));

  const notInHa = `Kubernetes HA does not hold job ${jobId}`;
  if (!cluster || !jobs) return free(`FlinkDeployment ${clusterName} is gone`, notInHa);
  if (!isUnknown(jobs)) return free(`Flink's REST API shows job ${jobId} as ${liveState ?? "absent"}`, notInHa);
  const doubt = await doubtAboutUnreachable(cluster, context);
  return doubt
    ? ask(unknown(jobs), doubt)
    : free("No JobManager pod is running, and none could recover the job", notInHa);
}

async function doubtAboutUnreachable(cluster: FlinkResource, { lookups }: Context): Promise<string | undefined> {
  const [pods, ha] = await Promise.all([lookups.pods(cluster.namespace, cluster.name), findHaMode(cluster, lookups)]);
  if (isUnknown(pods)) return unknown(pods);
  const running = pods.find(({ component, mayRunFlink }) => component === "jobmanager" && mayRunFlink);
  if (running) return `JobManager pod ${running.name} is running`;
  if (isUnknown(ha)) return unknown(ha);
  return ha === "kubernetes" || ha === "none" ? undefined : `The cluster has ${ha} HA, whose data we cannot read`;
}
