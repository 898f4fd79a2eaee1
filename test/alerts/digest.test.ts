import { expect, test, vi } from "vitest";
import { countForDigest, sendDigests, takeDigest } from "../../src/notify/digest.ts";
import { Tables } from "../../src/store/tables.ts";
import { about, openIncident } from "./transitions.ts";

function tablesAfter(...transitions) {
  const tables = new Tables();
  for (const transition of transitions) countForDigest(tables, transition);
  return tables;
}

test("a digest counts each outcome once, and only verified fixes as fixed", () => {
  const tables = tablesAfter(
    ...["a", "b", "a"].flatMap((name) => [about(name, "acted"), about(name, "verified")]),
    about("c", "would-fix"),
    about("d", "would-fix", { verdict: "approve" }),
    about("e", "verification-failed"),
    about("e", "gave-up"),
    about("f", "verified", { ignored: true }),
  );
  expect(takeDigest(tables, false).items.map(({ outcome, count, names }) => [outcome, count, names])).toEqual([
    ["fixed", 3, ["a", "b"]],
    ["would have fixed", 1, ["c"]],
    ["would have asked for approval", 1, ["d"]],
    ["fix did not work", 1, ["e"]],
    ["gave up", 1, ["e"]],
  ]);
  expect(takeDigest(tables, false).items).toEqual([]);
});

test("a digest is a dry run only if no rule made a real fix", () => {
  expect(takeDigest(tablesAfter(about("a", "would-fix")), true).dryRun).toBe(true);
  expect(takeDigest(tablesAfter(about("a", "would-fix"), about("b", "verified")), true).dryRun).toBe(false);
});

test("a digest names the open incidents, with their own severity", () => {
  const tables = new Tables();
  openIncident(tables, "orders", { severity: "critical" });
  openIncident(tables, "carts");
  openIncident(tables, "ignored", { ignored: true });
  expect(takeDigest(tables, true).items).toMatchObject([
    { outcome: "still open", count: 2, names: ["orders", "carts"], severity: "critical" },
  ]);
});

test("a digest that fell due while no daemon ran is sent once, unless the schedule has changed", async (t) => {
  vi.useFakeTimers({ toFake: ["Date"] });
  t.onTestFinished(() => vi.useRealTimers());
  const store = { tables: new Tables(), problem: undefined };
  const sentByDaemonAt = async (time, cron = "0 9 * * fri-mon") => {
    vi.setSystemTime(time);
    const [send, leading] = [vi.fn(), new AbortController()];
    const running = sendDigests({ cron, timezone: "Europe/Berlin" }, store, send, leading.signal);
    leading.abort();
    await running;
    return send.mock.calls.length;
  };
  expect(await sentByDaemonAt("2026-12-25T07:59:58Z")).toBe(0);
  expect(await sentByDaemonAt("2026-12-25T08:00:20Z")).toBe(1);
  expect(await sentByDaemonAt("2026-12-25T08:00:40Z")).toBe(0);
  expect(await sentByDaemonAt("2027-01-05T12:00:00Z")).toBe(1);
  expect(await sentByDaemonAt("2027-01-09T12:00:00Z", "0 18 * * *")).toBe(0);
});

test("a digest whose time passes in a stall is sent after it", async () => {
  const [send, leading] = [vi.fn(), new AbortController()];
  const due = new Date(Date.now() + 2000);
  const cron = `${due.getUTCSeconds()} ${due.getUTCMinutes()} * * * *`;
  const running = sendDigests({ cron, timezone: "UTC" }, { tables: new Tables() }, send, leading.signal);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 4500);
  await expect.poll(() => send).toHaveBeenCalledOnce();
  leading.abort();
  await running;
});
