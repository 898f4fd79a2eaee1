import { isDeepStrictEqual } from "node:util";
import { SECOND } from "../base/duration.ts";
import { sleep } from "../base/sleep.ts";
import { explainFailure, hasStatus } from "../kube/errors.ts";
import { expiredApprovalKeys, NO_CONTROLS, readControls } from "./controls.ts";
import { decode, encode, roomForActions, sizeOf, sizeOfAll, UnreadableLedger } from "./document.ts";
import type { Action, HistoryEntry } from "./records.ts";
import { DOCUMENT_KEY, LEDGER_NAME, type LedgerStorage, type Stored } from "./storage.ts";
import type { Store } from "./store.ts";
import type { Table } from "./table.ts";
import { TABLE_NAMES, Tables } from "./tables.ts";

/** Why a write may not go ahead. */
export interface Block {
  gate: string;
  reason: string;
  /** Waiting will not lift it: the incident is given up. */
  isFinal?: boolean;
}

export interface LedgerNews {
  actions: Action[];
  history: HistoryEntry[];
  haveControlsChanged: boolean;
}

export interface LedgerOptions {
  fence?: () => void;
  /** Someone else has written: a command, or an earlier leader. */
  onRead?(news: LedgerNews): void;
  onProblem?(problem: string | undefined): void;
}

interface Reservation {
  action: Action;
  check(): Block | undefined;
  settle(block: Block | undefined): void;
}

const RETRY_DELAY = 2 * SECOND;
const MAX_CONFLICTS = 8;

/** Keeps the books in their ConfigMap. One write is in flight at a time, and carries all that has come up meanwhile. */
export class Ledger implements Store {
  readonly tables = new Tables();
  /** Why the ledger cannot be read or written just now. */
  problem: string | undefined;
  /** The stored document is corrupt or too new, and must not be overwritten. */
  isUnreadable = false;
  isForbidden = false;
  bytes = 0;
  #stored: Stored | undefined;
  #knownVersions: string[] = [];
  #latestVersion: string | undefined;
  #reservations: Reservation[] = [];
  #waiting: (() => void)[] = [];
  #timer: NodeJS.Timeout | undefined;
  #isFlushing = false;
  #isOpen = false;

  constructor(
    readonly storage: LedgerStorage,
    private readonly options: LedgerOptions = {},
  ) {
    this.tables.onChange = () => this.#schedule(this.#noteDelay);
  }

  /** Forgets everything and reads afresh. A failure shows in `problem`. */
  async open(): Promise<void> {
    await this.close();
    for (const name of TABLE_NAMES) this.tables[name].clear();
    this.tables.controls = NO_CONTROLS;
    this.#stored = undefined;
    this.#isOpen = true;
    await this.saved(0);
  }

  async close(): Promise<void> {
    if (this.#isOpen && (this.#isFlushing || this.tables.hasUnsaved || this.#waiting.length > 0)) await this.saved(0);
    this.#isOpen = false;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (!this.#isFlushing) await this.#flush();
  }

  /**
   * Stores the intent, unless `check` objects. The check runs against the very version that the write replaces, so
   * no other writer, and no pause, can slip in between.
   */
  reserve(action: Action, check: () => Block | undefined): Promise<Block | undefined> {
    return new Promise((settle) => {
      this.#reservations.push({ action, check, settle });
      this.#schedule(0);
    });
  }

  /** Resolves once what is in the books now has been written, or has failed to be. */
  saved(delayMs = this.#noteDelay): Promise<void> {
    return new Promise((resolve) => {
      this.#waiting.push(resolve);
      this.#schedule(delayMs);
    });
  }

  async setControls(controls: Record<string, object | null>): Promise<void> {
    await this.storage.setControls(controls);
  }

  /** Tells the ledger what a watch has seen. Undefined means that the ConfigMap was deleted. */
  notice(resourceVersion: string | undefined): void {
    this.#latestVersion = resourceVersion ?? "deleted";
    if (this.#isOpen && this.#isBehind()) this.#schedule(0);
  }

  /** Whatever is no intent can wait, and the more a write costs the longer it does: 1.6 s with a full ledger. */
  get #noteDelay(): number {
    return 100 + this.bytes / 500;
  }

  #isBehind(): boolean {
    return !this.#stored || (this.#latestVersion !== undefined && !this.#knownVersions.includes(this.#latestVersion));
  }

  #schedule(delayMs: number): void {
    if (this.#isFlushing) return;
    if (delayMs === 0 || !this.#isOpen) queueMicrotask(() => void this.#flush());
    else this.#timer ??= setTimeout(() => void this.#flush(), delayMs);
  }

  async #flush(): Promise<void> {
    if (this.#isFlushing) return;
    this.#isFlushing = true;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const [batch, waiting] = [this.#reservations.splice(0), this.#waiting.splice(0)];
    if (this.#isOpen)
      this.#setProblem(
        await this.#synchronize(batch).then(
          () => undefined,
          (error: unknown) => this.#describe(error),
        ),
      );
    // Settling twice changes nothing, so this reaches only those that are still open.
    for (const { settle } of batch) settle({ gate: "ledger", reason: this.problem ?? "the ledger is closed" });
    for (const resolve of waiting) resolve();
    this.#isFlushing = false;

    if (this.#reservations.length > 0) this.#schedule(0);
    else if (this.#waiting.length > 0) this.#schedule(this.#noteDelay);
    else if (this.#isOpen && this.problem) this.#schedule(RETRY_DELAY);
    else if (this.#isOpen && (this.tables.hasUnsaved || this.#isBehind())) this.#schedule(this.#noteDelay);
  }

  async #synchronize(batch: Reservation[]): Promise<void> {
    for (let conflicts = 0; ; conflicts += 1) {
      const stored = (this.#isBehind() ? undefined : this.#stored) ?? (await this.#read());
      const blocks = this.#admit(batch);
      try {
        if (this.tables.hasUnsaved) await this.#write(stored);
        for (const [index, { settle }] of batch.entries()) settle(blocks[index]);
        return;
      } catch (error) {
        for (const { action } of batch) this.tables.actions.withdraw(action.id);
        this.#stored = undefined;
        if (!hasStatus(error, 404, 409) || conflicts >= MAX_CONFLICTS) throw error;
        await sleep(Math.random() * 10 * conflicts);
      }
    }
  }

  /** Each admitted intent is in the books before the next is checked, so a batch cannot overdraw a limit. */
  #admit(batch: Reservation[]): (Block | undefined)[] {
    let room = batch.length > 0 ? roomForActions(this.tables, Date.now()) : 0;
    return batch.map(({ action, check }) => {
      const size = sizeOf(action.id, action);
      const block =
        check() ??
        (size > room ? { gate: "ledger", reason: "the ledger is full of attempts that still count" } : undefined);
      if (block) return block;
      room -= size;
      this.tables.actions.put(action.id, action);
      return undefined;
    });
  }

  async #read(): Promise<Stored> {
    this.#stored = undefined;
    this.#latestVersion = undefined;
    const stored = await this.storage.read();
    const controls = readControls(stored.data);
    const haveControlsChanged = !isDeepStrictEqual(controls, this.tables.controls);
    this.tables.controls = controls;
    const decoded = decode(stored.data[DOCUMENT_KEY]);
    // Deleting the ConfigMap must not hand out a new budget.
    if (stored.metadata.resourceVersion === undefined) for (const name of TABLE_NAMES) this.tables[name].forgetStored();
    const [actions, history] = [this.tables.actions.merge(decoded.actions), this.tables.history.merge(decoded.history)];
    for (const name of TABLE_NAMES) (this.tables[name] as Table<object>).merge(decoded[name]);
    this.bytes = sizeOfAll(decoded);
    this.#remember(stored);
    this.options.onRead?.({ actions, history, haveControlsChanged });
    return stored;
  }

  async #write({ metadata, data }: Stored): Promise<void> {
    const now = Date.now();
    const finishers = TABLE_NAMES.map((name) => [name, this.tables[name].beginSave()] as const);
    const { text, bytes, written } = encode(this.tables, now);
    const expired = expiredApprovalKeys(this.tables.controls, now);
    const kept = Object.fromEntries(Object.entries(data).filter(([key]) => !expired.includes(key)));
    const next = { metadata, data: { ...kept, [DOCUMENT_KEY]: text } };
    const resourceVersion = await this.storage.replace(next, this.options.fence);
    this.bytes = bytes;
    for (const [name, finish] of finishers) finish(written[name]);
    this.#remember({ ...next, metadata: { ...metadata, resourceVersion } });
  }

  #remember(stored: Stored): void {
    this.#stored = stored;
    this.#knownVersions = [...this.#knownVersions.slice(-50), stored.metadata.resourceVersion ?? ""];
    this.isUnreadable = false;
  }

  #describe(error: unknown): string {
    this.isForbidden = hasStatus(error, 403);
    const ledger = `the ledger (ConfigMap ${this.storage.namespace}/${LEDGER_NAME})`;
    if (!(error instanceof UnreadableLedger)) return `${ledger} is unavailable: ${explainFailure(error)}`;
    this.isUnreadable = true;
    return `${ledger} ${error.message}`;
  }

  #setProblem(problem: string | undefined): void {
    if (problem === this.problem) return;
    this.problem = problem;
    this.options.onProblem?.(problem);
  }
}
