export interface Encoded {
  json: string;
  bytes: number;
}

/** Records are never changed in place, so each is encoded once however often the ledger is written. */
const encodings = new WeakMap<object, Encoded>();

export function encodingOf(record: object, json?: string): Encoded {
  const known = encodings.get(record);
  if (known) return known;
  const text = json ?? JSON.stringify(record);
  const encoded = { json: text, bytes: Buffer.byteLength(text) };
  encodings.set(record, encoded);
  return encoded;
}

/** Records by key, which remember what is stored so that another writer's changes can be merged in. */
export class Table<T extends object> {
  /** Goes up with every change, for those who keep an index. */
  revision = 0;
  readonly #records = new Map<string, T>();
  readonly #unsaved = new Set<string>();
  #stored = new Map<string, string>();

  constructor(private readonly onChange: () => void) {}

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

  get hasUnsaved(): boolean {
    return this.#unsaved.size > 0;
  }

  put(key: string, record: T | undefined): void {
    const previous = this.#records.get(key);
    if ((previous && encodingOf(previous).json) === (record && encodingOf(record).json)) return;
    this.#set(key, record);
    this.#unsaved.add(key);
    this.onChange();
  }

  /** Takes back a record that is not known to be stored. If it was after all, the next read brings it back. */
  withdraw(key: string): void {
    this.#set(key, undefined);
    this.#unsaved.delete(key);
  }

  /** Call before a write. Call the result, with what was written, once the write has succeeded. */
  beginSave(): (written: Map<string, string>) => void {
    const saving = [...this.#unsaved].map((key) => [key, this.#records.get(key)] as const);
    return (written) => {
      this.#stored = written;
      for (const [key, record] of saving) if (this.#records.get(key) === record) this.#unsaved.delete(key);
    };
  }

  /** Takes over what another writer changed, except where we have changes of our own. Returns the new records. */
  merge(remote: Map<string, T>): T[] {
    const stored = new Map([...remote].map(([key, record]) => [key, encodingOf(record).json]));
    const changed = [...remote].filter(([key]) => stored.get(key) !== this.#stored.get(key) && !this.#unsaved.has(key));
    for (const [key, record] of changed) this.#set(key, record);
    for (const key of this.#stored.keys()) if (!remote.has(key) && !this.#unsaved.has(key)) this.#set(key, undefined);
    this.#stored = stored;
    return changed.map(([, record]) => record);
  }

  /** The stored copy is gone, so everything has to be written again. */
  forgetStored(): void {
    this.#stored = new Map();
    for (const key of this.#records.keys()) this.#unsaved.add(key);
  }

  clear(): void {
    for (const collection of [this.#records, this.#unsaved, this.#stored]) collection.clear();
    this.revision += 1;
  }

  #set(key: string, record: T | undefined): void {
    if (record) this.#records.set(key, record);
    else this.#records.delete(key);
    this.revision += 1;
  }
}
