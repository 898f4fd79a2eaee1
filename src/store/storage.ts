import { SECOND } from "../base/duration.ts";
import { Fields } from "../base/fields.ts";
import { FIELD_MANAGER, KINDS } from "../flink/names.ts";
import { type KubeClient, MERGE_PATCH, METADATA_ONLY } from "../kube/client.ts";
import { explainFailure, hasStatus } from "../kube/errors.ts";
import { pathOf } from "../kube/kinds.ts";
import { encode, UnreadableDocument } from "./document.ts";

export const LEDGER_NAME = "flink-remediator-ledger";
export const LEASE_NAME = "flink-remediator";
export const DOCUMENT_KEY = "ledger.json";
export const STATE_LABEL = "flink-remediator/state";
export const STATE_LABELS = { [STATE_LABEL]: "true", "app.kubernetes.io/name": "flink-remediator" };

/** Pages have fixed names, so that RBAC can grant just these. */
export const MAX_PAGES = 64;
export const pageName = (index: number): string => `flink-remediator-store-${index}`;
// Without the state label, by which commands of every release search for ledgers.
const PAGE_LABELS = { "flink-remediator/page": "true", "app.kubernetes.io/name": "flink-remediator" };

export interface Stored {
  /** Without a resourceVersion, the ConfigMap does not exist yet. */
  metadata: Record<string, unknown> & { name: string; resourceVersion?: string | undefined };
  data: Record<string, string>;
}

export const exists = ({ metadata }: Pick<Stored, "metadata">): boolean => metadata.resourceVersion !== undefined;

export function readStored(object: unknown): Stored {
  const configMap = new Fields(object);
  const { managedFields: _, ...metadata } = configMap.at("metadata").raw;
  return { metadata: metadata as Stored["metadata"], data: configMap.at("data").raw as Record<string, string> };
}

/** One of the store's ConfigMaps cannot be used. */
export class StoreFailure extends Error {
  constructor(
    namespace: string,
    name: string,
    override readonly cause: unknown,
  ) {
    const what = `${name === LEDGER_NAME ? "the ledger" : "a page of the store"} (ConfigMap ${namespace}/${name})`;
    super(
      `${what} ${cause instanceof UnreadableDocument ? cause.message : `is unavailable: ${explainFailure(cause)}`}`,
    );
  }
}

/** The store's ConfigMaps. */
export class LedgerStorage {
  constructor(
    private readonly client: KubeClient,
    readonly namespace: string,
  ) {}

  blank(name: string): Stored {
    const metadata = { name, namespace: this.namespace, labels: name === LEDGER_NAME ? STATE_LABELS : PAGE_LABELS };
    return { metadata, data: { [DOCUMENT_KEY]: encode(new Map()).text } };
  }

  async read(name: string): Promise<Stored> {
    const object = await this.client.get(KINDS.ConfigMap, this.namespace, name);
    return object === undefined ? this.blank(name) : readStored(object);
  }

  /** Fails with a conflict when anyone has written since `stored` was read. Returns the new metadata. */
  async replace(stored: Stored, fence?: () => void): Promise<Stored["metadata"]> {
    const path = pathOf(KINDS.ConfigMap, this.namespace, exists(stored) ? stored.metadata.name : undefined);
    const reply = await this.client.write(path, {
      method: exists(stored) ? "PUT" : "POST",
      query: { fieldManager: FIELD_MANAGER },
      body: stored,
      accept: METADATA_ONLY,
      timeoutMs: 4 * SECOND,
      skipsQueue: true,
      fence,
    });
    const metadata = new Fields(reply).at("metadata");
    return { ...stored.metadata, uid: metadata.text("uid"), resourceVersion: metadata.requiredText("resourceVersion") };
  }

  /** Sets or removes keys of the ledger and leaves its document alone, so it works even when that cannot be read. */
  async patchLedger(data: Record<string, string | null>): Promise<void> {
    const patch = () =>
      this.client.write(pathOf(KINDS.ConfigMap, this.namespace, LEDGER_NAME), {
        method: "PATCH",
        contentType: MERGE_PATCH,
        body: { data },
      });
    try {
      await patch();
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      await this.replace(this.blank(LEDGER_NAME)).catch((cause: unknown) => {
        if (!hasStatus(cause, 409)) throw cause;
      });
      await patch();
    }
  }
}
