import { newest } from "../../flink/events.ts";
import { isJobHaData } from "../../flink/high-availability.ts";
import type { FlinkResource } from "../../flink/resource.ts";
import { rootCause } from "../../flink/root-cause.ts";
import { isWanted, jobManagerOf } from "../../flink/state.ts";
import { isUnknown, type OrUnknown, type Unknown } from "../../flink/unknown.ts";
import type { Context } from "../rule.ts";
import { findEnding } from "../shared/ending.ts";
import { describeEvent, isRecent, knownEvents, lastStartedAt, onsetOf } from "../shared/history.ts";
import { hasInheritedStatus } from "../shared/inheritance.ts";

export interface RestoreLoop {
  since: number | undefined;
  evidence: string;
  /** Set when the status alone suggests the loop, and what would prove it cannot be read. */
  missing: Unknown | undefined;
}

export const MAY_HAVE_FINISHED =
  "A job that finished looks the same once its JobManager is gone and its Events have expired: make sure that it should run";

/** A job's own HA ConfigMap points to its newest checkpoint, and a change of nonce would delete it. */
export async function hasJobHaData(
  { namespace, name }: FlinkResource,
  { lookups }: Context,
): Promise<OrUnknown<boolean>> {
  const stores = await lookups.haConfigMaps(namespace, name);
  return isUnknown(stores) ? stores : stores.some((store) => isJobHaData(store, name));
}

/** An application with no JobManager, which the operator tries again and again to restore. */
export function findRestoreLoop(
  resource: FlinkResource,
  context: Context,
  reasons: readonly string[],
): RestoreLoop | undefined {
  if (!resource.job || !isWanted(resource) || resource.jobState === "FINISHED") return undefined;
  const jobManager = jobManagerOf(resource, context.cache);
  if (isUnknown(jobManager) ? resource.jobManagerStatus !== "MISSING" : jobManager) return undefined;
  if (hasInheritedStatus(resource, context) || findEnding(resource, context)) return undefined;

  const statusSaysSo = resource.error?.includes("HA metadata") === true;
  const repeats = knownEvents(resource, context).filter(({ reason, count }) => reasons.includes(reason) && count >= 2);
  const event = newest(repeats);
  const missing = [jobManager, context.cache.eventsOf(resource)].find(isUnknown);
  if (event && event.lastAt > lastStartedAt(resource, context) && (statusSaysSo || isRecent(event, context))) {
    return { since: onsetOf(event, resource, context), evidence: describeEvent(event), missing };
  }
  if (!statusSaysSo || !missing) return undefined;
  return { since: undefined, evidence: `status.error: ${rootCause(resource.error ?? "")}`, missing };
}
