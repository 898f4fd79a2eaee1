import { effectiveHaMode } from "./config-maps.ts";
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
