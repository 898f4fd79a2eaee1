import fc from "fast-check";
import { expect, test } from "vitest";
import { formatTime, MINUTE } from "../../src/base/duration.ts";
import { parseConfig } from "../../src/config/load.ts";
import { freezeAt } from "../../src/gates/freezes.ts";

const freezesOf = (...freezes) => parseConfig({ freezes }).freezes;
const BERLIN = { timezone: "Europe/Berlin" };
const WEEKEND = { cron: "0 18 * * 5", for: "62h", ...BERLIN };

test.for([
  ["a winter weekend", WEEKEND, "2026-12-25T17:00", "2026-12-28T07:00"],
  ["a summer weekend", WEEKEND, "2026-07-03T16:00", "2026-07-06T06:00"],
  ["the weekend when summer time starts", WEEKEND, "2026-03-27T17:00", "2026-03-30T07:00"],
  [
    "a start that the clocks skip",
    { cron: "30 2 * * 0", for: "1d", ...BERLIN },
    "2026-03-29T01:00",
    "2026-03-30T01:00",
  ],
  ["a repeated hour, first", { cron: "30 2 * * *", for: "10m", ...BERLIN }, "2026-10-25T00:30", "2026-10-25T00:40"],
  ["a repeated hour, again", { cron: "30 2 * * *", for: "10m", ...BERLIN }, "2026-10-25T01:30", "2026-10-25T01:40"],
  [
    "Monday in Nepal",
    { cron: "0 0 * * MON", for: "1h", timezone: "Asia/Kathmandu" },
    "2026-12-27T18:15",
    "2026-12-27T19:15",
  ],
  [
    "Friday in St John's",
    { cron: "0 22 * * 5", for: "1h", timezone: "America/St_Johns" },
    "2026-12-26T01:30",
    "2026-12-26T02:30",
  ],
  ["the last day of a month", { cron: "0 0 L * *", for: "2d" }, "2028-02-29T00:00", "2028-03-02T00:00"],
  ["a range over the week's end", { cron: "0 9 * * saturday-mon", for: "1h" }, "2026-12-27T09:00", "2026-12-27T10:00"],
  ["a name", { cron: "@midnight", for: "1h" }, "2026-12-27T00:00", "2026-12-27T01:00"],
  ["six fields", { cron: "30 5 9 ? * 5#2", for: "1h" }, "2026-12-11T09:05", "2026-12-11T10:05"],
  ["the weekday nearest the 15th", { cron: "0 0 15W * *", for: "1h" }, "2026-11-16T00:00", "2026-11-16T01:00"],
  ["the last days of a month", { cron: "0 0 L-2 * *", for: "3d" }, "2026-12-29T00:00", "2027-01-01T00:00"],
  ["the first and third Friday", { cron: "0 9 * * 5#1,5#3", for: "1h" }, "2026-12-18T09:00", "2026-12-18T10:00"],
  ["a leap day", { cron: "0 0 29 2 *", for: "1d", ...BERLIN }, "2028-02-28T23:00", "2028-02-29T23:00"],
  ["two months a year", { cron: "0 0 1 11 *", for: "61d", ...BERLIN }, "2026-10-31T23:00", "2026-12-31T23:00"],
  ["dates, the last included", { from: "2026-11-27", until: "2026-11-30" }, "2026-11-27T00:00", "2026-12-01T00:00"],
  ["a day of 25 hours", { from: "2026-10-25", until: "2026-10-25", ...BERLIN }, "2026-10-24T22:00", "2026-10-25T23:00"],
  [
    "a day with no midnight",
    { from: "2026-09-06", until: "2026-09-06", timezone: "America/Santiago" },
    "2026-09-06T03:00",
    "2026-09-07T03:00",
  ],
  [
    "times that come twice",
    { from: "2026-10-25 02:15", until: "2026-10-25T02:45", ...BERLIN },
    "2026-10-25T00:15",
    "2026-10-25T01:45",
  ],
  [
    "times with offsets",
    { from: "2026-11-27T18:00-05:00", until: "2026-11-28T06:00:00Z", ...BERLIN },
    "2026-11-27T23:00",
    "2026-11-28T06:00",
  ],
])("a freeze for %s holds from its start to its end, in a process that has just started", ([, freeze, from, until]) => {
  const [start, end] = [Date.parse(`${from}Z`), Date.parse(`${until}Z`)];
  const endSeenAt = (time) => freezeAt(freezesOf(freeze), time)?.until;
  expect([start - 1, start, end - 1, end].map(endSeenAt)).toEqual([undefined, end, end, undefined]);
});

test("of overlapping freezes, the one that ends last is named", () => {
  const freezes = freezesOf(WEEKEND, { from: "2026-12-24", until: "2027-01-01", reason: "holidays" });
  const { reason, until } = freezeAt(freezes, Date.parse("2026-12-26T12:00Z"));
  expect([reason, formatTime(until)]).toEqual(["holidays", "2027-01-02T00:00:00Z"]);
});

test("a running process agrees with a restarted one, however its clock jumps", () => {
  const nightly = { cron: "30 2,14 * * *", for: "5h", ...BERLIN };
  const jumps = fc.array(fc.integer({ min: -200 * MINUTE, max: 600 * MINUTE }), { minLength: 10 });
  fc.assert(
    fc.property(fc.constantFrom("2026-03-28", "2026-10-24"), jumps, (day, steps) => {
      const running = freezesOf(nightly);
      let now = Date.parse(day);
      for (const step of steps) {
        now += step;
        expect(freezeAt(running, now)).toEqual(freezeAt(freezesOf(nightly), now));
      }
    }),
    { seed: 1, numRuns: 20 },
  );
});
