import runbook from "../../../runbooks/jobmanager-unresponsive.md";
import { formatTime, MINUTE } from "../../base/duration.ts";
import { findHaMode } from "../../flink/high-availability.ts";
import { refOf } from "../../flink/names.ts";
import type { FlinkResource } from "../../flink/resource.ts";
import { isDeleting, isWanted } from "../../flink/state.ts";
import { isUnknown } from "../../flink/unknown.ts";
import type { Context, Diagnosis, Rule } from "../rule.ts";
import { approve, unknown } from "../shared/diagnoses.ts";
import { may } from "../shared/permissions.ts";

export const jobManagerUnresponsive: Rule = {
  id: "jobmanager-unresponsive",
  kinds: ["FlinkDeployment"],
  after: 5 * MINUTE,
  severity: "warning",
  runbook,
  permissions: [may("delete", "Pod")],

  detect(resource, context) {
    if (resource.jobManagerStatus !== "DEPLOYED_NOT_READY" || resource.error || !isWanted(resource)) return undefined;
    // Every start passes through this state; only the pod's own timestamp can show that it has lasted.
    return { since: resource.createdAt, diagnose: () => diagnose(resource, context) };
  },
};

async function diagnose(resource: FlinkResource, { lookups }: Context): Promise<Diagnosis | undefined> {
  const pods = await lookups.pods(resource.namespace, resource.name);
  if (isUnknown(pods)) return undefined;
  const ready = pods.filter(
    (pod) => pod.component === "jobmanager" && pod.readySince !== undefined && !isDeleting(pod),
  );
  if (ready.length === 0) return undefined;
  const [jobs, ha] = await Promise.all([lookups.jobs(resource), findHaMode(resource, lookups)]);
  if (!isUnknown(jobs)) return undefined;
  const diagnosis = approve(
    "The JobManager's pod is Ready, but it does not answer the operator.",
    [
      ...ready.map(({ name, readySince = 0 }) => `Pod ${name} has been Ready since ${formatTime(readySince)}`),
      unknown(jobs),
      isUnknown(ha) || ha === "none"
        ? "No high availability is known, so the jobs' state would be lost with the pod"
        : `With ${ha} HA, a new JobManager resumes from the last checkpoint`,
    ],
    ready.map((pod) => ({ action: "delete", description: `Delete Pod ${pod.name}`, target: refOf(pod) })),
  );
  return { ...diagnosis, since: Math.max(...ready.map(({ readySince = 0 }) => readySince)) };
}
