import pRetry from "p-retry";
import { MINUTE, SECOND } from "../../base/duration.ts";
import { UserError } from "../../base/errors.ts";
import { retryAfterMs, send, TimeoutError } from "../../base/http.ts";
import { sleep, within } from "../../base/sleep.ts";

export const DELIVERY_RESULTS = ["sent", "retried", "failed", "dropped"] as const;
export type DeliveryResult = (typeof DELIVERY_RESULTS)[number];

/** Called for each try, because a signature holds the time. */
export type Message = () => { url: URL; headers: Record<string, string>; body: string };

export interface DeliveryOptions {
  /** `cause` never holds the URL or anything that the receiver said. */
  onResult(result: DeliveryResult, cause?: string): void;
  /** The steady pace, which up to `burst` messages may run ahead of. */
  gapMs?: number;
  burst?: number;
  retries?: number;
  capacity?: number;
  timeoutMs?: number;
  firstBackoffMs?: number;
  drainMs?: number;
}

const MAX_RETRY_AFTER = 10 * MINUTE;

class Rejection extends Error {
  constructor(
    readonly status: number,
    readonly retryAfterMs = 0,
  ) {
    super(`it answered ${status}`);
  }
}

const isWorthRetrying = (error: unknown): boolean =>
  !(error instanceof Rejection) || error.status === 408 || error.status === 429 || error.status >= 500;

/** Node's own messages name the host, so only their codes are passed on. */
function causeOf(error: unknown): string {
  if (error instanceof TimeoutError) return `it gave ${error.message}`;
  if (error instanceof Rejection || error instanceof UserError) return error.message;
  return `it cannot be reached (${(error as NodeJS.ErrnoException).code ?? "no reason given"})`;
}

/** A bounded queue to one destination, sent in order. When it is full, the oldest message goes. */
export class Delivery {
  readonly #queue: Message[] = [];
  readonly #stop = new AbortController();
  #sending: Promise<void> | undefined;
  #nextTurnAt = 0;

  constructor(private readonly options: DeliveryOptions) {}

  enqueue(message: Message): void {
    const { capacity = 1000, onResult } = this.options;
    if (this.#queue.push(message) > capacity) {
      this.#queue.shift();
      onResult("dropped", "its queue is full");
    }
    this.#sending ??= this.#sendAll();
  }

  async drain(): Promise<void> {
    await within(this.options.drainMs ?? 5 * SECOND, Promise.resolve(this.#sending));
    this.#stop.abort();
    await this.#sending;
  }

  async #sendAll(): Promise<void> {
    const { gapMs = 0, burst = 1, onResult } = this.options;
    const { signal } = this.#stop;
    do {
      await sleep(Math.max(0, this.#nextTurnAt - (burst - 1) * gapMs - Date.now()), signal);
      try {
        await this.#sendWithRetries(this.#queue.shift() as Message);
        onResult("sent");
      } catch (error) {
        if (signal.aborted) onResult("dropped", "it had not taken the message by shutdown");
        else onResult("failed", causeOf(error));
      }
      this.#nextTurnAt = Math.max(this.#nextTurnAt, Date.now()) + gapMs;
    } while (this.#queue.length > 0);
    this.#sending = undefined;
  }

  #sendWithRetries(message: Message): Promise<void> {
    const { retries = 8, firstBackoffMs = SECOND, onResult } = this.options;
    const { signal } = this.#stop;
    return pRetry(() => this.#send(message), {
      retries,
      minTimeout: firstBackoffMs,
      maxTimeout: MINUTE,
      randomize: true,
      signal,
      shouldRetry: async ({ error }) => {
        if (!isWorthRetrying(error) || signal.aborted) return false;
        onResult("retried", causeOf(error));
        if (error instanceof Rejection) await sleep(Math.min(error.retryAfterMs, MAX_RETRY_AFTER), signal);
        return true;
      },
    });
  }

  async #send(message: Message): Promise<void> {
    const { url, headers, body } = message();
    const { timeoutMs = 10 * SECOND } = this.options;
    const response = await send(url, {
      method: "POST",
      headers,
      body,
      timeoutMs,
      agent: false,
      signal: this.#stop.signal,
    });
    const status = response.statusCode ?? 0;
    response.destroy();
    if (status < 200 || status >= 300) throw new Rejection(status, retryAfterMs(response));
  }
}
