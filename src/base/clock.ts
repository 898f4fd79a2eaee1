import { sleep } from "./sleep.ts";

/** The time as the life cycle sees it. Tests pass one that they move by hand. */
export interface Clock {
  now(): number;
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

export const SYSTEM_CLOCK: Clock = { now: Date.now, sleep };
