import runbook from "../../../runbooks/suspended-job-running.md";
import { MINUTE } from "../../base/duration.ts";
import { clusterOf, hasEnded, isDeleting, isSuspended, jobManagerOf } from "../../flink/state.ts";
import { isUnknown } from "../../flink/unknown.ts";
import type { Diagnosis, Rule } from "../rule.ts";
import { alert } from "../shared/diagnoses.ts";

export const suspendedJobRunning: Rule = {
  id: "suspended-job-running",
  kinds: ["FlinkDeployment", "FlinkSessionJob"],
  after: 5 * MINUTE,
  severity: "critical",
  runbook,
  permissions: [],
  diagnosesFirst: true,

  detect(resource, { cache, lookups }) {
    // Until the operator has carried the suspend out, a live job is no surprise.
    const isCarriedOut = resource.reconciledSpec?.suspended ?? resource.generation === resource.observedGeneration;
    if (!isSuspended(resource) || isDeleting(resource) || !isCarriedOut) return undefined;
    const cluster = clusterOf(resource, cache);
    if (!cluster || isUnknown(cluster) || jobManagerOf(resource, cache) === undefined) return undefined;
    const diagnose = async (): Promise<Diagnosis | undefined> => {
      const jobs = await lookups.jobs(cluster);
      if (isUnknown(jobs)) return undefined;
      const live = [...jobs].filter(
        ([id, state]) => !hasEnded(state) && (cluster === resource || id === resource.jobId),
      );
      if (live.length === 0) return undefined;
      return alert(
        "The job is suspended, yet it is running, so it may be duplicating its output.",
        live.map(([id, state]) => `Flink's REST API shows job ${id} as ${state}`),
      );
    };
    return { since: undefined, notBefore: resource.reconciledAt, diagnose };
  },
};
