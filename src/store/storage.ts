import { SECOND } from "../base/duration.ts";
import { Fields } from "../base/fields.ts";
import { FIELD_MANAGER, KINDS } from "../flink/names.ts";
import { type KubeClient, MERGE_PATCH, METADATA_ONLY } from "../kube/client.ts";
import { hasStatus } from "../kube/errors.ts";
import { pathOf } from "../kube/kinds.ts";
import { EMPTY_DOCUMENT } from "./document.ts";

export const LEDGER_NAME = "flink-remediator-ledger";
export const LEASE_NAME = "flink-remediator";
export const DOCUMENT_KEY = "ledger.json";
export const STATE_LABEL = "flink-remediator/state";
export const STATE_LABELS = { [STATE_LABEL]: "true", "app.kubernetes.io/name": "flink-remediator" };

/** Pages have fixed names, so that RBAC can grant just these. */
export const MAX_PAGES = 64;
export const pageName = (index: number): string => `flink-remediator-store-${index}`;

export interface Stored {
  /** Without a resourceVersion, the ConfigMap does not exist yet. */
  metadata: Record<string, unknown> & { resourceVersion?: string | undefined };
  data: Record<string, string>;
}

export function readStored(object: unknown): Stored {
  const configMap = new Fields(object);
  const { managedFields: _, ...metadata } = configMap.at("metadata").raw;
  return { metadata, data: configMap.at("data").raw as Record<string, string> };
}

/** The ledger's ConfigMap. */
export class LedgerStorage {
  constructor(
    private readonly client: KubeClient,
    readonly namespace: string,
  ) {}

  get blank(): Stored {
    const metadata = { name: LEDGER_NAME, namespace: this.namespace, labels: STATE_LABELS };
    return { metadata, data: { [DOCUMENT_KEY]: EMPTY_DOCUMENT } };
  }

  async read(): Promise<Stored> {
    const object = await this.client.get(KINDS.ConfigMap, this.namespace, LEDGER_NAME);
    return object === undefined ? this.blank : readStored(object);
  }

  /** Fails with a conflict when anyone has written since `stored` was read. Returns the new resourceVersion. */
  async replace(stored: Stored, fence?: () => void): Promise<string> {
    const exists = stored.metadata.resourceVersion !== undefined;
    const reply = await this.client.write(pathOf(KINDS.ConfigMap, this.namespace, exists ? LEDGER_NAME : undefined), {
      method: exists ? "PUT" : "POST",
      query: { fieldManager: FIELD_MANAGER },
      body: stored,
      accept: METADATA_ONLY,
      timeoutMs: 4 * SECOND,
      skipsQueue: true,
      fence,
    });
    return new Fields(reply).at("metadata").requiredText("resourceVersion");
  }

  /** Sets or removes controls and leaves the document alone, so it works even when that cannot be read. */
  async setControls(controls: Record<string, object | null>): Promise<void> {
    const data = Object.fromEntries(
      Object.entries(controls).map(([key, value]) => [key, value && JSON.stringify(value)]),
    );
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
      await this.replace(this.blank).catch((cause: unknown) => {
        if (!hasStatus(cause, 409)) throw cause;
      });
      await patch();
    }
  }
}
