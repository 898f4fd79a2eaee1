import { MINUTE } from "../base/duration.ts";
import type { Finding } from "../rules/rule.ts";
import { isInDate } from "../store/controls.ts";
import type { Action, PendingPlan } from "../store/records.ts";
import type { Tables } from "../store/tables.ts";

const TIME_TO_FINISH = 10 * MINUTE;

const earlierActions = ({ rule, resource }: Finding, tables: Tables): Action[] =>
  tables.actionsFor(resource).filter((action) => action.rule === rule.id && action.resource.uid === resource.uid);

function coversTargets(actions: readonly Action[], { steps }: Finding): boolean {
  const touched = actions.flatMap((action) => action.steps.map(({ target }) => target.uid));
  return steps.every(({ target }) => touched.includes(target.uid));
}

/** The attempt that a crash or a conflict cut short, and that this finding would finish. */
export function unfinishedAttempt(finding: Finding, tables: Tables, now: number): Action | undefined {
  const last = earlierActions(finding, tables).at(-1);
  const isOpen =
    last?.unfinished && (last.purpose === "attempt" || last.purpose === "follow-up") && now - last.at < TIME_TO_FINISH;
  return isOpen && finding.steps.length > 0 && coversTargets([last], finding) ? last : undefined;
}

/** Finishing an interrupted attempt is no new attempt. */
export const continuing = (finding: Finding, interrupted: Action | undefined): Finding =>
  interrupted && finding.purpose === "attempt" ? { ...finding, purpose: "follow-up" } : finding;

/** The same objects have just been fixed, and that fix has not had its time yet. */
export function awaitsVerification(finding: Finding, tables: Tables): boolean {
  const earlier = earlierActions(finding, tables);
  const sinceUndo = earlier.slice(earlier.findLastIndex(({ purpose }) => purpose === "undo") + 1);
  const verifying = sinceUndo.filter(({ phase }) => phase === "verifying");
  return finding.purpose === "attempt" && finding.steps.length > 0 && coversTargets(verifying, finding);
}

/** An approval is good for one proposal of one plan, once, for an hour. */
export function approvalFor(uid: string, pending: PendingPlan, tables: Tables, now: number): Action["approval"] {
  const approval = tables.controls.approvals.get(uid);
  if (approval?.proposal !== pending.proposal || approval.planId !== pending.planId || !isInDate(approval, now))
    return undefined;
  const hasSteps = approval.from === undefined ? pending.steps.length > 0 : pending.restoreTemplate !== undefined;
  if (!hasSteps || tables.actions.values().some((action) => action.approval?.id === approval.id)) return undefined;
  return { id: approval.id, by: approval.by, at: approval.at, from: approval.from };
}
