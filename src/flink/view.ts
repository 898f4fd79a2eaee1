import type { Inventory } from "./cache.ts";
import type { ConfigMap } from "./config-maps.ts";
import type { Namespace } from "./namespace.ts";
import type { Version } from "./operator-version.ts";
import type { FlinkResource } from "./resource.ts";
import type { Maybe } from "./unknown.ts";
import type { Node, Pod, ReplicaSet } from "./workloads.ts";

/** The state of each job that a JobManager knows, by job id. */
export type JobStates = ReadonlyMap<string, string>;

/** Evidence that costs a request, so it is read only for a resource that already looks wrong. Never rejects. */
export interface Lookups {
  pods(namespace: string, cluster: string): Promise<Maybe<Pod[]>>;
  replicaSets(namespace: string, cluster: string): Promise<Maybe<ReplicaSet[]>>;
  haConfigMaps(namespace: string, cluster: string): Promise<Maybe<ConfigMap[]>>;
  configMap(namespace: string, name: string): Promise<Maybe<ConfigMap | undefined>>;
  node(name: string): Promise<Maybe<Node | undefined>>;
  namespace(name: string): Promise<Maybe<Namespace | undefined>>;
  jobs(cluster: FlinkResource): Promise<Maybe<JobStates>>;
}

/** A read-only view of a live cluster or of a dump. */
export interface ClusterView {
  inventory: Inventory;
  lookups: Lookups;
  operatorVersion: Version | undefined;
}
