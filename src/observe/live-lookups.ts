import { readConfigMap } from "../flink/config-maps.ts";
import { FLINK_SELECTOR } from "../flink/names.ts";
import { readNamespace } from "../flink/namespace.ts";
import type { ObjectLookups } from "../flink/view.ts";
import { readNode, readPod, readReplicaSet } from "../flink/workloads.ts";
import type { Reader } from "./reader.ts";

export function objectLookups(reader: Reader, _settings: object): ObjectLookups {
  const of = (namespace: string, cluster: string) => ({ namespace, labelSelector: `app=${cluster},${FLINK_SELECTOR}` });
  return {
    pods: (namespace, cluster) => reader.list("Pod", of(namespace, cluster), readPod),
    replicaSets: (namespace, cluster) => reader.list("ReplicaSet", of(namespace, cluster), readReplicaSet),
    configMap: (namespace, name) => reader.get("ConfigMap", namespace, name, readConfigMap),
    node: (name) => reader.get("Node", undefined, name, readNode),
    namespace: (name) => reader.get("Namespace", undefined, name, readNamespace),
  };
}
