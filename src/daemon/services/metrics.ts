import { Counter, Gauge, Histogram, type Registry } from "prom-client";
import { SECOND } from "../../base/duration.ts";
import { VERSION } from "../../base/version.ts";
import { DELIVERY_RESULTS, type DeliveryResult } from "../../notify/sinks/delivery.ts";
import type { Reporter, Transition, TransitionType } from "../../remediate/transition.ts";
import { RULES, severityOf } from "../../rules/index.ts";
import { pauseAt } from "../../store/controls.ts";
import type { DaemonParts } from "../service.ts";

const ACTION_RESULTS: Partial<Record<TransitionType, string>> = {
  "would-fix": "would-fix",
  acted: "applied",
  refused: "refused",
  abandoned: "abandoned",
  verified: "verified",
  "verification-failed": "failed",
  "gave-up": "gave-up",
  cleaned: "cleaned",
  undone: "undone",
};

type Sample = [labels: Record<string, string>, value: number];

/** Every label comes from a fixed list or from the configuration, never from a resource. */
export class Metrics implements Reporter {
  readonly registry: Registry;
  readonly #actions: Counter;
  readonly #incidents: Counter;
  readonly #blocks: Counter;
  readonly #deliveries: Counter;
  readonly #repairs: Histogram;

  constructor(daemon: DaemonParts) {
    this.registry = daemon.registry;
    this.#actions = this.#counter("actions_total", "Fixes, by what became of them.", ["rule", "mode", "result"]);
    this.#incidents = this.#counter("incidents_total", "Incidents opened.", ["rule"]);
    this.#blocks = this.#counter("gate_blocks_total", "Incidents held at a gate, once for each gate.", [
      "rule",
      "gate",
    ]);
    this.#deliveries = this.#counter("deliveries_total", "Alerts, by what became of them.", ["destination", "result"]);
    this.#repairs = new Histogram({
      name: "flink_remediator_time_to_repair_seconds",
      help: "From opening an incident to a healthy resource, where we applied a fix.",
      labelNames: ["rule"],
      buckets: [5, 15, 30, 60, 120, 300, 600, 1800, 3600, 14_400],
      registers: [this.registry],
    });
    const { cluster, store: ledger, config } = daemon;
    const { tables } = ledger;
    const flag = (isSet: unknown): Sample[] => [[{}, isSet ? 1 : 0]];
    // A standby does not read the ledger, so what it remembers of it is out of date.
    const whileInCharge = (samples: () => Sample[]) => () => (daemon.isInCharge() ? samples() : []);

    this.#gauge("info", "The release, and the configured mode.", ["version", "mode"], () => [
      [{ version: VERSION, mode: config.mode }, 1],
    ]);
    this.#gauge("leader", "1 while this replica holds the Lease.", [], () => flag(daemon.role() === "leader"));
    this.#gauge("ready", "1 while every watch is in sync.", [], () => flag(cluster.staleWatches.length === 0));
    this.#gauge("watch_age_seconds", "Since a watch last heard from the API server.", ["watch"], () =>
      [...cluster.lastContacts].map(([watch, at]) => [
        { watch },
        at > 0 ? (Date.now() - at) / SECOND : process.uptime(),
      ]),
    );
    this.#gauge("resident_memory_bytes", "The process's resident memory.", [], () => [[{}, process.memoryUsage.rss()]]);
    this.#gauge(
      "open_incidents",
      "Open incidents, by what each waits for.",
      ["rule", "severity", "waiting_for"],
      whileInCharge(() =>
        tables.incidents.values().map(({ rule, preventive, ignored, gaveUp, waitingFor }) => {
          const severity = severityOf(rule, preventive);
          const waiting = ignored
            ? "ignored"
            : gaveUp?.resumeId === tables.resumeId
              ? "gave-up"
              : (waitingFor?.gate ?? "nothing");
          return [{ rule, severity, waiting_for: waiting }, 1];
        }),
      ),
    );
    this.#gauge(
      "breaker_latched",
      "1 while a rule's breaker is latched.",
      ["rule"],
      whileInCharge(() => RULES.map(({ id }) => [{ rule: id }, tables.breakerOf(id)?.latchedAt === undefined ? 0 : 1])),
    );
    this.#gauge(
      "paused",
      "1 while fixes are paused.",
      [],
      whileInCharge(() => flag(pauseAt(tables.controls, Date.now()))),
    );
    this.#gauge(
      "storm",
      "1 while the storm guard holds fixes.",
      [],
      whileInCharge(() => flag(tables.stormAt(Date.now()))),
    );
    this.#gauge(
      "ledger_ok",
      "1 while the ledger can be read and written.",
      [],
      whileInCharge(() => flag(!ledger.problem)),
    );
    this.#gauge(
      "ledger_bytes",
      "The ledger's size.",
      [],
      whileInCharge(() => [[{}, ledger.bytes]]),
    );
    for (const { id } of RULES) this.#incidents.inc({ rule: id }, 0);
  }

  report({ type, rule = "", mode = "enforce", gate, repairMs }: Transition): void {
    const result = ACTION_RESULTS[type];
    if (result) this.#actions.inc({ rule, mode, result });
    if (type === "opened") this.#incidents.inc({ rule });
    if (gate) this.#blocks.inc({ rule, gate });
    if (repairMs !== undefined) this.#repairs.observe({ rule }, repairMs / SECOND);
  }

  /** Starts each series at zero, since Prometheus cannot see a counter's first increase otherwise. */
  deliveryCounter(destination: string): (result: DeliveryResult) => void {
    for (const result of DELIVERY_RESULTS) this.#deliveries.inc({ destination, result }, 0);
    return (result) => this.#deliveries.inc({ destination, result });
  }

  #counter(name: string, help: string, labelNames: string[]): Counter {
    return new Counter({ name: `flink_remediator_${name}`, help, labelNames, registers: [this.registry] });
  }

  #gauge(name: string, help: string, labelNames: string[], samples: () => Sample[]): void {
    const gauge: Gauge = new Gauge({
      name: `flink_remediator_${name}`,
      help,
      labelNames,
      registers: [this.registry],
      collect: () => {
        gauge.reset();
        for (const [labels, value] of samples()) gauge.inc(labels, value);
      },
    });
  }
}
