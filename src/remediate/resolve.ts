import { DAY, formatDuration, MINUTE } from "../base/duration.ts";
import type { Config } from "../config/schema.ts";
import type { ResourceName } from "../flink/names.ts";
import type { FlinkResource } from "../flink/resource.ts";
import { isSuspended } from "../flink/state.ts";
import type { Unknown } from "../flink/unknown.ts";
import { BEING_VERIFIED } from "../gates/verification.ts";
import { type Action, type Incident, isBeingVerified } from "../store/records.ts";
import type { Tables } from "../store/tables.ts";
import { isFix } from "./attempt.ts";
import type { Incidents } from "./incidents.ts";
import type { Ending } from "./transition.ts";
import type { Sample } from "./verify.ts";

const UNWATCHED_KEPT_FOR = 7 * DAY;
const WATCH_HICCUP = MINUTE;
const UNEXPLAINED = "no rule matches any more, but nothing shows that the resource is healthy";

/** Moves an incident on while no rule has a finding. It ends only once the resource is healthy, gone or suspended. */
export class Resolver {
  constructor(
    private readonly tables: Tables,
    private readonly incidents: Incidents,
    private readonly config: Config,
  ) {}

  /** The resource of the incident no longer exists, though another of its name may. */
  endDeleted(incident: Incident, now: number): void {
    const wasFreed = this.#fixesIn(incident).some(({ wasDeleting }) => wasDeleting);
    this.#resolve(incident, "The resource is gone.", wasFreed ? "fix" : "deleted", now);
  }

  /** Returns when the incident moves next if nothing changes. */
  advance(
    incident: Incident,
    resource: FlinkResource,
    { cures, now }: Sample,
    lastFindingAt: number,
  ): number | undefined {
    const { within, stableFor } = this.config.verify;
    if (this.tables.actionsFor(resource).some(isBeingVerified)) {
      const waitingFor = { gate: "verification", reason: BEING_VERIFIED };
      this.incidents.move(resource, "Verifying", { waitingFor, pending: undefined, unseenSince: undefined });
      return undefined;
    }
    if (isSuspended(resource) && !incident.wasSuspended) {
      this.incidents.end(resource, { type: "resolved", detail: "A person has suspended the job.", endedBy: "person" });
      return undefined;
    }
    const healthyAt = cures.get(incident.rule);
    if (healthyAt === undefined) return this.#stayOpen(incident, lastFindingAt + within, now);
    if (now >= healthyAt + stableFor) {
      this.#resolve(incident, "The resource is healthy again.", this.#whoCured(incident, resource), healthyAt);
      return undefined;
    }
    const waitingFor = { gate: "recovery", reason: "the symptom is gone, and the resource has to stay healthy" };
    this.incidents.move(resource, "Recovering", { waitingFor, pending: undefined, unseenSince: undefined });
    return healthyAt + stableFor;
  }

  /** The resource cannot be seen, which is not the same as gone. Returns when to look again. */
  holdUnseen(name: ResourceName, { why }: Unknown, now: number): number | undefined {
    const incident = this.incidents.of(name);
    if (!incident) return undefined;
    const { namespaces } = this.config;
    const { unseenSince = now } = incident;
    const isDropped = namespaces.length > 0 && !namespaces.includes(name.namespace);
    if (!isDropped && now < unseenSince + WATCH_HICCUP) {
      this.incidents.move(name, incident.phase, { unseenSince });
      return unseenSince + WATCH_HICCUP;
    }
    if (isDropped && now - unseenSince >= UNWATCHED_KEPT_FOR) {
      const detail = `Its namespace has not been watched for ${formatDuration(UNWATCHED_KEPT_FOR)}. The incident is closed, and nothing is known of the resource.`;
      this.incidents.end(name, { type: "resolved", detail, endedBy: "unwatched" });
      return undefined;
    }
    const reason = isDropped ? `namespace ${name.namespace} is no longer watched, so its state is unknown` : why;
    this.incidents.move(name, "Blocked", { waitingFor: { gate: "evidence", reason }, pending: undefined, unseenSince });
    const detail = `The incident stays open: ${reason.replace(/\.$/, "")}.`;
    this.incidents.announceOnce(name, { key: "unseen", type: "blocked", gate: "evidence", detail });
    return undefined;
  }

  /** A pending plan outlasts a flicker of its symptom, until `due`. */
  #stayOpen(incident: Incident, due: number, now: number): number | undefined {
    const { resource, phase, unseenSince } = incident;
    const isFlicker = now < due;
    const isOutdated = phase === "Applying" || phase === "Verifying" || phase === "Recovering" || unseenSince;
    if (isFlicker && !isOutdated) return due;
    const hasFailed = this.#fixesIn(incident).at(-1)?.phase === "failed";
    const waitingFor = { gate: "person", reason: hasFailed ? `the fix did not work, and ${UNEXPLAINED}` : UNEXPLAINED };
    this.incidents.move(resource, "NeedsPerson", { waitingFor, pending: undefined, unseenSince: undefined });
    if (isFlicker) return due;
    const detail = `The incident stays open: ${UNEXPLAINED}.`;
    this.incidents.announceOnce(resource, {
      key: "unexplained",
      type: "changed",
      verdict: "alert",
      escalated: true,
      detail,
    });
    return undefined;
  }

  #whoCured(incident: Incident, { generation }: FlinkResource): Ending {
    const fixes = this.#fixesIn(incident);
    if (fixes.at(-1)?.phase === "verified") return "fix";
    const lastKnown = Math.max(incident.generation ?? generation, ...fixes.map((fix) => fix.generation ?? 0));
    return generation > lastKnown ? "person" : "itself";
  }

  #fixesIn({ id, resource }: Incident): Action[] {
    return this.tables
      .actionsFor(resource)
      .filter((action) => action.incident === id && action.landed > 0 && isFix(action));
  }

  #resolve(incident: Incident, detail: string, endedBy: Ending, healthyAt: number): void {
    const repairMs = endedBy === "fix" ? Math.max(0, healthyAt - incident.openedAt) : undefined;
    this.incidents.end(incident.resource, { type: "resolved", detail, endedBy, repairMs });
  }
}
