import { isDeepStrictEqual } from "node:util";
import { SECOND } from "../base/duration.ts";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { sleep } from "../base/sleep.ts";
import { Cache } from "../flink/cache.ts";
import { isFlinkKind, KINDS, type Kind, type ResourceName } from "../flink/names.ts";
import { type Namespace, readNamespace } from "../flink/namespace.ts";
import {
  agreedVersion,
  type OperatorDeployment,
  readOperatorDeployment,
  type Version,
} from "../flink/operator-version.ts";
import type { FlinkResource } from "../flink/resource.ts";
import { Unknown } from "../flink/unknown.ts";
import type { Lookups } from "../flink/view.ts";
import { isAllowed } from "../kube/access.ts";
import type { KubeClient, Selection } from "../kube/client.ts";
import { explainFailure } from "../kube/errors.ts";
import { Informer, type InformerState } from "../kube/informer.ts";
import { MISSING_CRD, operatorSelection, SOURCES, type Source, scopesOf } from "./sources.ts";

export interface WatchedClusterOptions {
  client: KubeClient;
  namespaces: readonly string[];
  timeoutMs: number;
  log: Log;
  /** Something that concerns this resource has changed. */
  onChange(resource: ResourceName): void;
  onResource(current: FlinkResource | undefined, previous: FlinkResource | undefined): void;
  /** Something has changed that may concern every resource. */
  onBroadChange(): void;
}

interface Watch {
  name: string;
  kind: Kind;
  informer: Pick<Informer<unknown>, "state" | "hasSynced" | "isFresh" | "lastContact" | "run">;
}

/** A kind that the cluster lacks or that we may not read holds nothing up, unless it is FlinkDeployment. */
const isExcused = ({ kind, informer }: Watch): boolean =>
  kind !== "FlinkDeployment" && (informer.state === "absent" || informer.state === "forbidden");

/** Losing the right to a watch is going blind, and so is never having had the one that shows orphans. */
const isStale = (watch: Watch): boolean =>
  watch.informer.state === "forbidden"
    ? watch.informer.hasSynced || watch.kind.endsWith("Deployment")
    : !watch.informer.isFresh && !isExcused(watch);

/** An inventory that watches keep current. */
export class WatchedCluster {
  readonly cache = new Cache((kind, namespace) => this.#blindSpot(kind, namespace));
  operatorVersion: Version | undefined;
  readonly #watches: Watch[] = [];
  readonly #byScope = new Map<string, Map<Kind, Watch[]>>();
  readonly #namespaces = new Map<string, Namespace>();
  readonly #operators = new Set<OperatorDeployment>();
  readonly #namespaceWatch: Watch | undefined;
  #lastComplaint = "";

  constructor(private readonly options: WatchedClusterOptions) {
    for (const scope of scopesOf(options.namespaces)) {
      const watches = SOURCES.map((source) => this.#watchSource(source, scope));
      this.#byScope.set(
        scope ?? "",
        new Map(watches.map(({ kind }) => [kind, watches.filter((w) => w.kind === kind)])),
      );
      this.#watches.push(...watches, this.#watchOperators(scope));
    }
    this.#namespaceWatch = options.namespaces.length === 0 ? this.#watchNamespaces() : undefined;
    if (this.#namespaceWatch) this.#watches.push(this.#namespaceWatch);
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all([
      ...this.#watches.map(({ informer }) => informer.run(signal)),
      this.#findOperatorElsewhere(signal),
    ]);
  }

  /** The operator usually runs outside the namespaces that it serves. Readiness does not wait for this watch. */
  async #findOperatorElsewhere(signal: AbortSignal): Promise<void> {
    const { client, namespaces } = this.options;
    while (namespaces.length > 0 && !signal.aborted) {
      const mayLook = await isAllowed(client, { verb: "watch", kind: KINDS.Deployment }).catch(() => undefined);
      if (mayLook) await this.#watchOperators(undefined).informer.run(signal);
      if (mayLook !== undefined) return;
      await sleep(5 * SECOND, signal);
    }
  }

  /** Until every first list is whole, an absent object proves nothing. */
  get hasSynced(): boolean {
    return this.#watches.every((watch) => watch.informer.hasSynced || isExcused(watch));
  }

  get staleWatches(): string[] {
    return [...new Set(this.#watches.filter(isStale).map(({ name }) => name))];
  }

  /** When each watch last heard from the API server; across namespaces, the oldest. */
  get lastContacts(): Map<string, number> {
    const contacts = new Map<string, number>();
    for (const { name, informer } of this.#watches.filter((watch) => !isExcused(watch))) {
      contacts.set(name, Math.min(contacts.get(name) ?? informer.lastContact, informer.lastContact));
    }
    return contacts;
  }

  /** Saves a request on the way to an urgent fix. */
  withCachedNamespaces(lookups: Lookups): Lookups {
    const cached = (name: string) => (this.#namespaceWatch?.informer.isFresh ? this.#namespaces.get(name) : undefined);
    return { ...lookups, namespace: async (name) => cached(name) ?? lookups.namespace(name) };
  }

  #blindSpot(kind: Kind, namespace: string): Unknown | undefined {
    const watches = (this.#byScope.get("") ?? this.#byScope.get(namespace))?.get(kind);
    const canSee = ({ informer }: Watch): boolean =>
      informer.state === "absent" || (informer.hasSynced && informer.state !== "forbidden");
    if (watches?.every(canSee)) return undefined;
    return new Unknown(`${KINDS[kind].plural} in ${namespace} cannot be watched. Grant list and watch on them.`);
  }

  #watchSource<T>(source: Source<T>, namespace: string | undefined): Watch {
    const selection = { kind: KINDS[source.kind], namespace, ...source.selectors };
    return this.#watch(source.name, source.kind, selection, source.read, (current, previous) => {
      const item = current ?? previous;
      if (item === undefined) return;
      source.store(this.cache, item, current !== undefined);
      if (isFlinkKind(source.kind))
        this.options.onResource(current as FlinkResource | undefined, previous as FlinkResource | undefined);
      this.options.onChange(source.concerns(item));
    });
  }

  #watchOperators(namespace: string | undefined): Watch {
    return this.#watch(
      "operator",
      "Deployment",
      operatorSelection(namespace),
      readOperatorDeployment,
      (current, previous) => {
        if (previous) this.#operators.delete(previous);
        if (current) this.#operators.add(current);
        const before = this.operatorVersion;
        this.operatorVersion = agreedVersion(this.#operators);
        if (!isDeepStrictEqual(before, this.operatorVersion)) this.options.onBroadChange();
      },
    );
  }

  #watchNamespaces(): Watch {
    return this.#watch("namespaces", "Namespace", { kind: KINDS.Namespace }, readNamespace, (current, previous) => {
      if (current) this.#namespaces.set(current.name, current);
      else if (previous) this.#namespaces.delete(previous.name);
      if (current?.ignore !== previous?.ignore) this.options.onBroadChange();
    });
  }

  #watch<T>(
    name: string,
    kind: Kind,
    selection: Selection,
    read: (object: unknown) => T | undefined,
    onChange: (current: T | undefined, previous: T | undefined) => void,
  ): Watch {
    const { client, timeoutMs, log } = this.options;
    const project = (object: unknown): T | undefined => {
      try {
        return read(object);
      } catch (error) {
        log.warn("skipping an object that cannot be read", { watch: name, cause: messageOf(error) });
        return undefined;
      }
    };
    const onState = (state: InformerState, error?: unknown): void => this.#report(kind, state, error);
    return { name, kind, informer: new Informer(client, { selection, timeoutMs, project, onChange, onState }) };
  }

  /** One outage fails every watch, and gets one line. */
  #report(kind: Kind, state: InformerState, error: unknown): void {
    this.options.onBroadChange();
    if (state === "synced" && this.staleWatches.length === 0) this.#lastComplaint = "";
    if (state === "synced" || (state === "absent" && kind !== "FlinkDeployment")) return;
    const cause = state === "absent" ? MISSING_CRD : explainFailure(error);
    if (cause !== this.#lastComplaint) this.options.log.warn("waiting for a watch, and trying again", { cause });
    this.#lastComplaint = cause;
  }
}
