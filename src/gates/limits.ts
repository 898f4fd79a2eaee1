import { formatDuration, HOUR } from "../base/duration.ts";
import { plural } from "../base/text.ts";
import { keyOf } from "../flink/names.ts";
import type { Action } from "../store/records.ts";
import type { Tables } from "../store/tables.ts";
import { actionsOfRule, type Gate, type Objection, type Passage } from "./gate.ts";

const MAX_FOLLOW_UPS_PER_HOUR = 10;

export const attemptsWithin = (actions: readonly Action[], per: number, now: number): number =>
  actions.filter(({ purpose, at, webhookDown }) => purpose === "attempt" && !webhookDown && now - at < per).length;

/** A first start among many finished jobs makes a prevention for each, which must not hold real fixes. */
export const overallAttemptsWithin = (tables: Tables, per: number, now: number): number =>
  attemptsWithin(
    tables.actions.values().filter(({ preventive }) => !preventive),
    per,
    now,
  );

/** Having given up lasts until `resume`, not until the limit's window slides. */
export const givenUp: Gate = {
  name: "limits",
  check({ finding, tables, isByHand }) {
    const gaveUp = tables.incidents.get(keyOf(finding.resource))?.gaveUp;
    const holds = !isByHand && gaveUp?.rule === finding.rule.id && gaveUp.resumeId === tables.resumeId;
    return holds ? { reason: gaveUp.reason, isFinal: true } : undefined;
  },
};

export const limits: Gate = {
  name: "limits",
  holdsCleanup: true,
  check: (passage) => (passage.finding.purpose === "attempt" ? checkBudget(passage) : checkRepetition(passage)),
};

function checkBudget(passage: Passage): Objection | undefined {
  const { finding, tables, config, now } = passage;
  const { perResource, global } = config.limits;
  const earlier = actionsOfRule(passage);
  if (attemptsWithin(earlier, perResource.per, now) >= perResource.max) {
    const limit = `${plural(perResource.max, "attempt")} per ${formatDuration(perResource.per)}`;
    const refusal = earlier.at(-1)?.refusal;
    const last = refusal ? `, and the last was refused: ${refusal}` : "";
    return { reason: `the limit of ${limit} on one resource is used up${last}`, isFinal: true };
  }
  if (finding.preventive || overallAttemptsWithin(tables, global.per, now) < global.max) return undefined;
  return {
    reason: `the overall limit of ${plural(global.max, "attempt")} per ${formatDuration(global.per)} is used up`,
  };
}

/** Follow-ups and cleanups spend no budget, so this is what ends a fight with someone who keeps reverting them. */
function checkRepetition(passage: Passage): Objection | undefined {
  const { finding, now } = passage;
  const recent = actionsOfRule(passage).filter(({ purpose, at }) => purpose === finding.purpose && now - at < HOUR);
  if (recent.length < MAX_FOLLOW_UPS_PER_HOUR) return undefined;
  return { reason: `${recent.length} ${finding.purpose}s in an hour did not hold`, isFinal: true };
}
