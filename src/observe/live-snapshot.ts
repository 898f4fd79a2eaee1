import { UserError } from "../base/errors.ts";
import { Cache } from "../flink/cache.ts";
import { KINDS, type Kind, type ResourceName, taskManagerName } from "../flink/names.ts";
import { agreedVersion, readOperatorDeployment, type Version } from "../flink/operator-version.ts";
import { Unknown } from "../flink/unknown.ts";
import type { KubeClient, Selection } from "../kube/client.ts";
import { hasStatus } from "../kube/errors.ts";
import { type Keep, unreadable } from "./reader.ts";
import {
  DEPLOYMENT_SOURCE,
  eventSource,
  HELD_REPLICA_SET_SOURCE,
  MISSING_CRD,
  operatorSelection,
  resourceSource,
  SOURCES,
  type Source,
  scopesOf,
} from "./sources.ts";

/** A cache filled once, straight from the API server. */
export class LiveSnapshot {
  readonly cache = new Cache((kind, namespace) => {
    const isUnread = this.namespaces.length > 0 && !this.namespaces.includes(namespace);
    if (isUnread) return new Unknown(`namespace ${namespace} was not read; add it with -n`);
    return this.#blindSpots.get(`${kind}/${namespace}`) ?? this.#blindSpots.get(`${kind}/`);
  });
  readonly #blindSpots = new Map<string, Unknown>();

  private constructor(
    private readonly client: KubeClient,
    private readonly namespaces: readonly string[] = [],
    private readonly keep?: Keep,
  ) {}

  /** Everything in these namespaces, or in all. */
  static async ofNamespaces(client: KubeClient, namespaces: readonly string[], keep?: Keep): Promise<LiveSnapshot> {
    const snapshot = new LiveSnapshot(client, namespaces, keep);
    for (const scope of scopesOf(namespaces)) await Promise.all(SOURCES.map((source) => snapshot.#list(source, scope)));
    return snapshot;
  }

  /** One resource, and all that a rule may read about it. */
  static async around(client: KubeClient, { kind, namespace, name }: ResourceName): Promise<LiveSnapshot> {
    const snapshot = new LiveSnapshot(client);
    const object = await client.get(KINDS[kind], namespace, name);
    const resource = object === undefined ? undefined : resourceSource(kind).read(object);
    if (resource) snapshot.cache.setResource(resource);
    const cluster = resource?.clusterName || name;
    const related =
      kind === "FlinkSessionJob"
        ? { kind: "FlinkDeployment" as const, namespace, name: cluster }
        : resource?.snapshot?.jobResource;
    await Promise.all([
      related && snapshot.#get(resourceSource(related.kind), related.namespace, related.name),
      snapshot.#get(DEPLOYMENT_SOURCE, namespace, cluster),
      snapshot.#get(DEPLOYMENT_SOURCE, namespace, taskManagerName(cluster)),
      snapshot.#list(eventSource(kind), namespace, {
        fieldSelector: `involvedObject.kind=${kind},involvedObject.name=${name}`,
      }),
      kind === "FlinkDeployment" && snapshot.#list(HELD_REPLICA_SET_SOURCE, namespace),
      kind === "FlinkDeployment" && resource?.deletedAt && snapshot.#list(resourceSource("FlinkSessionJob"), namespace),
    ]);
    return snapshot;
  }

  get blindSpots(): Unknown[] {
    return [...this.#blindSpots.values()];
  }

  async #get<T>(source: Source<T>, namespace: string, name: string): Promise<void> {
    try {
      const object = await this.client.get(KINDS[source.kind], namespace, name);
      if (object !== undefined) this.#store(source, object);
    } catch (error) {
      this.#noteRefusal(source.kind, namespace, error);
    }
  }

  async #list<T>(source: Source<T>, namespace: string | undefined, narrower: Partial<Selection> = {}): Promise<void> {
    try {
      for await (const page of this.client.pages({
        kind: KINDS[source.kind],
        namespace,
        ...source.selectors,
        ...narrower,
      })) {
        for (const object of page.items) this.#store(source, object);
      }
    } catch (error) {
      if (source.kind === "FlinkDeployment") throw hasStatus(error, 404) ? new UserError(MISSING_CRD) : error;
      // A kind that the cluster does not have has no objects.
      if (!hasStatus(error, 404)) this.#noteRefusal(source.kind, namespace, error);
    }
  }

  #store<T>(source: Source<T>, object: unknown): void {
    // The items of a list carry no kind.
    this.keep?.({ kind: source.kind, ...(object as object) });
    const item = source.read(object);
    if (item !== undefined) source.store(this.cache, item, true);
  }

  #noteRefusal(kind: Kind, namespace: string | undefined, error: unknown): void {
    if (!hasStatus(error, 403)) throw error;
    this.#blindSpots.set(`${kind}/${namespace ?? ""}`, unreadable(kind, error));
  }
}

/** Looks across the cluster where that is allowed, else in the given namespaces. */
export async function findOperatorVersion(
  client: KubeClient,
  namespaces: readonly string[],
): Promise<Version | undefined> {
  const inNamespaces = async (): Promise<unknown[]> =>
    (
      await Promise.all(namespaces.map((namespace) => client.list(operatorSelection(namespace)).catch(() => [])))
    ).flat();
  const deployments = await client.list(operatorSelection(undefined)).catch(inNamespaces);
  return agreedVersion(deployments.flatMap((deployment) => readOperatorDeployment(deployment) ?? []));
}
