import type { Cache } from "./cache.ts";
import { operatorFinalizer, taskManagerName } from "./names.ts";
import type { FlinkResource } from "./resource.ts";
import { isUnknown, type OrUnknown, Unknown } from "./unknown.ts";
import type { Workload } from "./workloads.ts";

/** The second wording is that of operators 1.8 and 1.9. */
export const JOB_NOT_FOUND = /Job Not Found|Missing Session Job/;

export const hasEnded = (state: string | undefined): boolean =>
  state === "FINISHED" || state === "FAILED" || state === "CANCELED";

export const isDeleting = (object: { deletedAt: number | undefined }): boolean => object.deletedAt !== undefined;

export const isSuspended = (resource: FlinkResource): boolean => resource.job?.suspended === true;

/** Its owner wants it to run. */
export const isWanted = (resource: FlinkResource): boolean => !isDeleting(resource) && !isSuspended(resource);

export const awaitsOperatorCleanup = (resource: FlinkResource): boolean =>
  isDeleting(resource) && resource.finalizers.includes(operatorFinalizer(resource.kind));

/** The operator also writes FINISHED when it stops a live job, for an upgrade or a suspend. */
export const endedByItself = (resource: FlinkResource): boolean =>
  (resource.jobState === "FINISHED" || resource.jobState === "FAILED") &&
  isWanted(resource) &&
  resource.reconciliationState === "DEPLOYED" &&
  resource.reconciledSpec?.suspended !== true;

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
  if (resource.job && resource.jobState === "FINISHED") return true;
  if (resource.job && resource.jobState !== "RUNNING") return false;
  // The status goes on saying READY for half a minute after the Deployment has gone.
  const hasJobManager = resource.jobManagerStatus === "READY" && jobManagerOf(resource, cache) !== undefined;
  return resource.kind === "FlinkSessionJob" || hasJobManager;
}
