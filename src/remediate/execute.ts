import { MINUTE, SECOND } from "../base/duration.ts";
import { newId } from "../base/ids.ts";
import { sleep } from "../base/sleep.ts";
import type { Config, Mode } from "../config/schema.ts";
import { keyOf } from "../flink/names.ts";
import type { FlinkResource } from "../flink/resource.ts";
import { isDeleting } from "../flink/state.ts";
import { pause } from "../gates/gates.ts";
import { explainFailure, FencedError } from "../kube/errors.ts";
import { type Step, specChangesOf } from "../plan/step.ts";
import { restoreFrom } from "../rules/rescue/restore.ts";
import type { Finding, Purpose } from "../rules/rule.ts";
import type { Block, Ledger } from "../store/ledger.ts";
import type { Action } from "../store/records.ts";
import { countingWindow } from "../store/retention.ts";
import { planIdFor } from "./confirm.ts";
import type { Recorder } from "./recorder.ts";
import type { Draft, TransitionType } from "./transition.ts";
import type { WriteResult, Writer } from "./writer.ts";

export interface Order {
  finding: Finding;
  resource: FlinkResource | undefined;
  mode: Exclude<Mode, "dry-run">;
  /** Draws the plan again from fresh reads; undefined when it no longer stands. */
  confirm(): Promise<Finding | undefined>;
  /** The gates, run again as the intent is stored. */
  check(): Block | undefined;
  approval?: Action["approval"];
  by?: string;
}

export type Outcome = WriteResult | { outcome: "blocked"; block: Block };

export interface ExecutorParts {
  ledger: Ledger;
  writer: Writer;
  recorder: Recorder;
  config: Config;
  fence?: () => void;
  signal?: AbortSignal;
}

/** How long a command may still be carrying out an intent of its own. */
export const COMMAND_TIMEOUT = MINUTE;
const EVIDENCE_LIFETIME = 5 * SECOND;
const ANNOUNCED_AS: Record<Purpose, TransitionType> = {
  attempt: "acted",
  "follow-up": "acted",
  cleanup: "cleaned",
  undo: "undone",
};

export const describeSteps = (steps: readonly Step[]): string =>
  `${steps.map(({ description }) => description).join(". ")}.`;

/** The steps to take, once an approver has had the chance to name another path to restore from. */
export const stepsToTake = (
  { steps, restoreTemplate }: Pick<Finding, "steps" | "restoreTemplate">,
  from: string | undefined,
): Step[] => (from !== undefined && restoreTemplate ? restoreFrom(restoreTemplate, from) : steps);

/** Takes a plan from intent to write: no intent in the ledger, no write. */
export class Executor {
  constructor(private readonly parts: ExecutorParts) {}

  async carryOut(order: Order): Promise<Outcome> {
    const { ledger } = this.parts;
    let unconfirmed: Outcome = { outcome: "stale" };
    const confirming = order.confirm().catch((error: unknown): undefined => {
      unconfirmed = {
        outcome: "blocked",
        block: { gate: "evidence", reason: `the plan could not be confirmed: ${explainFailure(error)}` },
      };
    });
    // In a race with the operator, the intent is stored while the confirmation is still on its way.
    const finding = order.finding.rule.urgent ? order.finding : await confirming;
    if (!finding) return unconfirmed;
    const action = this.#intentFor(finding, order);
    const [block, confirmed] = await Promise.all([ledger.reserve(action, order.check), confirming]);
    if (block) return { outcome: "blocked", block };

    if (!confirmed) {
      ledger.tables.actions.put(action.id, undefined);
      return unconfirmed;
    }

    const { result, landed, generation } = await this.#write(action);
    const draft = { evidence: finding.evidence, reason: finding.reason, verdict: finding.verdict, mode: order.mode };
    if (result.outcome === "stale" && landed === 0) {
      ledger.tables.actions.put(action.id, undefined);
    } else if (result.outcome === "refused") {
      ledger.tables.updateAction(action.id, { phase: "refused", landed, generation });
      this.#announce(action, {
        ...draft,
        type: "refused",
        detail: `The API server refused the fix: ${result.why}`,
        steps: action.steps,
      });
    } else if (result.outcome !== "uncertain") {
      this.#conclude({ ...action, generation }, landed, draft);
    }
    return result;
  }

  /** Settles an intent whose writer crashed or got no answer, by reading what reached the cluster. */
  async recover(action: Action): Promise<void> {
    let landed = 0;
    for (const step of action.steps) {
      if (!(await this.parts.writer.hasLanded(step, action.wasDeleting === true))) break;
      landed += 1;
    }
    this.#conclude(action, landed, {});
  }

  #intentFor(finding: Finding, { resource, approval, by }: Order): Action {
    const { tables } = this.parts.ledger;
    const at = Date.now();
    const isVerifying = ({ rule, phase, resource }: Action): boolean =>
      rule === finding.rule.id && phase === "verifying" && resource.uid === finding.resource.uid;
    return {
      id: newId(),
      rule: finding.rule.id,
      purpose: finding.purpose,
      resource: finding.resource,
      at,
      countsUntil: at + countingWindow(this.parts.config),
      planId: planIdFor(finding),
      steps: stepsToTake(finding, approval?.from),
      landed: 0,
      phase: "intent",
      joined: (finding.purpose === "follow-up" && tables.actionsFor(finding.resource).some(isVerifying)) || undefined,
      wasDeleting: (resource && isDeleting(resource)) || undefined,
      incident: tables.incidents.get(keyOf(finding.resource))?.id,
      jobId: resource?.jobId,
      by,
      approval,
    };
  }

  async #write(action: Action): Promise<{ result: WriteResult; landed: number; generation?: number | undefined }> {
    const { writer, ledger, fence, signal } = this.parts;
    let deadline = action.at + EVIDENCE_LIFETIME;
    const mayWrite = (): void => {
      fence?.();
      if (Date.now() > deadline || signal?.aborted) throw new FencedError("the evidence is too old by now");
      const isPausable = action.purpose === "attempt" || action.purpose === "follow-up";
      if (isPausable && pause({ tables: ledger.tables, now: Date.now() })) throw new FencedError("paused");
    };
    let generation: number | undefined;
    for (const [landed, step] of action.steps.entries()) {
      deadline += step.delayMs ?? 0;
      if (step.delayMs) await sleep(step.delayMs, signal);
      const result = await writer.apply(step, mayWrite);
      if (result.outcome !== "written") return { result, landed, generation };
      if (specChangesOf([step]).length > 0) generation = result.generation;
      deadline = Date.now() + EVIDENCE_LIFETIME;
    }
    return { result: { outcome: "written", generation }, landed: action.steps.length, generation };
  }

  #conclude(action: Action, landed: number, draft: Partial<Draft>): void {
    const isFix = action.purpose === "attempt" || action.purpose === "follow-up";
    const phase = landed === 0 ? "abandoned" : isFix ? "verifying" : "done";
    const unfinished = landed < action.steps.length || undefined;
    this.parts.ledger.tables.updateAction(action.id, { phase, landed, unfinished, generation: action.generation });
    const steps = action.steps.slice(0, landed);
    if (landed > 0)
      this.#announce(action, { ...draft, type: ANNOUNCED_AS[action.purpose], detail: describeSteps(steps), steps });
    else this.#announce(action, { type: "abandoned", detail: "A fix was interrupted before it changed anything." });
  }

  #announce({ id, resource, rule, purpose, by, approval }: Action, draft: Draft): void {
    this.parts.recorder.announce(
      { mode: "enforce", resource, rule, purpose, by: by ?? approval?.by, ...draft },
      by && id,
    );
  }
}
