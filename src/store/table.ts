import { isSameJson } from "../base/fields.ts";

/** `isLocal` is false for a record that was read from the store. */
export type OnChange<T> = (key: string, current: T | undefined, previous: T | undefined, isLocal: boolean) => void;

/** Records by key. A record is replaced, never changed in place. */
export class Table<T extends object> {
  readonly #records = new Map<string, T>();

  constructor(private readonly onChange: OnChange<T>) {}

  get(key: string): T | undefined {
    return this.#records.get(key);
  }

  values(): T[] {
    return [...this.#records.values()];
  }

  entries(): [string, T][] {
    return [...this.#records];
  }

  get size(): number {
    return this.#records.size;
  }

  /** Sets or removes a record, to be saved. One that is the same as before causes no write. */
  put(key: string, record: T | undefined): void {
    const previous = this.#records.get(key);
    const isSame = previous && record ? isSameJson(previous, record) : previous === record;
    if (!isSame) this.#set(key, record, true);
  }

  /** Sets or removes a record that needs no saving. */
  load(key: string, record: T | undefined): void {
    this.#set(key, record, false);
  }

  #set(key: string, record: T | undefined, isLocal: boolean): void {
    const previous = this.#records.get(key);
    if (record) this.#records.set(key, record);
    else this.#records.delete(key);
    this.onChange(key, record, previous, isLocal);
  }
}
