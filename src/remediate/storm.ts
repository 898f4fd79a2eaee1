import { formatDuration, SECOND } from "../base/duration.ts";
import type { Config } from "../config/schema.ts";
import { keyOf } from "../flink/names.ts";
import type { Incident } from "../store/records.ts";
import { CURRENT, type Tables } from "../store/tables.ts";
import type { Recorder } from "./recorder.ts";
import { summarize } from "./summary.ts";

/** A fix with no undo waits this long, so that a storm is seen before its first victims are acted on. */
export const TIME_TO_GATHER = 2 * SECOND;

type Opening = Pick<Incident, "resource" | "rule" | "openedAt">;

/** Many resources going wrong at once points to a shared cause, about which no single rule knows anything. */
export class StormGuard {
  readonly #recent = new Map<string, Opening>();

  constructor(
    private readonly tables: Tables,
    private readonly recorder: Recorder,
    private readonly config: Config,
  ) {
    for (const incident of tables.incidents.values()) this.#remember(incident);
  }

  noteOpened(incident: Incident): void {
    const { resources, per, cooldown } = this.config.storm;
    const now = incident.openedAt;
    if (!this.#remember(incident)) return;
    for (const [key, { openedAt }] of this.#recent) if (now - openedAt >= per) this.#recent.delete(key);
    const count = this.#recent.size;
    if (count < resources) return;

    const current = this.tables.stormAt(now);
    this.tables.storms.put(CURRENT, {
      since: current?.since ?? now,
      until: now + cooldown,
      resources: Math.max(count, current?.resources ?? 0),
    });
    if (current) return;
    for (const key of this.#recent.keys()) {
      const open = this.tables.incidents.get(key);
      if (open) this.tables.incidents.put(key, { ...open, inStorm: true });
    }
    this.recorder.announce({
      type: "storm-started",
      severity: "critical",
      detail: `${count} resources went wrong within ${formatDuration(per)}. Fixes that have no undo are held until ${formatDuration(cooldown)} after the last.`,
      items: summarize([...this.#recent.values()].map((opening) => ({ ...opening, outcome: "found" }))),
    });
  }

  /** True when a storm has just ended. */
  endIfCalm(now: number): boolean {
    const storm = this.tables.storms.get(CURRENT);
    if (!storm || now < storm.until) return false;
    this.tables.storms.put(CURRENT, undefined);
    const stillOpen = this.tables.incidents.values().filter(({ inStorm }) => inStorm);
    this.recorder.announce({
      type: "storm-ended",
      severity: "info",
      detail: `The storm of ${storm.resources} resources is over, and held fixes go ahead.`,
      items: summarize(stillOpen.map((incident) => ({ ...incident, outcome: "still open" }))),
    });
    return true;
  }

  #remember({ resource, rule, openedAt, ignored, preventive }: Incident): boolean {
    if (!ignored && !preventive) this.#recent.set(keyOf(resource), { resource, rule, openedAt });
    return !ignored && !preventive;
  }
}
