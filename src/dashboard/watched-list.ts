import type { KubeClient } from "../kube/client.ts";
import { explainFailure } from "../kube/errors.ts";
import { Informer } from "../kube/informer.ts";
import type { ApiKind } from "../kube/kinds.ts";
import { LARGE_PAGE } from "../status/list-incidents.ts";
import type { Availability } from "./api.ts";

export interface ListOptions<T> {
  client: KubeClient;
  kinds: readonly ApiKind[];
  /** Empty for the whole cluster. */
  namespaces: readonly string[];
  timeoutMs: number;
  /** What to say when the cluster does not know one of the kinds. */
  whenAbsent: string;
  read(object: unknown, kind: ApiKind): T | undefined;
  onChange(): void;
}

/** The objects of some kinds in some namespaces, kept current, with what stands in the way of that. */
export class WatchedList<T> {
  readonly items = new Set<T>();
  readonly #informers: Informer<T>[];
  readonly #problems = new Map<Informer<T>, string>();

  constructor({ client, kinds, namespaces, timeoutMs, whenAbsent, read, onChange }: ListOptions<T>) {
    const watch = (kind: ApiKind, namespace: string | undefined): Informer<T> => {
      const informer: Informer<T> = new Informer(client, {
        selection: { kind, namespace, pageSize: LARGE_PAGE / 4 },
        timeoutMs,
        project: (object) => read(object, kind),
        onChange: (current, previous) => {
          if (previous) this.items.delete(previous);
          if (current) this.items.add(current);
          onChange();
        },
        onState: (state, error) => {
          if (error === undefined) this.#problems.delete(informer);
          else this.#problems.set(informer, state === "absent" ? whenAbsent : explainFailure(error));
          onChange();
        },
      });
      return informer;
    };
    const scopes = namespaces.length > 0 ? namespaces : [undefined];
    this.#informers = kinds.flatMap((kind) => scopes.map((namespace) => watch(kind, namespace)));
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all(this.#informers.map((informer) => informer.run(signal)));
  }

  get availability(): Availability {
    const [problem] = this.#problems.values();
    if (this.#informers.some(({ state }) => state === "starting")) return { state: "loading", problem };
    const isReady = this.#informers.some(({ hasSynced, state }) => hasSynced && state !== "absent");
    return { state: isReady ? "ready" : "unavailable", problem };
  }
}
