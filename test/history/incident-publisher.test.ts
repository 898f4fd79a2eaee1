import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { ApiError } from "../../src/kube/errors.ts";
import { IncidentPublisher } from "../../src/status/incident-publisher.ts";

// How often requests are made over hours, which needs a clock that a test can move and so a stand-in for the client.

const [MINUTE, HOUR] = [60_000, 3_600_000];
beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const clock = {
  now: () => Date.now(),
  sleep: (ms, signal) =>
    new Promise((resolve) => {
      const timer = setTimeout(resolve, ms);
      signal.onabort = () => resolve(clearTimeout(timer));
    }),
};

function start({ refuse = () => undefined, isBusy = () => false, stored = [], problem } = {}) {
  const [requests, warnings, open] = [[], [], new Map()];
  const send = async (verb, body) => {
    requests.push({ verb, status: body?.status });
    if (refuse(verb)) throw new ApiError(refuse(verb), "refused");
  };
  const client = {
    get: () => send("GET").then(() => stored[0]),
    once: (_, { method, body }) => send(method, body),
    async *pages({ accept }) {
      await send("LIST");
      yield { items: accept ? [] : stored };
    },
  };
  const incidents = { get: (key) => open.get(key), values: () => [...open.values()], size: 0 };
  const store = { tables: { incidents }, problem };
  const log = { warn: (message) => warnings.push(message), info: () => {} };
  const ended = new AbortController();
  const parts = { client, store, clock, log, isBusy, namespaces: [], keepFor: 720 * HOUR, onWrite: () => {} };
  const publisher = new IncidentPublisher(parts, ended.signal);
  void publisher.run();
  onTestFinished(() => ended.abort());
  const keyOf = (name) => `FlinkDeployment/team-a/${name}`;
  return {
    ...{ requests, warnings, store },
    put(name, change) {
      open.set(keyOf(name), { ...incident(name), openedAt: 0, ...change });
      publisher.noteIncident(open.get(keyOf(name)));
    },
    end(name) {
      open.delete(keyOf(name));
      publisher.noteTransition({ ...incident(name), incident: name, type: "resolved", at: Date.now(), detail: "" });
    },
    /** The verbs of the requests made in that time. */
    async during(ms) {
      const before = requests.length;
      await vi.advanceTimersByTimeAsync(ms);
      return requests.slice(before).map(({ verb }) => verb);
    },
  };
}

const incident = (name) => ({
  ...{ id: name, rule: "missing-loop", phase: "NeedsPerson", reason: "down" },
  resource: { kind: "FlinkDeployment", namespace: "team-a", name, uid: name },
});

test("a healthy fleet costs one request a day", async () => {
  const { during } = start();
  await during(MINUTE);
  expect(await during(72 * HOUR)).toEqual(["LIST", "LIST", "LIST"]);
});

test("a burst of changes is one write, no change is none, and new wording waits", async () => {
  const { during, put, requests } = start();
  await during(1);
  for (const phase of ["Detected", "Applying", "Verifying"]) put("a", { phase });
  expect(await during(MINUTE)).toEqual(["POST"]);
  put("a", { phase: "Verifying" });
  expect(await during(HOUR)).toEqual([]);
  put("a", { phase: "Verifying", reason: "still down" });
  expect(await during(9 * MINUTE)).toEqual([]);
  await during(2 * MINUTE);
  expect(requests.at(-1).status).toMatchObject({ phase: "Verifying", reason: "still down" });
});

test("2,000 incidents are written slowly while resources wait, and all of them afterwards", async () => {
  let isBusy = true;
  const { during, put, requests } = start({ isBusy: () => isBusy });
  await during(1);
  for (let index = 0; index < 2000; index++) put(`job-${index}`);
  expect((await during(10_000)).length).toBeLessThanOrEqual(40);
  isBusy = false;
  await during(MINUTE);
  expect(requests.filter(({ verb }) => verb === "POST")).toHaveLength(2000);
});

test.for([403, 404])("after a %i to everything, requests stop when the last incident ends", async (status) => {
  const { during, put, end, warnings } = start({ refuse: () => status });
  put("a");
  expect((await during(HOUR)).length).toBeLessThan(70);
  end("a");
  await during(2 * MINUTE);
  expect(await during(12 * HOUR)).toEqual([]);
  expect(warnings).toHaveLength(1);
});

test("an ending outlasts an outage of the API server", async () => {
  let status = 503;
  const { during, put, end, requests } = start({ refuse: () => status });
  put("a");
  end("a");
  await during(HOUR);
  status = undefined;
  requests.length = 0;
  await during(2 * MINUTE);
  expect(requests.find(({ verb }) => verb === "POST").status).toMatchObject({ id: "a", phase: "Resolved" });
});

test("the right to write but not to list does not make each write list again", async () => {
  const { during, put, warnings } = start({ refuse: (verb) => verb === "LIST" && 403 });
  await during(1);
  for (const name of ["a", "b", "c"]) put(name);
  expect(await during(MINUTE)).toEqual(["POST", "POST", "POST"]);
  expect(warnings).toHaveLength(1);
});

test("no report is ended on the word of a store that cannot be read", async () => {
  const status = { ...incident("a"), openedAt: new Date().toISOString() };
  const { during, store, requests } = start({
    stored: [{ metadata: { namespace: "team-a" }, status }],
    problem: "down",
  });
  expect(await during(10 * MINUTE)).not.toContain("PUT");
  store.problem = undefined;
  await during(MINUTE);
  expect(requests.at(-1)).toMatchObject({ verb: "PUT", status: { phase: "Resolved", endedBy: "unknown" } });
});
