import { messageOf } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import type { Log } from "../base/log.ts";
import { truncate } from "../base/text.ts";
import { keyOf } from "../flink/names.ts";
import { severityOf } from "../rules/index.ts";
import type { Ledger } from "../store/ledger.ts";
import type { HistoryEntry } from "../store/records.ts";
import { pruneHistory } from "../store/retention.ts";
import type { Draft, Reporter, Transition, TransitionType } from "./transition.ts";

export interface RecorderOptions {
  ledger: Ledger;
  reporters: readonly Reporter[];
  log: Log;
  /** No rule may write, so even what concerns no one resource is a dry run. */
  isDryRun?: boolean;
  /** False once the Lease is lost: the next leader will say it. */
  maySpeak?: () => boolean;
  /** Sees each transition before the ledger is saved. */
  onRecord?: (transition: Transition) => void;
}

/** Records each transition in the ledger, and only then reports it, so that a restart does not repeat it. */
export class Recorder {
  constructor(private readonly options: RecorderOptions) {}

  /** `relay` names the action of a command, for the leader to pass on. */
  announce(draft: Draft, relay?: string): void {
    const { ledger, onRecord } = this.options;
    const transition = this.#complete(draft);
    const { id, at, type, detail, dryRun, resource, rule, by } = transition;
    ledger.tables.history.put(id, { id, at, type, detail: truncate(detail, 200), dryRun, resource, rule, by, relay });
    pruneHistory(ledger.tables);
    onRecord?.(transition);
    void ledger.saved().then(() => this.#dispatch(transition));
  }

  /** Passes on what a command recorded, so that the daemon's log holds the whole audit trail. */
  relay({ relay, id, at, type, detail, resource, rule, by }: HistoryEntry): void {
    if (relay === undefined) return;
    const action = this.options.ledger.tables.actions.get(relay);
    const draft = {
      type: type as TransitionType,
      detail,
      resource,
      rule,
      by,
      steps: action?.steps,
      purpose: action?.purpose,
    };
    this.#dispatch({ ...this.#complete({ ...draft, mode: "enforce" }), id, at, relayed: true });
  }

  #complete(draft: Draft): Transition {
    const open = draft.resource && this.options.ledger.tables.incidents.get(keyOf(draft.resource));
    const incident = open?.resource.uid === draft.resource?.uid ? open : undefined;
    const mode = draft.mode ?? incident?.mode;
    const severity = severityOf(draft.rule, incident?.preventive);
    const inherited = {
      incident: incident?.id,
      reason: incident?.reason,
      phase: incident?.phase,
      cause: incident?.cause,
      causeText: incident?.causeText,
      advice: incident?.advice,
      ignored: incident?.ignored,
      inStorm: incident?.inStorm,
    };
    const dryRun = mode ? mode === "dry-run" : this.options.isDryRun === true;
    return { id: newId(), at: Date.now(), severity, dryRun, mode, ...inherited, ...draft };
  }

  #dispatch(transition: Transition): void {
    const { reporters, log, maySpeak } = this.options;
    if (maySpeak?.() === false) return;
    for (const reporter of reporters) {
      try {
        reporter.report(transition);
      } catch (error) {
        log.error("a reporter failed", { cause: messageOf(error) });
      }
    }
  }
}
