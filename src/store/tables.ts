import { keyOf, type ResourceName } from "../flink/names.ts";
import type { PastWrite } from "../rules/rule.ts";
import { type Controls, NO_CONTROLS } from "./controls.ts";
import { type Action, RECORD_SCHEMAS, type RecordOf, type TableName } from "./records.ts";
import { Table } from "./table.ts";

export const TABLE_NAMES = Object.keys(RECORD_SCHEMAS) as TableName[];

/** The key in tables that hold one record. */
export const CURRENT = "current";

/** The ledger's content in memory. */
export class Tables {
  readonly actions = this.#table<"actions">();
  /** By resource name. */
  readonly incidents = this.#table<"incidents">();
  /** By resource uid. */
  readonly observations = this.#table<"observations">();
  readonly outbox = this.#table<"outbox">();
  readonly history = this.#table<"history">();
  readonly breakers = this.#table<"breakers">();
  readonly tallies = this.#table<"tallies">();
  readonly storms = this.#table<"storms">();
  readonly daemons = this.#table<"daemons">();
  readonly marks = this.#table<"marks">();
  controls: Controls = NO_CONTROLS;
  onChange: () => void = () => {};
  #index = { revision: -1, byResource: new Map<string, Action[]>() };

  get hasUnsaved(): boolean {
    return TABLE_NAMES.some((name) => this[name].hasUnsaved);
  }

  /** Latches hold until the next `resume`, so each remembers the one before it. */
  get resumeId(): string {
    return this.controls.resume?.id ?? "";
  }

  /** Oldest first, for every resource that has had this name. */
  actionsFor(name: ResourceName): readonly Action[] {
    if (this.#index.revision !== this.actions.revision) {
      const byResource = new Map<string, Action[]>();
      for (const action of this.actions.values().sort((a, b) => a.at - b.at)) {
        const key = keyOf(action.resource);
        byResource.set(key, [...(byResource.get(key) ?? []), action]);
      }
      this.#index = { revision: this.actions.revision, byResource };
    }
    return this.#index.byResource.get(keyOf(name)) ?? [];
  }

  writesTo(name: ResourceName): PastWrite[] {
    return this.actionsFor(name)
      .filter(({ landed }) => landed > 0)
      .map((action) => ({ ...action, steps: action.steps.slice(0, action.landed) }));
  }

  updateAction(id: string, change: Partial<Action>): void {
    const action = this.actions.get(id);
    if (action) this.actions.put(id, { ...action, ...change });
  }

  breakerOf(rule: string): RecordOf<"breakers"> | undefined {
    const breaker = this.breakers.get(rule);
    return breaker?.resumeId === this.resumeId ? breaker : undefined;
  }

  stormAt(now: number): RecordOf<"storms"> | undefined {
    const storm = this.storms.get(CURRENT);
    return storm && now < storm.until ? storm : undefined;
  }

  #table<N extends TableName>(): Table<RecordOf<N>> {
    return new Table(() => this.onChange());
  }
}
