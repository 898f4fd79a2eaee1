import { MINUTE, SECOND } from "../base/duration.ts";
import { messageOf } from "../base/errors.ts";
import { valueAt } from "../base/fields.ts";
import { KINDS } from "../flink/names.ts";
import type { TransitionType } from "../remediate/transition.ts";
import type { Ledger } from "../store/ledger.ts";
import { LEASE_NAME, LEDGER_NAME } from "../store/storage.ts";
import type { DaemonParts } from "./service.ts";

const CLOCK_SKEW = MINUTE;
const HICCUP = 5 * SECOND;

/** Tells people when the daemon itself cannot keep its records: the store fails or is deleted, or the log is closed. */
export class Alarms {
  auditProblem: string | undefined;
  #hasAnnouncedProblem = false;
  #problemTimer: NodeJS.Timeout | undefined;
  /** Found while the store was being opened, when nothing could be announced yet. */
  readonly #losses = new Set<string>();

  constructor(
    private readonly parts: DaemonParts,
    private readonly controller: () => { revisitIncidents(): void } | undefined,
  ) {}

  /** A Lease that is older than this process shows that there was a ledger, even if nothing else of the store is left. */
  async checkAtStart({ problem, wasAbsent }: Ledger): Promise<void> {
    const { client, stateNamespace } = this.parts;
    this.#announceProblem(problem);
    const lease = wasAbsent && (await client.get(KINDS.Lease, stateNamespace, LEASE_NAME).catch(() => undefined));
    if (Date.parse(String(valueAt(lease, ["metadata", "creationTimestamp"]))) < performance.timeOrigin - CLOCK_SKEW)
      this.#losses.add(LEDGER_NAME);
    this.#announceLosses();
  }

  noteProblem(cause: string | undefined): void {
    if (cause) this.parts.log.error("no fix can be applied without the ledger", { cause });
    if (this.controller()) this.#announceProblem(cause);
    this.controller()?.revisitIncidents();
  }

  noteLoss(name: string): void {
    this.#losses.add(name);
    // Later, since the store is in the middle of a read or a write.
    if (this.controller()) setImmediate(() => this.#announceLosses());
  }

  noteAuditFailure(error: unknown): void {
    if (this.auditProblem) return;
    this.auditProblem = `the audit log cannot be written (${messageOf(error)}); restart the daemon with its standard output open`;
    process.stderr.write(`error: ${this.auditProblem}\n`);
    this.#announce("audit-failed", `No fix is applied, because ${this.auditProblem}.`);
    this.controller()?.revisitIncidents();
  }

  /** One write that timed out and then went through is no reason to page anyone. */
  #announceProblem(cause: string | undefined): void {
    if (cause && !this.#hasAnnouncedProblem)
      this.#problemTimer ??= setTimeout(() => this.#announceLastingProblem(), HICCUP).unref();
    if (cause) return;
    clearTimeout(this.#problemTimer);
    this.#problemTimer = undefined;
    if (this.#hasAnnouncedProblem)
      this.#announce("store-recovered", "The store can be written again, and fixes go on.");
    this.#hasAnnouncedProblem = false;
  }

  #announceLastingProblem(): void {
    const { store, role } = this.parts;
    this.#problemTimer = undefined;
    if (!store.problem || role() !== "leader") return;
    this.#hasAnnouncedProblem = true;
    this.#announce("store-failed", `No fix is applied, because ${store.problem.replace(/\.$/, "")}.`);
  }

  #announceLosses(): void {
    if (this.#losses.size === 0) return;
    const names = [...this.#losses].map((name) => `${this.parts.stateNamespace}/${name}`).join(", ");
    const controls = this.#losses.has(LEDGER_NAME)
      ? " Any pause and all approvals are gone: pause again if need be."
      : "";
    this.#losses.clear();
    this.parts.log.error("part of the store was deleted", { configMaps: names });
    this.#announce(
      "store-deleted",
      `Someone deleted ConfigMap ${names}. What this daemon had read is stored again.${controls}`,
    );
  }

  /** A replica that may only watch was never meant to store anything. */
  #announce(type: TransitionType, detail: string): void {
    if (this.parts.role() === "leader") this.parts.announce({ type, severity: "critical", detail });
  }
}
