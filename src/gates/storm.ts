import { SECOND } from "../base/duration.ts";
import { keyOf } from "../flink/names.ts";
import { isIrreversible } from "../plan/step.ts";
import type { Gate } from "./gate.ts";

/** A fix with no undo waits this long, so that a storm is seen before its first victims are acted on. */
const TIME_TO_GATHER = 2 * SECOND;

export const storm: Gate = {
  name: "storm",
  check({ finding, steps, tables, now, isByHand, lacksApproval, despiteStorm }) {
    if (!steps.some(isIrreversible)) return undefined;
    const current = tables.stormAt(now);
    if (current && current.since !== despiteStorm) {
      return {
        reason: "many resources went wrong at once, and this fix has no undo; approve or fix goes ahead all the same",
      };
    }
    const until = (tables.incidents.get(keyOf(finding.resource))?.openedAt ?? 0) + TIME_TO_GATHER;
    const isEarly = now < until && !isByHand && !lacksApproval;
    return isEarly ? { reason: "a storm may be starting", until } : undefined;
  },
};
