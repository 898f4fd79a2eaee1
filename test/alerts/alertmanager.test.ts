import { describe, test } from "vitest";
import { Renewal } from "../../src/notify/renewal.ts";
import { Tables } from "../../src/store/tables.ts";
import { Alertmanager } from "../../tools/lab/alertmanager.ts";
import { channelTo, startOutbox } from "./sending.ts";
import { general, inNamespace, openIncident } from "./transitions.ts";

async function setUp(t, filters = {}) {
  const alertmanager = await Alertmanager.start();
  t.onTestFinished(() => alertmanager.stop());
  const destination = { type: "alertmanager", url: alertmanager.url, ...filters };
  const store = { tables: new Tables(), problem: undefined };
  const failures = [];
  const lead = () => {
    const [channel, leading] = [channelTo(destination), new AbortController()];
    const onTry = (_, failure) => failure && failures.push(failure);
    const running = new Renewal(channel, {
      store,
      storeProblem: () => store.problem,
      channels: [channel],
      onTry,
      renewEveryMs: 200,
    }).run(leading.signal);
    const stop = () => leading.abort() ?? running;
    t.onTestFinished(stop);
    return stop;
  };
  const firing = async () =>
    (await alertmanager.firing()).map(({ labels }) => `${labels.name ?? labels.alertname} ${labels.severity}`).sort();
  const fires = (...alerts) => t.expect.poll(firing).toEqual(alerts);
  return { alertmanager, destination, store, tables: store.tables, lead, fires, failures };
}

describe.concurrent("a real Alertmanager", () => {
  test("keeps one alert through a change of rule, and swaps it when the severity changes under another leader", async (t) => {
    const { alertmanager, tables, lead, fires } = await setUp(t);
    openIncident(tables, "orders", { causeText: "OOMKilled", advice: ["Give it more memory."] });
    const stop = lead();
    await fires("orders warning");
    const [{ fingerprint, annotations }] = await alertmanager.firing();
    t.expect(annotations.description).toBe(
      "OOMKilled\nGive it more memory.\nRun: flink-remediator why flinkdeployment/orders -n shop",
    );
    openIncident(tables, "orders", { rule: "missing-loop" });
    await t.expect
      .poll(() => alertmanager.firing())
      .toMatchObject([{ fingerprint, annotations: { rule: "missing-loop" } }]);

    await stop();
    const close = openIncident(tables, "orders", { severity: "critical" });
    lead();
    await fires("orders critical");
    close();
    await fires();
    await t.expect.poll(() => tables.outbox.values()).toEqual([]);
  });

  test("has every open incident again after its own restart, and none that ended or is not its own", async (t) => {
    const { alertmanager, tables, lead, fires, failures } = await setUp(t, { namespaces: ["sh*"] });
    const names = Array.from({ length: 250 }, (_, index) => `job-${index}`).sort();
    const [closeFirst] = names.map((name) => openIncident(tables, name));
    openIncident(tables, "ledger", inNamespace("bank", "ledger"));
    openIncident(tables, "ignored", { ignored: true });
    lead();
    const alerts = names.map((name) => `${name} warning`).sort();
    await fires(...alerts);
    await alertmanager.restart(async () => {
      closeFirst();
      await t.expect.poll(() => failures.length).toBeGreaterThan(0);
    });
    await fires(...alerts.slice(1));
  });

  test("is not told of an end when the resource's next incident has begun meanwhile", async (t) => {
    const { alertmanager, tables, lead, fires } = await setUp(t);
    openIncident(tables, "orders");
    const stop = lead();
    await fires("orders warning");
    await stop();
    openIncident(tables, "orders", { incident: "next" });
    lead();
    await t.expect.poll(() => tables.outbox.values().map(({ id }) => id), { interval: 5 }).toEqual(["next"]);
    t.expect(await alertmanager.firing()).toMatchObject([{ annotations: { incident: "next" } }]);
  });

  test("hears of a failed store until it recovers, and of no digest", async (t) => {
    const { destination, store, lead, fires } = await setUp(t);
    store.problem = "it is forbidden";
    const stop = lead();
    await fires("FlinkRemediatorStoreFailed critical");
    await stop();
    startOutbox(t, [destination]).add(
      general("digest", { items: [] }),
      general("store-recovered"),
      general("store-deleted"),
    );
    await fires("FlinkRemediatorStoreDeleted critical");
  });
});
