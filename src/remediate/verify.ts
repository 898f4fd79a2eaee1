import { formatDuration } from "../base/duration.ts";
import { plural } from "../base/text.ts";
import type { Config } from "../config/schema.ts";
import type { Cache } from "../flink/cache.ts";
import type { ResourceName } from "../flink/names.ts";
import type { FlinkResource } from "../flink/resource.ts";
import { awaitsOperatorCleanup, endedByItself, isHealthy } from "../flink/state.ts";
import { findRule } from "../rules/index.ts";
import type { Action } from "../store/records.ts";
import type { Tables } from "../store/tables.ts";
import type { Recorder } from "./recorder.ts";

/** Since when the fault of a rule has been gone and the resource healthy; undefined while that is not so. */
export type CuredSince = (rule: string) => number | undefined;

export const isCured = (rule: string, resource: FlinkResource, cache: Cache): boolean =>
  isHealthy(resource, cache) || (findRule(rule)?.id === "finished-job-reconciling" && endedByItself(resource));

/** Decides whether fixes worked, by the resource's status and not by a patch's reply. */
export class Verifier {
  constructor(
    private readonly tables: Tables,
    private readonly recorder: Recorder,
    private readonly config: Config,
  ) {}

  /** Returns when to look again, or undefined when nothing is left to verify. */
  check(
    name: ResourceName,
    resource: FlinkResource | undefined,
    curedSince: CuredSince,
    now: number,
  ): number | undefined {
    const pending = this.tables.actionsFor(name).filter(({ phase }) => phase === "verifying");
    const due = pending.flatMap((action) => this.#checkOne(action, resource, curedSince, now) ?? []);
    return due.length > 0 ? Math.min(...due) : undefined;
  }

  #checkOne(
    action: Action,
    resource: FlinkResource | undefined,
    curedSince: CuredSince,
    now: number,
  ): number | undefined {
    const { within, stableFor } = this.config.verify;
    const isGone = resource?.uid !== action.resource.uid;
    if (action.wasDeleting && (isGone || (resource && !awaitsOperatorCleanup(resource)))) {
      return this.#settle(action, "verified", "The deletion went through.");
    }
    if (isGone) return this.#settle(action, "abandoned", "The resource was deleted before the fix could be verified.");
    const since = curedSince(action.rule);
    const due = since === undefined ? action.at + within : Math.max(since, action.at) + stableFor;
    if (now < due) return due;
    if (since === undefined)
      return this.#settle(action, "failed", `The resource did not become healthy within ${formatDuration(within)}.`);
    return this.#settle(action, "verified", `The resource has been healthy for ${formatDuration(stableFor)}.`);
  }

  #settle(action: Action, phase: "verified" | "failed" | "abandoned", detail: string): undefined {
    const { id, resource, rule, joined } = action;
    this.tables.updateAction(id, { phase });
    if (joined) return;
    this.recorder.announce({
      type: phase === "failed" ? "verification-failed" : phase,
      resource,
      rule,
      detail,
      dryRun: false,
    });
    if (phase !== "abandoned") this.#feedBreaker(rule, phase === "failed");
  }

  #feedBreaker(rule: string, hasFailed: boolean): void {
    const state = this.tables.breakerOf(rule);
    if (state?.latchedAt !== undefined) return;
    const failures = (state?.failures ?? 0) + 1;
    const latchedAt = hasFailed && failures >= this.config.breaker.failures ? Date.now() : undefined;
    this.tables.breakers.put(rule, hasFailed ? { failures, latchedAt, resumeId: this.tables.resumeId } : undefined);
    if (latchedAt === undefined) return;
    const detail = `${rule} failed ${plural(failures, "verification")} in a row, and fixes nothing until someone runs resume.`;
    this.recorder.announce({ type: "breaker-latched", rule, severity: "critical", detail });
  }
}
