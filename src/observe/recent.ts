/** Shares one answer among those who ask the same thing within a short time. */
export class Recent<T> {
  readonly #answers = new Map<string, Promise<T>>();

  constructor(private readonly keepMs: number) {}

  get(key: string, ask: () => Promise<T>): Promise<T> {
    const known = this.#answers.get(key);
    if (known) return known;
    const answer = ask().finally(() => setTimeout(() => this.#answers.delete(key), this.keepMs).unref());
    this.#answers.set(key, answer);
    return answer;
  }
}
