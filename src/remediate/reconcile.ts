import { formatDuration, MINUTE, SECOND } from "../base/duration.ts";
import type { Log } from "../base/log.ts";
import type { Config } from "../config/schema.ts";
import { type Evaluation, evaluate, type FirstSeen, findCleanup } from "../detect/evaluate.ts";
import { keyOf, type ResourceName } from "../flink/names.ts";
import type { FlinkResource } from "../flink/resource.ts";
import type { Context, Finding } from "../rules/rule.ts";
import type { Observations } from "../store/observations.ts";
import type { Tables } from "../store/tables.ts";
import { COMMAND_TIMEOUT, type Executor } from "./execute.ts";
import type { Incidents } from "./incidents.ts";
import type { Responder, Response } from "./responder.ts";
import { type CuredSince, isCured, type Verifier } from "./verify.ts";

export interface ReconcilerParts {
  config: Config;
  tables: Tables;
  incidents: Incidents;
  responder: Responder;
  executor: Executor;
  verifier: Verifier;
  observations: Observations;
  log: Log;
  context(): Context;
  isActive(): boolean;
}

/** Kept only while a resource has a symptom, an incident or a fix to verify. */
interface Notes {
  uid: string | undefined;
  firstSeen: FirstSeen;
  curedSince: Map<string, number>;
  lastTroubleAt: number;
  staleLooks: number;
  malformed?: string | undefined;
}

const RECHECK = 10 * SECOND;
const MAX_CACHE_LAG = 5 * MINUTE;
const NO_EVALUATION: Evaluation = { readUnwatched: false, firstSeen: new Map() };

/** Brings our dealings with one resource up to date with its current state. */
export class Reconciler {
  readonly #notes = new Map<string, Notes>();

  constructor(private readonly parts: ReconcilerParts) {}

  /** Returns when to look again even if no watch reports a change. */
  async reconcile(name: ResourceName): Promise<number | undefined> {
    const { config, incidents, responder, verifier, observations } = this.parts;
    const timeout = await this.#settleIntents(name);
    if (timeout) return timeout;
    const context = this.parts.context();
    const resource = context.cache.resource(name);
    const notes = this.#notesFor(name, resource);
    if (resource?.malformed) return this.#skip(resource, notes);
    if (resource && this.#isCacheBehind(resource, context.now)) return context.now + SECOND;

    if (resource) observations.store(resource);
    const evaluation = resource ? await evaluate(resource, context, config, notes.firstSeen) : NO_EVALUATION;
    if (!this.parts.isActive()) return undefined;
    notes.firstSeen = evaluation.firstSeen;
    const cleanup = await findCleanup(name, resource, context);
    const finding =
      this.#unlessReportedElsewhere(evaluation.finding) ?? (cleanup?.verdict === "fix" ? undefined : cleanup);
    const troubles = [finding?.rule.id, evaluation.finding?.rule.id, evaluation.waiting?.rule.id];
    const curedSince = this.#trackCures(resource, troubles, notes, context);

    const verifyAt = verifier.check(name, resource, curedSince, context.now);
    const incident = incidents.of(name);
    if (incident && incident.resource.uid !== resource?.uid)
      incidents.resolve(name, "The resource is gone.", context.now);
    if (troubles.some(Boolean) || verifyAt) notes.lastTroubleAt = context.now;
    const responses = [
      finding && (await responder.respond(finding, resource)),
      cleanup?.verdict === "fix" ? await responder.cleanUp(cleanup, resource) : undefined,
    ];
    const resolveAt = finding || verifyAt ? undefined : this.#resolveIfOver(name, curedSince, notes, context.now);

    const times = [
      verifyAt,
      resolveAt,
      evaluation.waiting?.until,
      ...responses.map((response) => this.#nextLook(response, notes)),
    ];
    if (evaluation.readUnwatched || cleanup) times.push(Date.now() + RECHECK * (1 + this.#notes.size / 100));
    const due = times.filter((time) => time !== undefined);
    if (due.length > 0) this.#notes.set(keyOf(name), notes);
    else this.#notes.delete(keyOf(name));
    return due.length > 0 ? Math.min(...due) : undefined;
  }

  /** One resource is never reconciled twice at once, so an intent that is found here is not ours to wait for. */
  async #settleIntents(name: ResourceName): Promise<number | undefined> {
    for (const action of this.parts.tables.actionsFor(name).filter(({ phase }) => phase === "intent")) {
      if (action.by && Date.now() < action.at + COMMAND_TIMEOUT) return action.at + COMMAND_TIMEOUT;
      await this.parts.executor.recover(action);
    }
    return undefined;
  }

  /** A copy from before our own change to the spec would look as if that change had been reverted. */
  #isCacheBehind(resource: FlinkResource, now: number): boolean {
    return this.parts.tables
      .actionsFor(resource)
      .some(
        ({ resource: { uid }, generation = 0, at }) =>
          uid === resource.uid && generation > resource.generation && now - at < MAX_CACHE_LAG,
      );
  }

  #notesFor(name: ResourceName, resource: FlinkResource | undefined): Notes {
    const notes = this.#notes.get(keyOf(name));
    if (notes && notes.uid === resource?.uid) return notes;
    return {
      uid: resource?.uid,
      firstSeen: new Map(),
      curedSince: new Map(),
      lastTroubleAt: Date.now(),
      staleLooks: 0,
    };
  }

  #skip(resource: FlinkResource, notes: Notes): undefined {
    const { malformed } = resource;
    if (notes.malformed !== malformed)
      this.parts.log.warn("skipping a malformed resource", { resource: keyOf(resource), cause: malformed });
    this.#notes.set(keyOf(resource), { ...notes, malformed });
  }

  #unlessReportedElsewhere(finding: Finding | undefined): Finding | undefined {
    if (!finding?.rule.oncePerOperator) return finding;
    const holder = this.parts.tables.incidents
      .values()
      .find(({ rule, ignored }) => rule === finding.rule.id && !ignored);
    return !holder || holder.resource.uid === finding.resource.uid ? finding : undefined;
  }

  #trackCures(
    resource: FlinkResource | undefined,
    troubles: (string | undefined)[],
    notes: Notes,
    { cache, now }: Context,
  ): CuredSince {
    const before = notes.curedSince;
    notes.curedSince = new Map();
    return (rule) => {
      if (!resource || troubles.includes(rule) || !isCured(rule, resource, cache)) return undefined;
      const since = before.get(rule) ?? now;
      notes.curedSince.set(rule, since);
      return since;
    };
  }

  /** Returns when the incident will be over if nothing changes. */
  #resolveIfOver(name: ResourceName, curedSince: CuredSince, notes: Notes, now: number): number | undefined {
    const { incidents, config } = this.parts;
    const incident = incidents.of(name);
    if (!incident) return undefined;
    const { within, stableFor } = config.verify;
    const healthyAt = curedSince(incident.rule);
    const due = healthyAt === undefined ? notes.lastTroubleAt + within : healthyAt + stableFor;
    if (now < due) {
      const waitingFor = { gate: "recovery", reason: "the symptom is gone, and the resource has to stay healthy" };
      // A pending plan outlasts a flicker, but not a recovery.
      if (healthyAt !== undefined) incidents.update(name, { waitingFor, pending: undefined });
      return due;
    }
    const detail =
      healthyAt === undefined
        ? `No rule has matched for ${formatDuration(within)}, though the resource is not healthy.`
        : "The resource is healthy again.";
    incidents.resolve(name, detail, healthyAt);
    return undefined;
  }

  #nextLook(response: Response, notes: Notes): number | undefined {
    if (!response) return undefined;
    if (response.outcome === "deferred") return response.until;
    notes.staleLooks = response.outcome === "written" ? 0 : notes.staleLooks + 1;
    return Date.now() + Math.min(RECHECK, 50 * 2 ** notes.staleLooks);
  }
}
