import type { Action } from "./records.ts";
import type { Tables } from "./tables.ts";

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
  reserve(
    action: Action,
    check: () => { gate: string; reason: string } | undefined,
  ): Promise<{ gate: string; reason: string } | undefined>;
}
