import { oneOf } from "./values.ts";

/** The keys that decide whether a restore may be written. */
export const restorePolicyShape = { restore: oneOf(["approve", "automatic"]).default("approve") };

/** The keys that say where checkpoints may be looked for. */
export const storageShape = {};
