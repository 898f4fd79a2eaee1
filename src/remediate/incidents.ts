import { newId } from "../base/ids.ts";
import type { Mode } from "../config/schema.ts";
import { keyOf, type ResourceName } from "../flink/names.ts";
import { findRule } from "../rules/index.ts";
import { type Finding, SEVERITIES } from "../rules/rule.ts";
import type { Block } from "../store/ledger.ts";
import type { Incident, PendingPlan } from "../store/records.ts";
import type { Tables } from "../store/tables.ts";
import { describeSteps } from "./execute.ts";
import type { Recorder } from "./recorder.ts";
import type { StormGuard } from "./storm.ts";
import type { Draft } from "./transition.ts";

// A plan that keeps changing, as a new orphan's does every few seconds, is announced only so often.
const MAX_PROPOSALS_ANNOUNCED = 3;

const aboutFinding = ({ rule, resource, verdict, reason, evidence }: Finding) => ({
  rule: rule.id,
  resource,
  verdict,
  reason,
  evidence,
});

/** One incident per resource, however often the symptom flickers or the rule changes. Each thing is said once. */
export class Incidents {
  constructor(
    private readonly tables: Tables,
    private readonly recorder: Recorder,
    private readonly storm: StormGuard,
  ) {}

  of(name: ResourceName): Incident | undefined {
    return this.tables.incidents.get(keyOf(name));
  }

  track(finding: Finding, mode: Mode, isIgnored: boolean): Incident {
    const { rule, resource, verdict, reason } = finding;
    const previous = this.of(resource);
    const now = Date.now();
    const incident: Incident = {
      ...(previous ?? {
        id: newId(),
        resource,
        openedAt: now,
        announced: [],
        inStorm: this.tables.stormAt(now) && true,
      }),
      rule: rule.id,
      phase: "Detected",
      severity: finding.severity,
      cause: finding.cause,
      causeText: finding.causeText,
      advice: finding.advice,
      evidence: finding.evidence,
      verdict,
      mode,
      reason,
      ignored: isIgnored || undefined,
      preventive: finding.preventive || undefined,
    };
    this.tables.incidents.put(keyOf(resource), incident);
    const news = {
      type: previous ? "changed" : "opened",
      detail: reason,
      escalated: previous && this.#isEscalation(previous, incident),
    } as const;
    const isUnfixed = verdict === "alert" && this.#hasTriedInVain(incident);
    const variant = isIgnored ? "ignored" : finding.preventive ? "preventive" : isUnfixed ? "unfixed" : "";
    this.announceOnce(finding, `found:${rule.id}:${verdict}:${variant}`, { ...news, steps: finding.steps });
    if (!previous) this.storm.noteOpened(incident);
    return incident;
  }

  hasAnnounced(name: ResourceName, key: string): boolean {
    return this.of(name)?.announced.includes(key) ?? false;
  }

  announceOnce(finding: Finding, key: string, draft: Draft): void {
    const incident = this.of(finding.resource);
    if (!incident || incident.announced.includes(key)) return;
    this.update(finding.resource, { announced: [...incident.announced, key] });
    this.recorder.announce({ ...aboutFinding(finding), ...draft });
  }

  block(finding: Finding, { gate, reason, isFinal }: Block): void {
    const { rule, resource } = finding;
    const { resumeId } = this.tables;
    this.update(resource, { waitingFor: { gate, reason } });
    if (isFinal && this.of(resource)?.mode !== "dry-run") {
      this.update(resource, { gaveUp: { rule: rule.id, reason, resumeId }, pending: undefined });
      const detail = `Gave up, because ${reason}. It needs a person; resume lets the rule try again.`;
      this.announceOnce(finding, `gave-up:${rule.id}:${resumeId}`, { type: "gave-up", gate, detail });
    } else {
      this.announceOnce(finding, `blocked:${rule.id}:${gate}`, {
        type: "blocked",
        gate,
        detail: `Not fixing it: ${reason}.`,
      });
    }
  }

  /** Puts the plan where `approve` finds it. */
  propose(finding: Finding, planId: string): PendingPlan {
    const { rule, resource, reason, evidence, steps, restoreTemplate } = finding;
    const incident = this.of(resource);
    if (incident?.pending?.planId === planId) return incident.pending;
    const pending = { proposal: newId(), rule: rule.id, planId, reason, evidence, steps, restoreTemplate };
    this.update(resource, { pending });
    const earlier = incident?.announced.filter((key) => key.startsWith(`proposal:${rule.id}:`)) ?? [];
    if (steps.length > 0 && earlier.length < MAX_PROPOSALS_ANNOUNCED) {
      const draft: Draft = {
        type: "approval-needed",
        gate: "approval",
        detail: `Waiting for approval to: ${describeSteps(steps)}`,
        steps,
      };
      this.announceOnce(finding, `proposal:${rule.id}:${pending.proposal}`, draft);
    }
    return pending;
  }

  resolve(name: ResourceName, detail: string, healthyAt?: number): void {
    const incident = this.of(name);
    if (!incident) return;
    const { resource, rule, openedAt, id } = incident;
    const didAct = this.tables.actionsFor(name).some((action) => action.incident === id && action.landed > 0);
    const repairMs = didAct && healthyAt !== undefined ? Math.max(0, healthyAt - openedAt) : undefined;
    this.recorder.announce({ type: "resolved", resource, rule, detail, repairMs });
    this.tables.incidents.put(keyOf(name), undefined);
  }

  update(name: ResourceName, change: Partial<Incident>): void {
    const incident = this.of(name);
    if (incident) this.tables.incidents.put(keyOf(name), { ...incident, ...change });
  }

  #isEscalation(previous: Incident, current: Incident): boolean {
    const rank = ({ rule, preventive }: Incident): number =>
      preventive ? 0 : SEVERITIES.indexOf(findRule(rule)?.severity ?? "info");
    const isUnfixed = current.verdict === "alert" && this.#hasTriedInVain(current);
    return rank(current) > rank(previous) || Boolean(previous.ignored) || isUnfixed;
  }

  /** While a fix is being verified, a lingering symptom is no news. */
  #hasTriedInVain({ id, resource }: Incident): boolean {
    const last = this.tables
      .actionsFor(resource)
      .findLast(({ incident, purpose }) => incident === id && purpose !== "cleanup");
    return last !== undefined && last.phase !== "verifying" && last.phase !== "intent";
  }
}
