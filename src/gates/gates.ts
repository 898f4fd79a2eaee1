import { formatDuration, formatTime, HOUR } from "../base/duration.ts";
import { plural } from "../base/text.ts";
import type { Config } from "../config/schema.ts";
import { keyOf } from "../flink/names.ts";
import { changesNonce, isIrreversible } from "../plan/step.ts";
import type { Finding } from "../rules/rule.ts";
import { pauseAt } from "../store/controls.ts";
import type { Block } from "../store/ledger.ts";
import type { Action } from "../store/records.ts";
import type { Tables } from "../store/tables.ts";
import { freezeAt } from "./freezes.ts";

const MAX_FOLLOW_UPS_PER_HOUR = 10;

export interface Passage {
  finding: Finding;
  tables: Tables;
  config: Config;
  now: number;
  /** A person runs `fix`, which overrules an earlier undo and our having given up. */
  isByHand?: boolean;
}

type Gate = (passage: Passage) => Block | undefined;

const sameRule = ({ finding, tables }: Passage): Action[] =>
  tables.actionsFor(finding.resource).filter(({ rule }) => rule === finding.rule.id);

const undone: Gate = (passage) => {
  const last = sameRule(passage).findLast(
    ({ landed, resource }) => landed > 0 && resource.uid === passage.finding.resource.uid,
  );
  if (passage.isByHand || last?.purpose !== "undo") return undefined;
  return {
    gate: "undo",
    reason: `${last.by} undid this fix at ${formatTime(last.at)}; only the fix command applies it again`,
  };
};

const givenUp: Gate = ({ finding, tables, isByHand }) => {
  const gaveUp = tables.incidents.get(keyOf(finding.resource))?.gaveUp;
  const holds = !isByHand && gaveUp?.rule === finding.rule.id && gaveUp.resumeId === tables.resumeId;
  return holds ? { gate: "limits", reason: gaveUp.reason, isFinal: true } : undefined;
};

export const pause = ({ tables, now }: Pick<Passage, "tables" | "now">): Block | undefined => {
  if (tables.controls.isPauseUnreadable)
    return { gate: "pause", reason: "the stored pause cannot be read; resume clears it" };
  const current = pauseAt(tables.controls, now);
  const until = current?.until ? ` until ${formatTime(current.until)}` : "";
  return current && { gate: "pause", reason: `paused by ${current.by}${until}: ${current.reason}` };
};

const freeze: Gate = ({ config, now }) => {
  const current = freezeAt(config.freezes, now);
  return current && { gate: "freeze", reason: `frozen until ${formatTime(current.until)}: ${current.reason}` };
};

const storm: Gate = ({ finding, tables, now }) => {
  const current = finding.steps.some(isIrreversible) ? tables.stormAt(now) : undefined;
  return current && { gate: "storm", reason: "many resources went wrong at once, and this fix has no undo" };
};

const breaker: Gate = ({ finding, tables }) => {
  const state = tables.breakerOf(finding.rule.id);
  if (state?.latchedAt === undefined) return undefined;
  return {
    gate: "breaker",
    reason: `this rule failed ${plural(state.failures, "verification")} in a row; resume lifts the breaker`,
  };
};

export const attemptsWithin = (actions: readonly Action[], per: number, now: number): number =>
  actions.filter(({ purpose, at }) => purpose === "attempt" && now - at < per).length;

const limits: Gate = (passage) => {
  const { finding, tables, config, now, isByHand } = passage;
  const { perResource, global } = config.limits;
  const incident = tables.incidents.get(keyOf(finding.resource))?.id;
  const didRedeploy = (action: Action): boolean =>
    incident !== undefined && action.incident === incident && action.landed > 0 && changesNonce(action.steps);
  if (!isByHand && changesNonce(finding.steps) && tables.actionsFor(finding.resource).some(didRedeploy)) {
    return { gate: "limits", reason: "we have already redeployed the job once in this incident", isFinal: true };
  }
  if (finding.purpose !== "attempt") return undefined;
  if (attemptsWithin(sameRule(passage), perResource.per, now) >= perResource.max) {
    const reason = `the limit of ${plural(perResource.max, "attempt")} per ${formatDuration(perResource.per)} on one resource is used up`;
    return { gate: "limits", reason, isFinal: true };
  }
  if (attemptsWithin(tables.actions.values(), global.per, now) < global.max) return undefined;
  return {
    gate: "limits",
    reason: `the overall limit of ${plural(global.max, "attempt")} per ${formatDuration(global.per)} is used up`,
  };
};

/** Follow-ups and cleanups spend no budget, so this is what ends a fight with someone who keeps reverting them. */
const repetition: Gate = (passage) => {
  const { finding, now } = passage;
  if (finding.purpose === "attempt") return undefined;
  const recent = sameRule(passage).filter(({ purpose, at }) => purpose === finding.purpose && now - at < HOUR);
  if (recent.length < MAX_FOLLOW_UPS_PER_HOUR) return undefined;
  return { gate: "limits", reason: `${recent.length} ${finding.purpose}s in an hour did not hold`, isFinal: true };
};

const GATES = [undone, givenUp, pause, freeze, storm, breaker, limits, repetition];

/** The first objection from the gates that the ledger and the clock decide. Ignore, mode and approval come apart. */
export function checkGates(passage: Passage): Block | undefined {
  for (const gate of passage.finding.purpose === "cleanup" ? [repetition] : GATES) {
    const block = gate(passage);
    if (block) return block;
  }
  return undefined;
}
