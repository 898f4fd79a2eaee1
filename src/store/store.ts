import type { Action } from "./records.ts";
import type { Tables } from "./tables.ts";

/** The intent could not be stored, so nothing may be written. */
export interface Unstored {
  gate: "ledger";
  reason: string;
}

/** All that survives a restart. Records are read and changed in memory, and written soon afterwards. */
export interface Store {
  readonly tables: Tables;
  /** Why the store cannot be read or written just now. No fix starts meanwhile. */
  readonly problem: string | undefined;
  readonly bytes: number;
  /** Resolves once what is in the tables now has been written, or has failed to be. */
  saved(): Promise<void>;
  /** Sets or removes what people have told the daemon: a pause, a resume or an approval. */
  setControls(controls: Record<string, object | null>): Promise<void>;
  /**
   * Stores the intent, unless `check` objects. The check runs against the very version that the write replaces, so no
   * other intent and no pause can slip in between.
   */
  reserve<B>(action: Action, check: () => B | undefined): Promise<B | Unstored | undefined>;
}
