import { SECOND } from "../base/duration.ts";
import { KINDS } from "../flink/names.ts";
import type { KubeClient } from "../kube/client.ts";
import type { Lease } from "../kube/election.ts";
import { LEASE_NAME } from "./storage.ts";

// The reader's clock is not the leader's.
const CLOCK_SKEW = 10 * SECOND;

/** Who holds the Lease now; undefined when nobody has renewed it in time. */
export async function findLeader(client: KubeClient, namespace: string): Promise<string | undefined> {
  const { spec } = ((await client.get(KINDS.Lease, namespace, LEASE_NAME)) as Lease | undefined) ?? {};
  const expiresAt = Date.parse(spec?.renewTime ?? "") + (spec?.leaseDurationSeconds ?? 0) * SECOND;
  return Date.now() < expiresAt + CLOCK_SKEW ? spec?.holderIdentity || undefined : undefined;
}
