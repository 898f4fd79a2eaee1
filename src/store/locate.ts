import { UserError } from "../base/errors.ts";
import { KINDS } from "../flink/names.ts";
import type { KubeClient } from "../kube/client.ts";
import { hasStatus } from "../kube/errors.ts";
import { decode, UnreadableDocument } from "./document.ts";
import { StateForbidden } from "./errors.ts";
import { findLeader } from "./leader.ts";
import type { RecordOf } from "./records.ts";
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
    const daemon = decode(data[DOCUMENT_KEY]).records.get(`daemons.${CURRENT}`) as RecordOf<"daemons"> | undefined;
    const watched = daemon?.namespaces;
    const isElsewhere = subject !== undefined && watched?.length && !watched.includes(subject);
    return isElsewhere ? [] : [{ namespace, hasDaemon: watched !== undefined }];
  } catch (error) {
    // Passing over a ledger that cannot be read would be a way around the block that it is.
    if (error instanceof UnreadableDocument) return [{ namespace, hasDaemon: true }];
    throw error;
  }
}

function unlessForbidden(error: unknown): undefined {
  if (!hasStatus(error, 403)) throw error;
}

/**
 * Finds the state namespace among the context's, the subject's and those with a labelled ledger. A trial run leaves a
 * ledger behind, so the one with a live Lease wins, and where that does not decide, the person has to.
 */
export async function findStateNamespace(
  client: KubeClient,
  subject: string | undefined,
  mustBeSure: boolean,
): Promise<string> {
  const own = client.transport.access.namespace;
  const nearby = await Promise.all(
    [...new Set([own, subject ?? own])].map((namespace) =>
      client.get(KINDS.ConfigMap, namespace, LEDGER_NAME).catch(unlessForbidden),
    ),
  );
  const labelled = await client.list({ kind: KINDS.ConfigMap, labelSelector: STATE_LABEL }).catch(unlessForbidden);
  const found = [...nearby, ...(labelled ?? [])].flatMap((object) => (object ? candidatesIn(object, subject) : []));
  const all = [...new Map(found.map((candidate) => [candidate.namespace, candidate])).values()];
  if (!labelled && all.length === 0) {
    throw new StateForbidden(
      `there is no ledger in ${own}, and you may not search other namespaces. Pass --state-namespace.`,
    );
  }

  const daemons = all.filter(({ hasDaemon }) => hasDaemon).map(({ namespace }) => namespace);
  const leaders = await Promise.all(daemons.map((namespace) => findLeader(client, namespace).catch(unlessForbidden)));
  const live = daemons.filter((_, index) => leaders[index]);
  const likely = live.length > 0 ? live : daemons;
  if (likely.length > 1) {
    const which = live.length > 0 ? "each with a running daemon" : "and none has a running daemon";
    throw new UserError(`there are ledgers in ${likely.join(", ")}, ${which}. Choose one with --state-namespace.`);
  }
  if (mustBeSure && !labelled && live.length === 0 && daemons.length > 0) {
    throw new UserError(
      `no daemon is running for the ledger in ${daemons[0]}, and you may not search other namespaces for one. Pass --state-namespace.`,
    );
  }
  const near = all.find(({ namespace }) => namespace === own || namespace === subject);
  return likely[0] ?? (near ?? (all.length === 1 ? all[0] : undefined))?.namespace ?? own;
}
