import runbook from "../../../runbooks/stuck-unexplained.md";
import { formatTime, MINUTE } from "../../base/duration.ts";
import { newest, type OperatorEvent } from "../../flink/events.ts";
import { FLINK_KINDS } from "../../flink/names.ts";
import type { FlinkResource } from "../../flink/resource.ts";
import { rootCause } from "../../flink/root-cause.ts";
import { isDeleting, isSuspended, jobManagerOf } from "../../flink/state.ts";
import { isUnknown } from "../../flink/unknown.ts";
import { IMAGE_PULL, type PodTrouble } from "../../flink/workloads.ts";
import type { Context, Diagnosis, Rule } from "../rule.ts";
import { alert, unknown } from "../shared/diagnoses.ts";
import { describeEvent, isRecent, knownEvents, onsetOf } from "../shared/history.ts";

const FAILING_STATES = ["FAILED", "FAILING", "RESTARTING"];

export const stuckUnexplained: Rule = {
  id: "stuck-unexplained",
  kinds: FLINK_KINDS,
  after: 15 * MINUTE,
  severity: "warning",
  runbook,
  permissions: [],

  detect(resource, context) {
    if (isDeleting(resource)) return { since: resource.deletedAt, diagnose: () => diagnose(resource, context) };
    if (!isFailing(resource) && !isStarting(resource)) return undefined;
    const onsets = warningsOf(resource, context).flatMap((event) => onsetOf(event, resource, context) ?? []);
    const jobManager = jobManagerOf(resource, context.cache);
    const deployedAt = Math.max(resource.reconciledAt, (!isUnknown(jobManager) && jobManager?.createdAt) || 0);
    return {
      since: isJobFailing(resource)
        ? resource.jobUpdatedAt
        : onsets.length > 0 && isFailing(resource)
          ? Math.min(...onsets)
          : undefined,
      // An upgrade that keeps failing renews these timestamps on every try.
      notBefore: resource.error && resource.reconciliationState !== "DEPLOYED" ? resource.createdAt : deployedAt,
      diagnose: () => diagnose(resource, context),
    };
  },
};

const isJobFailing = ({ job, jobState }: FlinkResource): boolean =>
  job !== undefined && FAILING_STATES.includes(jobState ?? "");

function isFailing(resource: FlinkResource): boolean {
  const { kind, job, jobState, jobManagerStatus, error } = resource;
  if (kind === "FlinkStateSnapshot" || isSuspended(resource)) return false;
  if (error || isJobFailing(resource) || jobManagerStatus === "ERROR") return true;
  return (
    jobManagerStatus === "MISSING" &&
    resource.wasDeployed &&
    !(job && (jobState === "FINISHED" || jobState === "CANCELED"))
  );
}

/** The operator says nothing of a JobManager that cannot be scheduled, so its pods have to. */
const isStarting = (resource: FlinkResource): boolean =>
  resource.jobManagerStatus === "DEPLOYING" && !isSuspended(resource);

const warningsOf = (resource: FlinkResource, context: Context): OperatorEvent[] =>
  knownEvents(resource, context).filter((event) => event.warning && isRecent(event, context));

async function diagnose(resource: FlinkResource, context: Context): Promise<Diagnosis | undefined> {
  const pods = resource.kind === "FlinkDeployment" ? await context.lookups.pods(resource.namespace, resource.name) : [];
  const troubles: PodTrouble[] = isUnknown(pods)
    ? []
    : pods.flatMap(({ name, troubles }) => troubles.map(({ type, text }) => ({ type, text: `Pod ${name}: ${text}` })));
  const warning = newest(warningsOf(resource, context));
  const cause = resource.error
    ? rootCause(resource.error)
    : (troubles[0]?.text ?? (warning && rootCause(warning.message)));
  const evidence = [
    describeState(resource),
    resource.error && `The operator's root cause: ${cause}`,
    warning && describeEvent(warning),
    ...troubles.slice(0, 5).map(({ text }) => text),
    isUnknown(pods) && unknown(pods),
  ];
  const because = cause ? `: ${cause.replace(/\.$/, "")}.` : ".";
  if (isDeleting(resource)) return alert(`The resource does not finish deleting${because}`, evidence);
  if (!isFailing(resource) && troubles.length === 0) return undefined;
  return isOnlyAnImagePull(resource, troubles) ? undefined : alert(`The resource keeps failing${because}`, evidence);
}

/** That is a mistake in the spec, which the operator takes a correction for at once. Nothing is stuck. */
function isOnlyAnImagePull({ error }: FlinkResource, troubles: PodTrouble[]): boolean {
  if (troubles.some(({ type }) => type !== "image-pull")) return false;
  return error ? IMAGE_PULL.test(error) || /pull(ing)? (and unpack )?image/i.test(error) : troubles.length > 0;
}

function describeState({
  deletedAt,
  finalizers,
  jobState,
  jobManagerStatus,
  reconciliationState,
}: FlinkResource): string {
  if (deletedAt !== undefined)
    return `Terminating since ${formatTime(deletedAt)}, held by ${finalizers.join(", ") || "no finalizer"}`;
  const states = { job: jobState, JobManager: jobManagerStatus, reconciliation: reconciliationState };
  return `Status: ${Object.entries(states)
    .flatMap(([name, state]) => (state ? `${name} ${state}` : []))
    .join(", ")}`;
}
