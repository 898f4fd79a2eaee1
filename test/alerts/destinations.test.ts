import { writeFileSync } from "node:fs";
import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { destinationSchema } from "../../src/config/destination.ts";
import { alertReporter, select } from "../../src/notify/sinks/destination.ts";
import { fileWith } from "../input/scratch.ts";
import { SIGNING_SECRET, startReceiver, TOKEN } from "./receiver.ts";
import { about, general, item, ORIGIN } from "./transitions.ts";

const destination = (fields) => destinationSchema.parse({ type: "webhook", ...fields });
const reporterFor = (fields) =>
  alertReporter(destination(fields), "pager", ORIGIN, { onResult: () => {}, firstBackoffMs: 5, drainMs: 60_000 });
const selected = (transition, filters) => select(transition, destination({ urlEnv: "URL", ...filters }));

describe("filters", () => {
  test.for([
    [{}, true],
    [{ namespaces: ["shop"], rules: ["orphan-deployment"], minSeverity: "warning" }, true],
    [{ namespaces: ["bank"], rules: ["orphan-deployment"] }, false],
    [{ namespaces: ["shop"], rules: ["missing-loop"] }, false],
    [{ minSeverity: "critical" }, false],
  ])("%j let a warning from shop through: %s", ([filters, passes]) => {
    expect(selected(about("orders", "opened"), filters) !== undefined).toBe(passes);
  });

  test("an ignored resource alerts nobody, and a test message reaches everybody", () => {
    expect(selected(about("orders", "opened", { ignored: true }), {})).toBeUndefined();
    expect(selected(general("test"), { namespaces: ["bank"], minSeverity: "critical" })).toBeDefined();
  });

  test.for(["digest", "storm-started", "storm-ended"])("a team's %s holds only its own namespaces", (type) => {
    const summary = general(type, { items: [item(), item({ namespace: "bank" })] });
    expect(selected(summary, { namespaces: ["bank"] }).items).toEqual([item({ namespace: "bank" })]);
    expect(selected(summary, { namespaces: ["other"] })).toBeUndefined();
  });

  test("a destination for critical alerts hears a storm's end, but no digest of warnings", () => {
    expect(selected(general("storm-ended", { items: [] }), { minSeverity: "critical" })).toBeDefined();
    expect(selected(general("digest", { items: [item()] }), { minSeverity: "critical" })).toBeUndefined();
  });

  test("whoever hears of an incident hears of its end, under whichever rule", async (t) => {
    const receiver = await startReceiver(t);
    const reporter = reporterFor({ url: receiver.url, minSeverity: "critical" });
    reporter.report(about("orders", "opened", { severity: "critical" }));
    for (const name of ["orders", "other"]) reporter.report(about(name, "resolved"));
    await reporter.drain();
    expect(receiver.messages().map(({ data }) => `${data.name} ${data.transition}`)).toEqual([
      "orders opened",
      "orders resolved",
    ]);
  });
});

describe("a webhook", () => {
  test("is a CloudEvent whose signature holds on every try, and only for its own body", async (t) => {
    const receiver = await startReceiver(t, 500, 200);
    const reporter = reporterFor({ url: receiver.url, secretFile: fileWith(`${SIGNING_SECRET}\n`) });
    const transition = about("orders", "opened", { reason: "Größe 😀 \u001b[0m" });
    reporter.report(transition);
    await reporter.drain();

    expect(receiver.requests).toHaveLength(2);
    const verifier = new Webhook(SIGNING_SECRET);
    for (const { body, headers } of receiver.requests) {
      expect(headers).toMatchObject({ "content-type": "application/cloudevents+json", "webhook-id": transition.id });
      expect(verifier.verify(body, headers)).toMatchObject({
        specversion: "1.0",
        id: transition.id,
        source: "/flink-remediator/prod-eu",
        type: "flink-remediator.opened",
        subject: "FlinkDeployment/shop/orders",
        data: { reason: transition.reason },
      });
      expect(() => verifier.verify(body.replace("orders", "others"), headers)).toThrow();
    }
  });

  test("follows a rotated URL file", async (t) => {
    const [before, after] = [await startReceiver(t), await startReceiver(t)];
    const urlFile = fileWith(before.url);
    const reporter = reporterFor({ urlFile });
    writeFileSync(urlFile, after.url);
    reporter.report(general("test"));
    await reporter.drain();
    expect([before.requests.length, after.requests.length]).toEqual([0, 1]);
  });

  test.for([
    ["is not set", () => ({ urlEnv: "NO_SUCH_VARIABLE" })],
    ["cannot be read (ENOENT)", () => ({ urlFile: `http://127.0.0.1/${TOKEN}` })],
    ["is not an http or https URL", () => ({ urlFile: fileWith(TOKEN) })],
    ["must be whsec_ and base64", () => ({ url: "http://127.0.0.1/", secretFile: fileWith(`${TOKEN}!`) })],
    ["must be whsec_ and base64", () => ({ url: "http://127.0.0.1/", secretFile: fileWith("") })],
  ])("whose credential %s is refused at the start, without its value", ([cause, fields]) => {
    expect(() => reporterFor(fields())).toThrow(cause);
    expect(() => reporterFor(fields())).not.toThrow(TOKEN);
  });
});
