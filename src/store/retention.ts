import { DAY, HOUR } from "../base/duration.ts";
import type { Config } from "../config/schema.ts";
import type { ResourceRef } from "../flink/names.ts";
import { specChangesOf } from "../plan/step.ts";
import { type Action, isBeingVerified } from "./records.ts";
import type { Tables } from "./tables.ts";

const HISTORY_LENGTH = 50;
const KEPT_FOR_UNDO = 7 * DAY;

/** At least an hour: that long an approval must be known as used, and follow-ups are counted. */
export const countingWindow = ({ limits }: Config): number => Math.max(limits.perResource.per, limits.global.per, HOUR);

/** An undo goes on blocking its rule, and a change to a spec stays listed, for as long as the resource exists. */
const lastsWithResource = (action: Action): boolean =>
  action.landed > 0 && (action.purpose === "undo" || specChangesOf(action.steps).length > 0);

function stillMatters(action: Action, now: number, exists: (resource: ResourceRef) => boolean): boolean {
  if (action.phase === "intent" || isBeingVerified(action) || now < action.countsUntil) return true;
  const isRecent = now - action.at < KEPT_FOR_UNDO;
  // That we removed a finalizer is evidence about the next resource of the same name.
  if (action.wasDeleting) return isRecent;
  return (isRecent || lastsWithResource(action)) && exists(action.resource);
}

/** These few lines are for `status`. The whole history is in the audit log and in FlinkIncidents. */
export function pruneHistory({ history }: Tables): void {
  const oldestFirst = history.size > HISTORY_LENGTH ? history.values().sort((a, b) => a.at - b.at) : [];
  for (const { id } of oldestFirst.slice(0, -HISTORY_LENGTH)) history.put(id, undefined);
}

/** `exists` is true for a resource that cannot be seen. */
export function prune(tables: Tables, config: Config, now: number, exists: (resource: ResourceRef) => boolean): void {
  const window = countingWindow(config);
  for (const action of tables.actions.values()) {
    // Limits may have been lengthened since the attempt was made.
    if (now < action.at + window && action.countsUntil < action.at + window) {
      tables.updateAction(action.id, { countsUntil: action.at + window });
    } else if (!stillMatters(action, now, exists)) {
      tables.actions.put(action.id, undefined);
    }
  }
  for (const [uid, { resource }] of tables.observations.entries())
    if (!exists(resource)) tables.observations.put(uid, undefined);
}
