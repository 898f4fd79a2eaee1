import { describe, test } from "vitest";
import { Delivery } from "../../src/notify/sinks/delivery.ts";
import { startReceiver, TOKEN } from "./receiver.ts";

function deliverTo(url, options = {}) {
  const [results, causes] = [[], []];
  const onResult = (result, cause) => {
    results.push(result);
    causes.push(cause);
  };
  const delivery = new Delivery({ firstBackoffMs: 5, retries: 2, drainMs: 60_000, onResult, ...options });
  const send = (...bodies) => {
    for (const body of bodies) delivery.enqueue(() => ({ url: new URL(url), headers: {}, body: String(body) }));
  };
  return { results, causes, send, drain: () => delivery.drain() };
}

describe.concurrent("delivery", () => {
  test.for([
    [[204], ["sent"]],
    [
      [500, 429, 200],
      ["retried", "retried", "sent"],
    ],
    [
      [408, "cut", 200],
      ["retried", "retried", "sent"],
    ],
    [[500], ["retried", "retried", "failed"]],
    [[404], ["failed"]],
    [[400], ["failed"]],
    [[[307, { location: "/elsewhere" }]], ["failed"]],
  ])("to a receiver that answers %j counts %j", async ([answers, expected], t) => {
    const receiver = await startReceiver(t, ...answers);
    const { send, drain, results, causes } = deliverTo(receiver.url);
    send(1);
    await drain();
    t.expect(results).toEqual(expected);
    t.expect(receiver.requests).toHaveLength(expected.length);
    t.expect(causes.join()).not.toContain(TOKEN);
  });

  test("tries again when no answer comes, and then gives the message up", async (t) => {
    const { send, drain, results, causes } = deliverTo((await startReceiver(t, "silence")).url, { timeoutMs: 100 });
    send(1);
    await drain();
    t.expect(results).toEqual(["retried", "retried", "failed"]);
    t.expect(causes.at(-1)).toBe("it gave no answer within 0.1s");
  });

  test("names neither host nor path of a receiver that is down", async (t) => {
    const receiver = await startReceiver(t);
    receiver.close();
    const { send, drain, causes } = deliverTo(receiver.url, { retries: 0 });
    send(1);
    await drain();
    t.expect(causes).toEqual(["it cannot be reached (ECONNREFUSED)"]);
  });

  test("waits out Retry-After, and keeps the order", async (t) => {
    const receiver = await startReceiver(t, [429, { "retry-after": "1" }], 200);
    const { send, drain } = deliverTo(receiver.url);
    send(1, 2);
    await drain();
    t.expect(receiver.messages()).toEqual([1, 1, 2]);
    t.expect(receiver.requests[1].at - receiver.requests[0].at).toBeGreaterThanOrEqual(990);
  });

  test("lets a burst through, and paces the rest", async (t) => {
    const receiver = await startReceiver(t);
    const { send, results, drain } = deliverTo(receiver.url, { gapMs: 3_600_000, burst: 3, drainMs: 300 });
    send(1, 2, 3, 4);
    await t.expect.poll(() => results).toHaveLength(3);
    await drain();
    t.expect(results).toEqual(["sent", "sent", "sent", "dropped"]);
  });

  test("drops the oldest messages of a full queue, and counts them", async (t) => {
    const receiver = await startReceiver(t);
    const { send, drain, results } = deliverTo(receiver.url, { capacity: 2 });
    send(1, 2, 3, 4);
    await drain();
    t.expect(receiver.messages()).toEqual([3, 4]);
    t.expect(results).toEqual(["dropped", "dropped", "sent", "sent"]);
  });

  test.for(["silence", [429, { "retry-after": "86400" }]].map((answer) => [answer]))(
    "ends at shutdown despite %j, and counts every message left",
    async ([answer], t) => {
      const receiver = await startReceiver(t, answer);
      const { send, drain, results } = deliverTo(receiver.url, { drainMs: 50, timeoutMs: 3_600_000 });
      send(1, 2, 3);
      await t.expect.poll(() => receiver.requests).toHaveLength(1);
      await drain();
      t.expect(results.filter((result) => result !== "retried")).toEqual(["dropped", "dropped", "dropped"]);
    },
  );
});
