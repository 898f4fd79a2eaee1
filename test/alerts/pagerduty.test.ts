import { expect, test, vi } from "vitest";
import { Delivery } from "../../src/notify/delivery.ts";
import { pagerDuty } from "../../src/notify/sinks/pagerduty.ts";
import { noticeOf } from "../../src/notify/sinks/sink.ts";
import { Tables } from "../../src/store/tables.ts";
import { fileWith } from "../input/scratch.ts";
import { ROUTING_KEY, startPagerDuty } from "./pagerduty.ts";
import { startOutbox } from "./sending.ts";
import { about, general, inNamespace, item, openIncident } from "./transitions.ts";

vi.mock("../../src/base/sleep.ts", async (original) => ({
  ...(await original()),
  // Fake timers do not reach node:timers/promises.
  sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms).unref()),
}));

async function setUp(t, { key = ROUTING_KEY, ...options } = {}) {
  const pager = await startPagerDuty(t);
  const sending = startOutbox(t, [{ type: "pagerduty", url: pager.url, routingKeyFile: fileWith(key) }], options);
  return { pager, ...sending, actions: () => pager.accepted().map(({ event_action }) => event_action) };
}

test("an incident is one alert from start to end, and a pager gets no digest, storm or bookkeeping", async (t) => {
  const { pager, add, emptied, actions } = await setUp(t);
  const explanation = { cause: "image-pull", causeText: "manifest unknown", advice: ["Correct spec.image."] };
  add(...["opened", "blocked", "changed", "acted", "gave-up"].map((type) => about("orders", type, explanation)));
  add(...["digest", "storm-started", "paused"].map((type) => general(type, { items: [item()] })));
  await emptied();
  expect([...pager.open.values()]).toMatchObject([
    {
      summary: "FlinkDeployment shop/orders: It has no owner.",
      ...{ source: "prod-eu", severity: "warning", group: "shop", component: "orders", class: "image-pull" },
      custom_details: { ...explanation, command: "flink-remediator why flinkdeployment/orders -n shop" },
    },
  ]);
  add(about("orders", "resolved"), about("orders", "cleaned"));
  await emptied();
  expect([actions(), pager.open.size]).toEqual([["trigger", "trigger", "resolve"], 0]);
});

test("a failed store pages, and its recovery ends that page alone", async (t) => {
  const { pager, add, emptied } = await setUp(t);
  add(...["store-failed", "audit-failed", "store-recovered"].map((type) => general(type)));
  await emptied();
  expect([...pager.open.values()]).toMatchObject([
    { severity: "critical", summary: expect.stringContaining("audit log") },
  ]);
});

test("an incident that is older than the destination pages too", async (t) => {
  const tables = new Tables();
  openIncident(tables, "orders");
  openIncident(tables, "ignored", { ignored: true });
  const { pager, emptied } = await setUp(t, { tables });
  await emptied();
  expect([...pager.open.keys()]).toEqual(["flink-remediator/incident-orders"]);
});

test("no text from the cluster makes an event that is too large", async (t) => {
  const { add, emptied, actions } = await setUp(t);
  for (const text of ["x", "語", "😀", "\u001b"].map((each) => each.repeat(64_000))) {
    const lines = Array(30).fill(text);
    add(
      about(text.slice(0, 2), "opened", {
        reason: text,
        detail: text,
        causeText: text,
        advice: lines.slice(-2),
        evidence: lines,
      }),
    );
    await emptied();
  }
  expect(actions()).toEqual(Array(4).fill("trigger"));
});

test("a wrong key is reported in PagerDuty's words", async (t) => {
  const { add, emptied, failures } = await setUp(t, { key: "wrong" });
  add(about("orders", "opened"));
  await emptied();
  expect(failures).toMatchObject([{ kind: "invalid", cause: expect.stringContaining("routing_key is invalid") }]);
});

test("a mass outage stays within 120 events a minute, and does not hold up another team's page", async (t) => {
  vi.useFakeTimers();
  t.onTestFinished(() => vi.useRealTimers());
  const sent = [];
  const send = async ({ subject }) => void sent.push({ at: Date.now(), name: subject.resource.name });
  const delivery = new Delivery(
    { sink: pagerDuty, send },
    { signal: new AbortController().signal, onTry() {}, onSettled() {} },
  );
  for (let index = 0; index < 400; index += 1) delivery.enqueue(noticeOf(about(`job-${index}`, "opened")));
  delivery.enqueue(noticeOf(about("ledger", "opened", inNamespace("bank", "ledger"))));
  await vi.advanceTimersByTimeAsync(240_000);

  expect(sent).toHaveLength(401);
  expect(sent.filter(({ at }, index) => at - sent[index - 120]?.at < 60_000)).toEqual([]);
  expect(sent[1].name).toBe("ledger");
});
