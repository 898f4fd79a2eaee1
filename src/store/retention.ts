import { DAY, HOUR } from "../base/duration.ts";
import type { Config } from "../config/schema.ts";
import type { ResourceRef } from "../flink/names.ts";
import { specChangesOf } from "../plan/step.ts";
import type { Action } from "./records.ts";
import type { Tables } from "./tables.ts";

const HISTORY_LENGTH = 50;
const KEPT_FOR_UNDO = 50;
const KEPT_FOR = 7 * DAY;

/** At least an hour: that long an approval must be known as used, and follow-ups are counted. */
export const countingWindow = ({ limits }: Config): number => Math.max(limits.perResource.per, limits.global.per, HOUR);

const isOpen = ({ phase }: Action): boolean => phase === "intent" || phase === "verifying";

/** An undo goes on blocking its rule, and a change to a spec stays listed, for as long as the resource exists. */
const lastsWithResource = (action: Action): boolean =>
  action.landed > 0 && (action.purpose === "undo" || specChangesOf(action.steps).length > 0);

export const isStillNeeded = (action: Action, now: number): boolean => isOpen(action) || now < action.countsUntil;

const briefForms = new WeakMap<Action, Action>();

/** All that the limits need. An action that is still open needs its steps too. */
export function withoutDetail(action: Action): Action {
  if (isOpen(action) || lastsWithResource(action)) return action;
  const brief = briefForms.get(action) ?? { ...action, steps: [] };
  briefForms.set(action, brief);
  return brief;
}

export function pruneHistory({ history }: Tables): void {
  if (history.size <= HISTORY_LENGTH) return;
  for (const { id } of history
    .values()
    .sort((a, b) => a.at - b.at)
    .slice(0, -HISTORY_LENGTH))
    history.put(id, undefined);
}

export function prune(tables: Tables, config: Config, now: number, exists: (resource: ResourceRef) => boolean): void {
  const window = countingWindow(config);
  const newestFirst = tables.actions.values().sort((a, b) => b.at - a.at);
  for (const [rank, action] of newestFirst.entries()) {
    // Limits may have been lengthened since the attempt was made.
    if (now < action.at + window && action.countsUntil < action.at + window) {
      tables.updateAction(action.id, { countsUntil: action.at + window });
    } else if (!isStillNeeded(action, now)) {
      const isRecent = now - action.at < KEPT_FOR && (rank < KEPT_FOR_UNDO || action.wasDeleting);
      if (!isRecent && !(lastsWithResource(action) && exists(action.resource)))
        tables.actions.put(action.id, undefined);
    }
  }
  for (const [uid, { resource }] of tables.observations.entries())
    if (!exists(resource)) tables.observations.put(uid, undefined);
}
