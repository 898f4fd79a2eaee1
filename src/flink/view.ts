import type { Cache } from "./cache.ts";
import type { ConfigMap } from "./config-maps.ts";
import type { Namespace } from "./namespace.ts";
import type { Version } from "./operator-version.ts";
import type { FlinkResource } from "./resource.ts";
import type { OrUnknown } from "./unknown.ts";
import type { Node, Pod, ReplicaSet } from "./workloads.ts";

/** The state of each job that a JobManager knows, by job id. */
export type JobStates = ReadonlyMap<string, string>;

/** Evidence that costs a request, so it is read only for a resource that already looks wrong. Never rejects. */
export interface Lookups {
  pods(namespace: string, cluster: string): Promise<OrUnknown<Pod[]>>;
  replicaSets(namespace: string, cluster: string): Promise<OrUnknown<ReplicaSet[]>>;
  haConfigMaps(namespace: string, cluster: string): Promise<OrUnknown<ConfigMap[]>>;
  configMap(namespace: string, name: string): Promise<OrUnknown<ConfigMap | undefined>>;
  node(name: string): Promise<OrUnknown<Node | undefined>>;
  namespace(name: string): Promise<OrUnknown<Namespace | undefined>>;
  jobs(cluster: FlinkResource): Promise<OrUnknown<JobStates>>;
}

/** A read-only view of a live cluster or of a dump. */
export interface ClusterView {
  cache: Cache;
  lookups: Lookups;
  operatorVersion: Version | undefined;
}
