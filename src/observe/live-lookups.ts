import pLimit from "p-limit";
import { readConfigMap } from "../flink/config-maps.ts";
import { FLINK_SELECTOR, KINDS, type Kind } from "../flink/names.ts";
import { readNamespace } from "../flink/namespace.ts";
import { Unknown } from "../flink/unknown.ts";
import type { Lookups } from "../flink/view.ts";
import { readNode, readPod, readReplicaSet } from "../flink/workloads.ts";
import type { KubeClient } from "../kube/client.ts";
import { explainFailure } from "../kube/errors.ts";
import type { FlinkRest } from "./rest.ts";

const CONCURRENT_READS = 16;

export const unreadable = (kind: Kind, error: unknown): Unknown =>
  new Unknown(`${KINDS[kind].plural} cannot be read: ${explainFailure(error)}`);

export function liveLookups(client: KubeClient, rest: FlinkRest): Lookups {
  const limit = pLimit(CONCURRENT_READS);
  const get = <T>(kind: Kind, namespace: string | undefined, name: string, read: (object: unknown) => T) =>
    limit(() => client.get(KINDS[kind], namespace, name))
      .then((object) => (object === undefined ? undefined : read(object)))
      .catch((error: unknown) => unreadable(kind, error));
  const list = <T>(kind: Kind, namespace: string, labelSelector: string, read: (object: unknown) => T | undefined) =>
    limit(() => client.list({ kind: KINDS[kind], namespace, labelSelector }))
      .then((objects) => objects.map(read).filter((item) => item !== undefined))
      .catch((error: unknown) => unreadable(kind, error));

  return {
    pods: (namespace, cluster) => list("Pod", namespace, `app=${cluster},${FLINK_SELECTOR}`, readPod),
    replicaSets: (namespace, cluster) =>
      list("ReplicaSet", namespace, `app=${cluster},${FLINK_SELECTOR}`, readReplicaSet),
    haConfigMaps: (namespace, cluster) =>
      list("ConfigMap", namespace, `app=${cluster},configmap-type=high-availability`, readConfigMap),
    configMap: (namespace, name) => get("ConfigMap", namespace, name, readConfigMap),
    node: (name) => get("Node", undefined, name, readNode),
    namespace: (name) => get("Namespace", undefined, name, readNamespace),
    // Outside the limit, so that a JobManager which hangs delays only its own resources.
    jobs: (cluster) => rest.jobs(cluster),
  };
}
