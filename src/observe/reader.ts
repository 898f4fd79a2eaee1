import pLimit from "p-limit";
import { KINDS, type Kind } from "../flink/names.ts";
import { type OrUnknown, Unknown } from "../flink/unknown.ts";
import type { KubeClient, Selection } from "../kube/client.ts";
import { explainFailure } from "../kube/errors.ts";

const CONCURRENT_READS = 16;

/** Gets each object that a look-up has read, so that `scan --save` can write it. */
export type Keep = (object: Record<string, unknown>) => void;

export const unreadable = (kind: Kind, error: unknown): Unknown =>
  new Unknown(`${KINDS[kind].plural} cannot be read: ${explainFailure(error)}`);

/** Reads for look-ups: a few at a time, and a failure is an Unknown, never a rejection. */
export class Reader {
  readonly #namespaces = new Map<string, Promise<unknown>>();
  readonly #limit = pLimit(CONCURRENT_READS);

  constructor(
    readonly client: KubeClient,
    readonly keep?: Keep,
  ) {}

  get<T>(
    kind: Kind,
    namespace: string | undefined,
    name: string,
    read: (object: unknown) => T,
  ): Promise<OrUnknown<T | undefined>> {
    const request = () => this.client.get(KINDS[kind], namespace, name);
    return (kind === "Namespace" ? this.#shared(name, request) : this.#limit(request))
      .then((object) => (object === undefined ? undefined : read(this.#kept(kind, object))))
      .catch((error: unknown) => unreadable(kind, error));
  }

  list<T>(
    kind: Kind,
    selection: Omit<Selection, "kind">,
    read: (object: unknown) => T | undefined,
  ): Promise<OrUnknown<T[]>> {
    return this.#limit(() => this.client.list({ kind: KINDS[kind], ...selection }))
      .then((objects) => objects.map((object) => read(this.#kept(kind, object))).filter((item) => item !== undefined))
      .catch((error: unknown) => unreadable(kind, error));
  }

  /** Every fix reads its Namespace, so that read waits behind no other, and all who ask meanwhile share its answer. */
  #shared(name: string, request: () => Promise<unknown>): Promise<unknown> {
    const reading = this.#namespaces.get(name) ?? request().finally(() => this.#namespaces.delete(name));
    this.#namespaces.set(name, reading);
    return reading;
  }

  #kept(kind: Kind, object: unknown): unknown {
    // The items of a list carry no kind.
    this.keep?.({ kind, ...(object as object) });
    return object;
  }
}
