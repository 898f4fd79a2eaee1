import pLimit from "p-limit";
import pRetry from "p-retry";
import { SECOND } from "../base/duration.ts";
import { Fields, parseJson, valueAt } from "../base/fields.ts";
import { readBody } from "../base/http.ts";
import { sleep } from "../base/sleep.ts";
import { ApiError, hasStatus, UnreachableError } from "./errors.ts";
import { type ApiKind, pathOf } from "./kinds.ts";
import type { ClusterChoice } from "./kubeconfig.ts";
import { type Call, Transport } from "./transport.ts";

export const MERGE_PATCH = "application/merge-patch+json";
export const JSON_PATCH = "application/json-patch+json";
export const METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

// Each request beyond the open connections costs both sides a TLS handshake.
const CONCURRENT_REQUESTS = 24;
const PAGE_SIZE = 100;
const MAX_RETRY_WAIT = 30 * SECOND;

export interface Selection {
  kind: ApiKind;
  namespace?: string | undefined;
  labelSelector?: string;
  fieldSelector?: string;
  pageSize?: number;
  accept?: string;
}

export interface Page {
  items: unknown[];
  resourceVersion: string;
}

const isPassing = (error: unknown): boolean =>
  error instanceof UnreachableError || hasStatus(error, 401, 429, 500, 502, 503, 504);

/** Taking a proxy's login page for an empty answer would prove that nothing exists. */
const notKubernetes = (what: string): ApiError =>
  new ApiError(502, `the server's reply is not a Kubernetes ${what}. Check its URL.`);

export class KubeClient {
  readonly transport: Transport;
  readonly #limit = pLimit(CONCURRENT_REQUESTS);
  readonly #closing = new AbortController();

  constructor(choice: ClusterChoice) {
    this.transport = new Transport(choice);
  }

  /** One request, never repeated. */
  once(path: string, call: Call = {}): Promise<unknown> {
    const exchange = async (): Promise<unknown> => {
      const response = await this.transport.open(path, call);
      return parseJson(
        await readBody(response, call.maxBytes).catch((error: unknown) => this.transport.rethrow(error)),
      );
    };
    return call.skipsQueue ? exchange() : this.#limit(exchange);
  }

  /** Rides out passing failures. Only for requests that change nothing. */
  read(path: string, call: Call = {}): Promise<unknown> {
    return this.#retry(() => this.once(path, call), isPassing);
  }

  /** Repeats only a request that the server turned away unread, so a write is never applied twice. */
  write(path: string, call: Call): Promise<unknown> {
    return this.#retry(
      () => this.once(path, call),
      (error) => hasStatus(error, 401, 429),
    );
  }

  /** Undefined when the object does not exist. */
  async get(kind: ApiKind, namespace: string | undefined, name: string): Promise<unknown> {
    try {
      const object = await this.read(pathOf(kind, namespace, name));
      if (valueAt(object, ["metadata", "name"]) !== name) throw notKubernetes("object");
      return object;
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  async *pages(
    { kind, namespace, labelSelector, fieldSelector, pageSize = PAGE_SIZE, accept }: Selection,
    signal?: AbortSignal,
  ): AsyncGenerator<Page> {
    let next: string | undefined;
    do {
      const query = { labelSelector, fieldSelector, limit: String(pageSize), continue: next };
      const page = new Fields(
        await this.read(pathOf(kind, namespace), { query, signal, accept, timeoutMs: 65 * SECOND }),
      );
      const resourceVersion = page.at("metadata").text("resourceVersion");
      if (!resourceVersion) throw notKubernetes("list");
      next = page.at("metadata").text("continue");
      yield { items: page.list("items").map((item) => item.raw), resourceVersion };
    } while (next);
  }

  async list(selection: Selection): Promise<unknown[]> {
    const items: unknown[] = [];
    for await (const page of this.pages(selection)) items.push(...page.items);
    return items;
  }

  close(): void {
    this.#closing.abort();
    this.transport.close();
  }

  #retry(request: () => Promise<unknown>, isWorthRetrying: (error: unknown) => boolean): Promise<unknown> {
    return pRetry(request, {
      retries: 3,
      minTimeout: 100,
      maxTimeout: SECOND,
      maxRetryTime: MAX_RETRY_WAIT / 2,
      randomize: true,
      shouldRetry: async ({ error }) => {
        const wait = error instanceof ApiError ? (error.retryAfterMs ?? 0) : 0;
        if (!isWorthRetrying(error) || wait > MAX_RETRY_WAIT) return false;
        await sleep(wait, this.#closing.signal);
        return !this.#closing.signal.aborted;
      },
    });
  }
}
