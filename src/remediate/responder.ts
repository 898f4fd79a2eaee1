import { SECOND } from "../base/duration.ts";
import { modeOf } from "../config/policy.ts";
import type { Config, Mode } from "../config/schema.ts";
import { checkIgnore } from "../detect/ignore.ts";
import type { FlinkResource } from "../flink/resource.ts";
import type { Lookups } from "../flink/view.ts";
import { checkGates } from "../gates/gates.ts";
import { isIrreversible } from "../plan/step.ts";
import type { Finding } from "../rules/rule.ts";
import { isInDate } from "../store/controls.ts";
import type { Block, Ledger } from "../store/ledger.ts";
import type { Action, PendingPlan } from "../store/records.ts";
import { planIdFor } from "./confirm.ts";
import { approvalFor, awaitsVerification, continuing, unfinishedAttempt } from "./continuation.ts";
import { describeSteps, type Executor, type Outcome, stepsToTake } from "./execute.ts";
import type { Incidents } from "./incidents.ts";
import { TIME_TO_GATHER } from "./storm.ts";
import type { Writer } from "./writer.ts";

export interface ResponderParts {
  config: Config;
  ledger: Ledger;
  incidents: Incidents;
  executor: Executor;
  writer: Writer;
  lookups: Lookups;
  confirm(finding: Finding): Promise<Finding | undefined>;
  /** Throws once this replica may not even ask for a dry run. */
  mayValidate(): void;
}

/** How a write ended, or when to look again; undefined when the finding has to wait for something else. */
export type Response = Outcome | { outcome: "deferred"; until: number } | undefined;

const NEEDS_APPROVAL: Block = { gate: "approval", reason: "the plan needs a person's approval" };
const BEING_VERIFIED: Block = { gate: "verification", reason: "the fix is applied, and being verified" };
const AFTER_REFUSAL = 3 * SECOND;

/** Takes a finding through the gates, to a write or to the reason that there is none. */
export class Responder {
  constructor(private readonly parts: ResponderParts) {}

  async respond(found: Finding, resource: FlinkResource | undefined): Promise<Response> {
    const { config, ledger, incidents, lookups } = this.parts;
    const ignore = await checkIgnore(found, resource, lookups);
    const mode = modeOf(config, found.rule, resource ?? found.resource);
    const interrupted = unfinishedAttempt(found, ledger.tables, Date.now());
    const finding = continuing(found, interrupted);
    const incident = incidents.track(finding, mode, ignore?.isIgnored ?? false);
    const waitFor = (waitingFor: Block): undefined => {
      incidents.update(finding.resource, { waitingFor, pending: undefined });
    };

    if (finding.verdict === "alert" && (!finding.restoreTemplate || mode === "dry-run" || ignore)) {
      return waitFor({ gate: "person", reason: "there is no safe plan" });
    }
    if (ignore) {
      incidents.update(finding.resource, { pending: undefined });
      return void incidents.block(finding, ignore);
    }
    if (awaitsVerification(finding, ledger.tables)) return waitFor(BEING_VERIFIED);
    const gathered = finding.steps.some(isIrreversible) ? incident.openedAt + TIME_TO_GATHER : 0;
    const isGathering = Date.now() < gathered;
    if (mode === "dry-run") return isGathering ? { outcome: "deferred", until: gathered } : this.#pretend(finding);

    const consent = this.#seekConsent(finding, mode, interrupted);
    if (!consent.pending) incidents.update(finding.resource, { pending: undefined });
    if (consent.pending && !consent.approval && finding.verdict === "alert") {
      return void incidents.update(finding.resource, {
        waitingFor: { gate: "person", reason: "no checkpoint is known; approve --from names one" },
      });
    }
    if (isGathering && (consent.approval || !consent.pending)) return { outcome: "deferred", until: gathered };
    return this.#act(finding, resource, mode, consent);
  }

  /** Our own leftovers open no incident, and pass every gate but ignore and dry-run. */
  async cleanUp(finding: Finding, resource: FlinkResource | undefined): Promise<Response> {
    const { config, executor, lookups, confirm } = this.parts;
    const mode = modeOf(config, finding.rule, resource ?? finding.resource);
    const check = (): Block | undefined => this.#checkGates(finding);
    if (mode === "dry-run" || check() || (await checkIgnore(finding, resource, lookups))) return undefined;
    return executor.carryOut({ finding, resource, mode, check, confirm: () => confirm(finding) });
  }

  #checkGates(finding: Finding): Block | undefined {
    const { ledger, config } = this.parts;
    return checkGates({ finding, tables: ledger.tables, config, now: Date.now() });
  }

  #seekConsent(
    finding: Finding,
    mode: Mode,
    interrupted: Action | undefined,
  ): { pending?: PendingPlan; approval?: Action["approval"] } {
    const { incidents, ledger } = this.parts;
    const [planId, now] = [planIdFor(finding), Date.now()];
    if (interrupted?.approval && interrupted.planId === planId && isInDate(interrupted.approval, now)) {
      return { approval: interrupted.approval };
    }
    const isPartOfApproved = finding.purpose === "follow-up" && (!interrupted || interrupted.landed > 0);
    if (finding.verdict === "fix" && (mode === "enforce" || isPartOfApproved)) return {};
    if (this.#checkGates(finding)?.isFinal) return {};
    const pending = incidents.propose(finding, planId);
    return { pending, approval: approvalFor(finding.resource.uid, pending, ledger.tables, now) };
  }

  async #act(
    finding: Finding,
    resource: FlinkResource | undefined,
    mode: "approve" | "enforce",
    { pending, approval }: { pending?: PendingPlan; approval?: Action["approval"] },
  ): Promise<Response> {
    const { incidents, executor, ledger, confirm } = this.parts;
    const { tables, problem } = ledger;
    const steps = stepsToTake(finding, approval?.from);
    if (pending && approval) {
      const detail = `${approval.by} approved the plan: ${describeSteps(steps)}`;
      incidents.announceOnce(finding, `approved:${approval.id}`, { type: "approved", by: approval.by, detail, steps });
    }
    const isApproved = (): boolean =>
      !pending ||
      (approval !== undefined && approvalFor(finding.resource.uid, pending, tables, Date.now())?.id === approval.id);
    const check = (): Block | undefined =>
      this.#checkGates({ ...finding, steps }) ?? (isApproved() ? undefined : NEEDS_APPROVAL);
    const block = problem
      ? { gate: "ledger", reason: problem }
      : (check() ?? (steps.length === 0 ? NEEDS_APPROVAL : undefined));
    if (block === NEEDS_APPROVAL) return void incidents.update(finding.resource, { waitingFor: NEEDS_APPROVAL });
    if (block) return void incidents.block(finding, block);
    const refusal = tables
      .actionsFor(finding.resource)
      .findLast(({ phase, planId }) => phase === "refused" && planId === planIdFor(finding));
    if (refusal && Date.now() < refusal.at + AFTER_REFUSAL)
      return { outcome: "deferred", until: refusal.at + AFTER_REFUSAL };

    const result = await executor.carryOut({
      finding,
      resource,
      mode,
      approval,
      check,
      confirm: () => confirm(finding),
    });
    if (result.outcome === "blocked") incidents.block(finding, result.block);
    else if (result.outcome === "refused")
      incidents.update(finding.resource, { pending: undefined, waitingFor: { gate: "refused", reason: result.why } });
    else if (result.outcome === "written") {
      incidents.update(finding.resource, { pending: undefined, gaveUp: undefined, waitingFor: BEING_VERIFIED });
    }
    return result;
  }

  /** The same path with a different last step. */
  async #pretend(finding: Finding): Promise<undefined> {
    const { incidents, writer, mayValidate } = this.parts;
    const { resource, rule, steps, verdict } = finding;
    incidents.update(resource, { pending: undefined });
    const block = this.#checkGates(finding);
    if (block) return void incidents.block(finding, block);
    incidents.update(resource, { waitingFor: { gate: "mode", reason: "the rule is in dry run here" } });
    const key = `would-fix:${rule.id}:${verdict}`;
    if (incidents.hasAnnounced(resource, key)) return;
    const would = verdict === "fix" ? "Would do this" : "Would ask for approval to do this";
    const detail = `${would}: ${describeSteps(steps)} ${await writer.validate(steps, mayValidate)}`;
    incidents.announceOnce(finding, key, { type: "would-fix", gate: "mode", detail, steps });
  }
}
