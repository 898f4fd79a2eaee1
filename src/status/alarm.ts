import type { Clock } from "../base/clock.ts";
import { HOUR } from "../base/duration.ts";

/** Lets a loop sleep until it has work. It may wake early, so the loop checks for itself. */
export class Alarm {
  #nap = new AbortController();

  constructor(
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener("abort", () => this.ring());
  }

  ring(): void {
    this.#nap.abort();
  }

  async sleepUntil(time: number): Promise<void> {
    if (this.signal.aborted) return;
    this.#nap = new AbortController();
    await this.clock.sleep(Math.max(0, Math.min(HOUR, time - this.clock.now())), this.#nap.signal);
  }
}
