import { type ConfigMap, effectiveHaMode } from "./config-maps.ts";
import { haStoreName } from "./names.ts";
import type { FlinkResource } from "./resource.ts";
import { type HaMode, haModeOf } from "./settings.ts";
import { isUnknown, type OrUnknown, Unknown } from "./unknown.ts";
import type { Lookups } from "./view.ts";

/** What the cluster runs with, else what its spec says, else what its HA ConfigMaps give away. */
export async function findHaMode(cluster: FlinkResource, lookups: Lookups): Promise<OrUnknown<HaMode>> {
  const effective = await lookups.configMap(cluster.namespace, `flink-config-${cluster.name}`);
  const mode =
    (effective && !isUnknown(effective) ? effectiveHaMode(effective) : undefined) ?? haModeOf(cluster.settings);
  if (mode) return mode;
  const store = await lookups.configMap(cluster.namespace, haStoreName(cluster.name));
  if (store && !isUnknown(store)) return "kubernetes";
  return new Unknown("the spec names no high availability, and the operator's defaults cannot be seen");
}

/** Whether a JobManager that starts would recover the job from Kubernetes HA. */
export async function isHeldByHa(
  { namespace, clusterName, jobId }: FlinkResource,
  lookups: Lookups,
): Promise<OrUnknown<boolean>> {
  if (!jobId) return false;
  const store = await lookups.configMap(namespace, haStoreName(clusterName));
  return isUnknown(store) ? store : (store?.recoverableJobs.includes(jobId) ?? false);
}

/**
 * The names of the HA ConfigMaps from which a cluster of this name would recover a job: each job's own, and the
 * cluster's while it lists a job. Empty when there are none.
 */
export async function findHaData(
  { namespace, clusterName }: FlinkResource,
  lookups: Lookups,
): Promise<OrUnknown<string[]>> {
  const configMaps = await lookups.haConfigMaps(namespace, clusterName);
  if (isUnknown(configMaps)) return configMaps;
  return configMaps
    .filter((each) => isJobHaData(each, clusterName) || (!each.isDeleting && each.recoverableJobs.length > 0))
    .map(({ name }) => name);
}

/** What the operator takes for a job's HA metadata. */
export const isJobHaData = ({ name, isDeleting }: ConfigMap, cluster: string): boolean =>
  !isDeleting && name !== haStoreName(cluster) && /-(?:config-map|jobmanager-leader)$/.test(name);

/** The HA ConfigMap that points to a job's retained checkpoints. */
export const jobHaName = (cluster: string, jobId: string): string => `${cluster}-${jobId}-config-map`;
