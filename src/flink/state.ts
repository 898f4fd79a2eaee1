import { SECOND } from "../base/duration.ts";
import type { Cache } from "./cache.ts";
import { newest, type OperatorEvent, stateReportedBy } from "./events.ts";
import { operatorFinalizer, taskManagerName } from "./names.ts";
import type { FlinkResource } from "./resource.ts";
import { isUnknown, type OrUnknown, Unknown } from "./unknown.ts";
import type { Workload } from "./workloads.ts";

/** The second wording is that of operators 1.8 and 1.9. */
export const JOB_NOT_FOUND = /Job Not Found|Missing Session Job/;

export const hasEnded = (state: string | undefined): boolean =>
  state === "FINISHED" || state === "FAILED" || state === "CANCELED";

export const isDeleting = (object: { deletedAt: number | undefined }): boolean => object.deletedAt !== undefined;

export const isSuspended = (resource: FlinkResource): boolean =>
  (resource.job ?? resource.blueGreen)?.suspended === true;

/** Its owner wants it to run. */
export const isWanted = (resource: FlinkResource): boolean => !isDeleting(resource) && !isSuspended(resource);

export const awaitsOperatorCleanup = (resource: FlinkResource): boolean =>
  isDeleting(resource) && resource.finalizers.includes(operatorFinalizer(resource.kind));

const RESTART_REASONS = ["RestartUnhealthyJob", "RestoreFailed"];

/** The operator also writes FINISHED when it stops a live job, for an upgrade or a suspend. */
const showsEnded = (resource: FlinkResource): boolean =>
  (resource.jobState === "FINISHED" || resource.jobState === "FAILED") &&
  isWanted(resource) &&
  resource.reconciliationState === "DEPLOYED" &&
  resource.reconciledSpec?.suspended !== true;

/** Without the cache, only the status can give a false FINISHED away. */
export const endedByItself = (resource: FlinkResource, cache?: Pick<Cache, "eventsOf">): boolean =>
  showsEnded(resource) && !falseFinish(resource, cache);

/**
 * Whenever the operator deletes a cluster it writes FINISHED, also to restart an unhealthy job. If the restart then
 * fails, a job that should run is left looking as if it had ended. Returns the Event that gives this away, if any.
 */
export function falseFinish(
  resource: FlinkResource,
  cache?: Pick<Cache, "eventsOf">,
): { event: OperatorEvent | undefined } | undefined {
  if (resource.kind !== "FlinkDeployment" || resource.jobState !== "FINISHED" || !resource.job) return undefined;
  if (!showsEnded(resource) || resource.jobManagerStatus === "READY") return undefined;
  // We put FINISHED back ourselves, over the failed recoveries of a job that had ended.
  if (resource.jobId && resource.finishedNote?.includes(resource.jobId)) return undefined;
  const known = cache?.eventsOf(resource) ?? [];
  const events = isUnknown(known) ? [] : known.filter(({ lastAt }) => lastAt + SECOND > resource.reconciledAt);
  const restart = newest(events.filter(({ reason }) => RESTART_REASONS.includes(reason)));
  const report = newest(events.filter((event) => stateReportedBy(event) !== undefined));
  if (report && stateReportedBy(report) === "FINISHED") return undefined;
  // Events expire, but the operator does not try to restore a job that finished.
  const hasFailed = resource.lifecycleState === "FAILED" || resource.error?.includes("HA metadata");
  return restart || hasFailed ? { event: restart } : undefined;
}

export function jobManagerOf({ namespace, clusterName }: FlinkResource, cache: Cache): OrUnknown<Workload | undefined> {
  return cache.deployment(namespace, clusterName);
}

export function taskManagerOf(
  { namespace, clusterName }: FlinkResource,
  cache: Cache,
): OrUnknown<Workload | undefined> {
  const deployment = cache.deployment(namespace, taskManagerName(clusterName));
  // A cluster that is itself named like a TaskManager Deployment is someone else.
  return isUnknown(deployment) || deployment?.cluster === clusterName ? deployment : undefined;
}

/** The cluster's Deployments that are known to exist. */
export function deploymentsOf(resource: FlinkResource, cache: Cache): Workload[] {
  return [jobManagerOf(resource, cache), taskManagerOf(resource, cache)].filter(
    (deployment): deployment is Workload => !isUnknown(deployment) && deployment?.cluster === resource.clusterName,
  );
}

export function clusterOf(resource: FlinkResource, cache: Cache): OrUnknown<FlinkResource | undefined> {
  if (resource.kind === "FlinkDeployment") return resource;
  const cluster = cache.related({
    kind: "FlinkDeployment",
    namespace: resource.namespace,
    name: resource.clusterName,
  });
  if (isUnknown(cluster) || !cluster?.malformed) return cluster;
  return new Unknown(`FlinkDeployment ${cluster.name} cannot be read: ${cluster.malformed}`);
}

export function isHealthy(resource: FlinkResource, cache: Cache): boolean {
  if (isDeleting(resource) || resource.malformed) return false;
  if (resource.kind === "FlinkStateSnapshot" || isSuspended(resource)) return resource.hasStatus;
  if (resource.error) return false;
  if (resource.blueGreen) {
    const children = cache.childrenOf(resource);
    return !isUnknown(children) && children.some((child) => isWanted(child) && isHealthy(child, cache));
  }
  if (resource.job && resource.jobState === "FINISHED") return !falseFinish(resource, cache);
  if (resource.job && resource.jobState !== "RUNNING") return false;
  // The status goes on saying READY for half a minute after the Deployment has gone.
  const hasJobManager = resource.jobManagerStatus === "READY" && jobManagerOf(resource, cache) !== undefined;
  return resource.kind === "FlinkSessionJob" || hasJobManager;
}
