import { isRecord, parseJson } from "../base/fields.ts";
import { keyOf } from "../flink/names.ts";
import { pack, unpack } from "./packing.ts";
import { type Action, RECORD_SCHEMAS, type RecordOf, type TableName } from "./records.ts";
import { isStillNeeded, withoutDetail } from "./retention.ts";
import { encodingOf } from "./table.ts";
import { TABLE_NAMES, type Tables } from "./tables.ts";

const FORMAT_VERSION = 1;
/** A ConfigMap holds 1 MiB, and the controls share it. */
export const MAX_LEDGER_BYTES = 768 * 1024;
// What is left above this lets stored actions grow as they are carried out and verified.
const MAX_ACTION_BYTES = MAX_LEDGER_BYTES - 128 * 1024;
const MAX_OBSERVATION_BYTES = 128 * 1024;

export const EMPTY_DOCUMENT = JSON.stringify({ version: FORMAT_VERSION });

const storedName = (name: TableName): string => (name === "observations" ? "sightings" : name);

export class UnreadableLedger extends Error {}

export type Decoded = { [N in TableName]: Map<string, RecordOf<N>> };

export function decode(text: string | undefined): Decoded {
  const document = parseJson(text ?? "");
  if (!isRecord(document) || !Number.isInteger(document.version) || Number(document.version) < 1) {
    throw new UnreadableLedger(
      "is corrupt: it is not JSON with a format version. Restore it, or delete it to start afresh",
    );
  }
  if (Number(document.version) > FORMAT_VERSION) {
    throw new UnreadableLedger(
      `has format version ${document.version}, which is newer than this release's ${FORMAT_VERSION}. Upgrade flink-remediator`,
    );
  }
  if ("gzip" in document) return decode(unpack(String(document.gzip)));
  return Object.fromEntries(
    TABLE_NAMES.map((name) => [name, decodeTable(name, document[storedName(name)] ?? {})]),
  ) as Decoded;
}

function decodeTable(name: TableName, table: unknown): Map<string, object> {
  const corrupt = (where: string) =>
    new UnreadableLedger(`is corrupt at ${where}. Restore it, or delete it to start afresh`);
  if (!isRecord(table)) throw corrupt(name);
  const records = new Map<string, object>();
  for (const [key, raw] of Object.entries(table)) {
    const record = RECORD_SCHEMAS[name].safeParse(raw).data;
    if (!record) throw corrupt(`${name}.${key}`);
    // Keeping the stored text also keeps fields that a later release added.
    encodingOf(record, JSON.stringify(raw));
    records.set(key, record);
  }
  return records;
}

export const sizeOf = (key: string, record: object): number => key.length + encodingOf(record).bytes + 4;

export const sizeOfAll = (decoded: Decoded): number =>
  Object.values<Map<string, object>>(decoded)
    .flatMap((table) => [...table])
    .reduce((sum, [key, record]) => sum + sizeOf(key, record), 0);

const essentialActions = (tables: Tables, now: number): Action[] =>
  tables.actions.values().filter((action) => isStillNeeded(action, now));

/** How many more bytes of intents the ledger can take. */
export function roomForActions(tables: Tables, now: number): number {
  return essentialActions(tables, now).reduce(
    (room, action) => room - sizeOf(action.id, withoutDetail(action)),
    MAX_ACTION_BYTES,
  );
}

export interface Encoding {
  text: string;
  /** Before packing, which is what the bound is about. */
  bytes: number;
  /** Each table's records as they were written. */
  written: Record<TableName, Map<string, string>>;
}

/**
 * Fills the size bound in order of importance. What does not fit stays in memory only. An attempt that still
 * counts always fits, because no new one is admitted without room for it.
 */
export function encode(tables: Tables, now: number): Encoding {
  const written = Object.fromEntries(TABLE_NAMES.map((name) => [name, new Map()])) as Encoding["written"];
  let room = MAX_LEDGER_BYTES - 256;
  const add = (name: TableName, entries: [string, object][], budget = room): void => {
    const floor = room - budget;
    for (const [key, record] of entries) {
      const replaced = written[name].get(key);
      const size = replaced ? encodingOf(record).bytes - Buffer.byteLength(replaced) : sizeOf(key, record);
      if (room - size < floor) continue;
      room -= size;
      written[name].set(key, encodingOf(record).json);
    }
  };
  const newestFirst = <T extends { at: number }>(entries: [string, T][]) => entries.sort(([, a], [, b]) => b.at - a.at);
  const observations = newestFirst(tables.observations.entries());

  add(
    "actions",
    essentialActions(tables, now).map((action) => [action.id, withoutDetail(action)]),
    Number.POSITIVE_INFINITY,
  );
  for (const name of ["daemons", "storms", "breakers", "marks", "outbox"] as const) add(name, tables[name].entries());
  add(
    "observations",
    observations.filter(([, { resource }]) => tables.incidents.get(keyOf(resource))),
    Math.min(room, 2 * MAX_OBSERVATION_BYTES),
  );
  add(
    "incidents",
    tables.incidents.entries().sort(([, a], [, b]) => Number(!a.pending) - Number(!b.pending)),
  );
  add("observations", observations, Math.min(room, MAX_OBSERVATION_BYTES));
  add("actions", newestFirst(tables.actions.entries()));
  for (const name of ["history", "tallies"] as const) add(name, tables[name].entries());

  const parts = TABLE_NAMES.map((name) => {
    const records = [...written[name]].map(([key, json]) => `${JSON.stringify(key)}:${json}`);
    return `"${storedName(name)}":{${records.join(",")}}`;
  });
  const plain = `{"version":${FORMAT_VERSION},${parts.join(",")}}`;
  return { text: pack(plain, FORMAT_VERSION), bytes: Buffer.byteLength(plain), written };
}
