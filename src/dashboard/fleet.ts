import { truncate } from "../base/text.ts";
import { Cache } from "../flink/cache.ts";
import { type FlinkKind, type ResourceName, type ResourceRef, refOf } from "../flink/names.ts";
import { readResource } from "../flink/resource.ts";
import { rootCause } from "../flink/root-cause.ts";
import { isDeleting, isHealthy, isSuspended } from "../flink/state.ts";
import { Unknown } from "../flink/unknown.ts";
import type { Fleet, Health, HealthCounts } from "./api.ts";

const MAX_LISTED = 200;
// The page goes by each resource's own status, so that it needs no right to read anything else.
const STATUS_ONLY = new Cache(() => new Unknown("the dashboard reads only Flink resources"));

export interface Member extends ResourceRef {
  health: Exclude<Health, "troubled">;
  state: string;
  error: string | undefined;
}

export function readMember(kind: FlinkKind, object: unknown): Member {
  const resource = readResource(kind, object);
  const { job, jobState, jobManagerStatus, lifecycleState, malformed, error } = resource;
  const health = !isHealthy(resource, STATUS_ONLY) ? "notRunning" : isSuspended(resource) ? "suspended" : "healthy";
  const state = isDeleting(resource) ? "DELETING" : ((job && jobState) ?? jobManagerStatus ?? lifecycleState);
  const cause = malformed ?? (error && rootCause(error));
  return { ...refOf(resource), health, state: state ?? "NO STATUS", error: cause && truncate(cause, 300) };
}

const noCounts = (): HealthCounts => ({ healthy: 0, suspended: 0, notRunning: 0, troubled: 0 });

export function summarizeFleet(
  members: readonly Member[],
  troubledUids: ReadonlySet<string>,
  commandFor: (name: ResourceName) => string,
): Pick<Fleet, "counts" | "namespaces" | "notRunning"> {
  const counts = noCounts();
  const byNamespace = new Map<string, HealthCounts>();
  for (const { uid, namespace, health } of members) {
    const own = byNamespace.get(namespace) ?? noCounts();
    byNamespace.set(namespace, own);
    for (const tally of [counts, own]) tally[troubledUids.has(uid) ? "troubled" : health] += 1;
  }
  const namespaces = [...byNamespace]
    .sort(([x, a], [y, b]) => b.troubled - a.troubled || b.notRunning - a.notRunning || x.localeCompare(y))
    .map(([name, counts]) => ({ name, counts }));
  const notRunning = members
    .filter(({ uid, health }) => health === "notRunning" && !troubledUids.has(uid))
    .sort((a, b) => a.namespace.localeCompare(b.namespace) || a.name.localeCompare(b.name))
    .slice(0, MAX_LISTED)
    .map((member) => ({ ...member, command: commandFor(member) }));
  return { counts, namespaces, notRunning };
}
