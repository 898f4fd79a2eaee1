/** Runs one piece of work at a time, and merges the requests that come meanwhile into the next run. */
export class Flusher {
  #waiting: (() => void)[] = [];
  #due: number | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isRunning = false;

  /** `work` never rejects. */
  constructor(private readonly work: () => Promise<void>) {}

  /** Asks for a run that starts within `delayMs`. */
  schedule(delayMs: number): void {
    const due = performance.now() + delayMs;
    if (this.#due !== undefined && this.#due <= due) return;
    this.#due = due;
    this.#arm();
  }

  /** Resolves once a run that started after this call has ended. */
  flush(delayMs: number): Promise<void> {
    return new Promise((resolve) => {
      this.#waiting.push(resolve);
      this.schedule(delayMs);
    });
  }

  #arm(): void {
    if (this.#isRunning || this.#due === undefined) return;
    clearTimeout(this.#timer);
    const delay = this.#due - performance.now();
    if (delay <= 0) queueMicrotask(() => void this.#run());
    else this.#timer = setTimeout(() => void this.#run(), delay);
  }

  async #run(): Promise<void> {
    if (this.#isRunning) return;
    this.#isRunning = true;
    this.#due = undefined;
    clearTimeout(this.#timer);
    const waiting = this.#waiting.splice(0);
    await this.work();
    this.#isRunning = false;
    for (const resolve of waiting) resolve();
    this.#arm();
  }
}
