import { UserError } from "../base/errors.ts";
import { KINDS } from "../flink/names.ts";
import type { KubeClient } from "../kube/client.ts";
import { hasStatus } from "../kube/errors.ts";
import { decode, UnreadableLedger } from "./document.ts";
import { StateForbidden } from "./errors.ts";
import { DOCUMENT_KEY, LEDGER_NAME, readStored, STATE_LABEL } from "./storage.ts";
import { CURRENT } from "./tables.ts";

interface Candidate {
  namespace: string;
  /** A ledger that only `fix` has written is no place for a pause or an approval. */
  hasDaemon: boolean;
}

/** Nothing when the ledger's daemon does not watch the subject's namespace. */
function candidatesIn(object: unknown, subject: string | undefined): Candidate[] {
  const { metadata, data } = readStored(object);
  const namespace = String(metadata.namespace);
  try {
    const watched = decode(data[DOCUMENT_KEY]).daemons.get(CURRENT)?.namespaces;
    const isElsewhere = subject !== undefined && watched?.length && !watched.includes(subject);
    return isElsewhere ? [] : [{ namespace, hasDaemon: watched !== undefined }];
  } catch (error) {
    // Passing over a ledger that cannot be read would be a way around the block that it is.
    if (error instanceof UnreadableLedger) return [{ namespace, hasDaemon: true }];
    throw error;
  }
}

function unlessForbidden(error: unknown): undefined {
  if (!hasStatus(error, 403)) throw error;
}

/** Finds the state namespace: the context's or the subject's if a daemon keeps its ledger there, else by label. */
export async function findStateNamespace(client: KubeClient, subject: string | undefined): Promise<string> {
  const own = client.transport.access.namespace;
  const nearby: Candidate[] = [];
  for (const namespace of new Set([own, subject ?? own])) {
    const object = await client.get(KINDS.ConfigMap, namespace, LEDGER_NAME).catch(unlessForbidden);
    if (object !== undefined) nearby.push(...candidatesIn(object, subject));
  }
  const near = nearby.find(({ hasDaemon }) => hasDaemon);
  if (near) return near.namespace;

  const labelled = await client.list({ kind: KINDS.ConfigMap, labelSelector: STATE_LABEL }).catch(unlessForbidden);
  if (!labelled && nearby.length === 0) {
    throw new StateForbidden(
      `there is no ledger in ${own}, and you may not search other namespaces. Pass --state-namespace.`,
    );
  }
  const all = labelled?.flatMap((object) => candidatesIn(object, subject)) ?? [];
  const daemons = all.filter(({ hasDaemon }) => hasDaemon).map(({ namespace }) => namespace);
  if (daemons.length > 1)
    throw new UserError(`there are ledgers in ${daemons.join(", ")}. Choose one with --state-namespace.`);
  return daemons[0] ?? nearby[0]?.namespace ?? (all.length === 1 ? all[0]?.namespace : undefined) ?? own;
}
