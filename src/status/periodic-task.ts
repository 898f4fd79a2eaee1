import type { Clock } from "../base/clock.ts";
import { DAY, MINUTE } from "../base/duration.ts";
import { hasStatus } from "../kube/errors.ts";
import { Alarm } from "./alarm.ts";

export const NEVER = Number.POSITIVE_INFINITY;
export const RETRY_AFTER = MINUTE / 2;

export interface PeriodicTaskOptions {
  clock: Clock;
  signal: AbortSignal;
  /** Empty for the whole cluster. */
  namespaces: readonly string[];
  /** Returns when it wants to run again. */
  work(namespace: string | undefined): Promise<number>;
  onFailure(error: unknown): void;
  afterPass?(): void;
}

/** Work on FlinkIncidents that runs once in each namespace, and again when it or someone else asks. */
export class PeriodicTask {
  readonly #alarm: Alarm;
  #dueAt = 0;
  #retryAt = NEVER;

  constructor(private readonly options: PeriodicTaskOptions) {
    this.#alarm = new Alarm(options.clock, options.signal);
  }

  runBy(time: number): void {
    if (time >= this.#dueAt) return;
    this.#dueAt = time;
    this.#alarm.ring();
  }

  /** Without the CRD or the right, the task waits a day, unless a sign like this says that things have changed. */
  retryIfRefused(): void {
    this.runBy(this.#retryAt);
  }

  async run(): Promise<void> {
    const { clock, signal, namespaces, work, afterPass } = this.options;
    while (!signal.aborted) {
      if (this.#dueAt <= clock.now()) {
        this.#dueAt = this.#retryAt = NEVER;
        for (const namespace of namespaces.length > 0 ? namespaces : [undefined]) {
          if (!signal.aborted) this.runBy(await work(namespace).catch((error: unknown) => this.#noteFailure(error)));
        }
        afterPass?.();
      }
      await this.#alarm.sleepUntil(this.#dueAt);
    }
  }

  #noteFailure(error: unknown): number {
    const { clock, onFailure } = this.options;
    onFailure(error);
    if (!hasStatus(error, 403, 404)) return clock.now() + RETRY_AFTER;
    this.#retryAt = clock.now() + 10 * MINUTE;
    return clock.now() + DAY;
  }
}
