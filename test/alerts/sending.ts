import { destinationSchema, nameOf } from "../../src/config/destination.ts";
import { Channel } from "../../src/notify/channel.ts";
import { Outbox } from "../../src/notify/outbox.ts";
import { outboxRecord } from "../../src/store/outbox-record.ts";
import { Tables } from "../../src/store/tables.ts";
import { ORIGIN } from "./transitions.ts";

export const destination = (fields) => destinationSchema.parse({ type: "webhook", ...fields });

export const channelTo = (fields, timeoutMs?, index = 0) =>
  new Channel(nameOf(destination(fields), index), destination(fields), ORIGIN, timeoutMs);

/** A leader's outbox, on tables in memory. Stopping it returns what the next leader would read. */
export function startOutbox(t, destinations, { tables = new Tables(), saved = async () => {}, ...options } = {}) {
  const channels = destinations.map((fields, index) => channelTo(fields, undefined, index));
  const [failures, dropped] = [[], []];
  const outbox = new Outbox({
    store: { tables, saved },
    channels,
    firstBackoffMs: 2,
    onTry: (_, failure) => failure && failures.push(failure),
    onDropped: (...report) => dropped.push(report),
    ...options,
  });
  const leading = new AbortController();
  void outbox.run(leading.signal);
  const stop = async () => {
    leading.abort();
    await Promise.all(channels.map((channel) => channel.close()));
    const stored = new Tables();
    for (const [key, incident] of tables.incidents.entries()) stored.incidents.put(key, incident);
    for (const [key, record] of tables.outbox.entries().reverse())
      stored.outbox.put(key, outboxRecord.parse(JSON.parse(JSON.stringify(record))));
    return stored;
  };
  t.onTestFinished(stop);
  const add = (...transitions) => transitions.map((transition) => outbox.add(transition));
  const waiting = () => tables.outbox.values().filter(({ to }) => to);
  const emptied = () => t.expect.poll(waiting, { interval: 10 }).toHaveLength(0);
  return { outbox, tables, add, stop, waiting, emptied, failures, dropped };
}
