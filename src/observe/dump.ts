import { Fields, MalformedError } from "../base/fields.ts";
import { Cache } from "../flink/cache.ts";
import { type ConfigMap, readConfigMap } from "../flink/config-maps.ts";
import { readEvent } from "../flink/events.ts";
import { isFlinkKind, KINDS, type Kind } from "../flink/names.ts";
import { type Namespace, readNamespace } from "../flink/namespace.ts";
import {
  agreedVersion,
  type OperatorDeployment,
  readOperatorDeployment,
  type Version,
} from "../flink/operator-version.ts";
import { type FlinkResource, readResource } from "../flink/resource.ts";
import { type OrUnknown, Unknown } from "../flink/unknown.ts";
import type { ClusterView, Lookups, ObjectLookups } from "../flink/view.ts";
import {
  type Node,
  type Pod,
  type ReplicaSet,
  readDeployment,
  readNode,
  readPod,
  readReplicaSet,
} from "../flink/workloads.ts";
import { DumpCheckpoints } from "./dump-checkpoints.ts";
import { DumpInsight } from "./dump-insight.ts";

const EVIDENCE_KINDS: readonly Kind[] = ["FlinkDeployment", "Deployment", "ReplicaSet", "Pod", "ConfigMap", "Event"];

/** Objects by cluster and name, so that an object which two files hold counts once. */
type ByCluster<T> = Map<string, Map<string, T>>;

function addTo<T extends { name: string }>(groups: ByCluster<T>, namespace: string, cluster: string, item: T): void {
  const key = `${namespace}/${cluster}`;
  groups.set(key, (groups.get(key) ?? new Map<string, T>()).set(item.name, item));
}

/** The view of objects that someone saved with kubectl. */
export class Dump implements ClusterView {
  readonly cache = new Cache((kind, namespace) => this.#blindSpot(kind, namespace));
  /** Objects that could not be read, each with where it stands. */
  readonly problems: string[] = [];
  /** Where each Flink resource without a status stands. */
  readonly withoutStatus = new Map<FlinkResource, string>();
  objectCount = 0;
  readonly #kindsSeen = new Set<string>();
  readonly #damaged = new Set<string>();
  readonly #operators: OperatorDeployment[] = [];
  readonly #pods: ByCluster<Pod> = new Map();
  readonly #replicaSets: ByCluster<ReplicaSet> = new Map();
  readonly #configMaps = new Map<string, ConfigMap>();
  readonly #nodes = new Map<string, Node>();
  readonly #namespaces = new Map<string, Namespace>();

  readonly #objectLookups: ObjectLookups = {
    pods: async (namespace, cluster) => this.#group("Pod", this.#pods, namespace, cluster),
    replicaSets: async (namespace, cluster) => this.#group("ReplicaSet", this.#replicaSets, namespace, cluster),
    configMap: async (namespace, name) =>
      this.#configMaps.get(`${namespace}/${name}`) ?? this.#blindSpot("ConfigMap", namespace),
    node: async (name) => this.#nodes.get(name) ?? this.#blindSpot("Node", ""),
    namespace: async (name) => this.#namespaces.get(name),
  };
  readonly #insight = new DumpInsight((kind, namespace) => this.#blindSpot(kind, namespace));
  readonly #checkpoints: DumpCheckpoints;
  readonly lookups: Lookups;

  constructor(settings: DumpCheckpoints["settings"] = {}) {
    this.#checkpoints = new DumpCheckpoints((kind, namespace) => this.#blindSpot(kind, namespace), settings);
    this.lookups = { ...this.#objectLookups, ...this.#insight.lookups, ...this.#checkpoints.lookups };
  }

  get operatorVersion(): Version | undefined {
    return agreedVersion(this.#operators);
  }

  /** The kinds whose absence from this dump proves nothing. */
  get missingKinds(): string[] {
    return EVIDENCE_KINDS.filter((kind) => !this.#covers(kind)).map((kind) => KINDS[kind].plural);
  }

  add(object: Record<string, unknown>, origin: string): void {
    const kind = String(object.kind);
    this.objectCount += 1;
    if (isKnownKind(kind) && !isOfExpectedGroup(kind, object.apiVersion)) return;
    this.#kindsSeen.add(kind);
    let namespace = "";
    try {
      namespace = new Fields(object).at("metadata").text("namespace") ?? "default";
      if (isKnownKind(kind)) this.#store(kind, namespace, object, origin);
      this.#insight.add(object);
      this.#checkpoints.add(object);
    } catch (error) {
      if (!(error instanceof MalformedError)) throw error;
      this.#damaged.add(`${kind}/${kind === "Node" ? "" : namespace}`);
      this.problems.push(`${origin}: skipped a ${kind} because ${error.message}`);
    }
  }

  #store(kind: Kind, namespace: string, object: Record<string, unknown>, origin: string): void {
    if (isFlinkKind(kind)) {
      const resource = readResource(kind, object);
      this.cache.setResource(resource);
      if (resource.malformed)
        this.problems.push(`${origin}: skipped ${kind} ${resource.name} because ${resource.malformed}`);
      else if (!resource.hasStatus) this.withoutStatus.set(resource, `${origin}: ${kind} ${resource.name}`);
    } else if (kind === "Deployment") {
      const [deployment, operator] = [readDeployment(object), readOperatorDeployment(object)];
      if (deployment) this.cache.setDeployment(deployment);
      if (operator) this.#operators.push(operator);
    } else if (kind === "ReplicaSet") {
      const replicaSet = readReplicaSet(object);
      if (replicaSet) addTo(this.#replicaSets, namespace, replicaSet.cluster, replicaSet);
      if (replicaSet) this.cache.setReplicaSet(replicaSet);
    } else if (kind === "Pod") {
      const pod = readPod(object);
      if (pod) addTo(this.#pods, namespace, pod.cluster, pod);
    } else if (kind === "Event") {
      const event = readEvent(object);
      if (event) this.cache.setEvent(event);
    } else if (kind === "ConfigMap") {
      const configMap = readConfigMap(object);
      this.#configMaps.set(`${namespace}/${configMap.name}`, configMap);
    } else if (kind === "Node") {
      this.#nodes.set(new Fields(object).at("metadata").requiredText("name"), readNode(object));
    } else if (kind === "Namespace") {
      const read = readNamespace(object);
      this.#namespaces.set(read.name, read);
    }
  }

  /** Nobody dumps Events or ConfigMaps without the rest, but hardly anybody dumps Nodes. */
  #covers(kind: Kind): boolean {
    const isComplete = this.#kindsSeen.has("Event") || this.#kindsSeen.has("ConfigMap");
    return this.#kindsSeen.has(kind) || (isComplete && kind !== "Node");
  }

  #blindSpot(kind: Kind, namespace: string): Unknown | undefined {
    const { plural } = KINDS[kind];
    if (this.#damaged.has(`${kind}/${namespace}`) || this.#damaged.has(`${kind}/`)) {
      return new Unknown(`some of the dump's ${plural} cannot be read`);
    }
    if (this.#covers(kind)) return undefined;
    return new Unknown(
      `the dump holds no ${plural}; kubectl get ${plural}${namespace ? " -A" : ""} -o yaml would settle it`,
    );
  }

  #group<T>(kind: Kind, groups: ByCluster<T>, namespace: string, cluster: string): OrUnknown<T[]> {
    return this.#blindSpot(kind, namespace) ?? [...(groups.get(`${namespace}/${cluster}`)?.values() ?? [])];
  }
}

const isKnownKind = (kind: string): kind is Kind => Object.hasOwn(KINDS, kind);

/** Other projects have kinds named Node, Event or FlinkDeployment too. */
function isOfExpectedGroup(kind: Kind, apiVersion: unknown): boolean {
  if (typeof apiVersion !== "string") return true;
  const group = apiVersion.includes("/") ? apiVersion.split("/")[0] : "";
  return group === KINDS[kind].group || (kind === "Event" && group === "events.k8s.io");
}
