import nodeCron from "node-cron";
import { DAY, HOUR, MINUTE, SECOND } from "../base/duration.ts";
import type { Freeze } from "../config/freeze.ts";
import { offsetAt } from "../config/wall-clock.ts";

export interface ActiveFreeze {
  reason: string;
  until: number;
}

type Recurring = Extract<Freeze, { cron: string }>;

/** Every fix asks, and the answer changes at most once a minute. */
const answers = new WeakMap<Recurring, { minute: number; start: number }>();

/**
 * Of the freezes that hold, the one that ends last. Derived from the clock, not from ticks: a tick that is missed
 * during a restart would lose the whole freeze.
 */
export function freezeAt(freezes: readonly Freeze[], now: number): ActiveFreeze | undefined {
  const active = freezes.flatMap((freeze) => {
    const start = freeze.cron === undefined ? freeze.start : cachedStart(freeze, toMinute(now));
    const until = freeze.cron === undefined ? freeze.end : start + freeze.lengthMs;
    return start <= now && now < until ? { reason: freeze.reason, until } : [];
  });
  return active.sort((a, b) => b.until - a.until)[0];
}

const toMinute = (time: number): number => time - (time % MINUTE);

function cachedStart(freeze: Recurring, minute: number): number {
  const known = answers.get(freeze);
  const start = known?.minute === minute ? known.start : latestStart(freeze, minute);
  answers.set(freeze, { minute, start });
  return start;
}

/** The latest match that is recent enough to matter. Times are the wall clock's, written as UTC. */
function latestMatch({ cron, lengthMs }: Recurring, now: number): number | undefined {
  const { second, minute, hour } = nodeCron.parse(cron);
  const times = hour.flatMap((h) => minute.map((m) => h * HOUR + m * MINUTE)).sort((a, b) => b - a);
  const schedule = nodeCron.createTask(cron, () => {}, { timezone: "UTC" });
  try {
    for (let day = now - (now % DAY); day > now - lengthMs - 2 * DAY; day -= DAY) {
      const time = times.find((each) => day + each <= now);
      if (time !== undefined && schedule.match(new Date(day + time + (second[0] ?? 0) * SECOND))) return day + time;
    }
    return undefined;
  } finally {
    void schedule.destroy();
  }
}

/** The library is asked about the wall clock only. Given the timezone, it would pass over skipped and repeated times. */
function latestStart(freeze: Recurring, minute: number): number {
  const offset = offsetAt(minute, freeze.timezone);
  const match = latestMatch(freeze, minute + offset);
  if (match === undefined) return Number.NEGATIVE_INFINITY;
  const start = match - offset;
  if (offsetAt(start, freeze.timezone) === offset) return start;

  let [before, change] = [start, minute];
  while (change - before > MINUTE) {
    const middle = toMinute((before + change) / 2);
    if (offsetAt(middle, freeze.timezone) === offset) change = middle;
    else before = middle;
  }
  const wasSkipped = start + offset >= change + offsetAt(before, freeze.timezone);
  return wasSkipped ? change : latestStart(freeze, before);
}
