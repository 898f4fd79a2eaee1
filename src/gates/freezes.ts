import cron from "node-cron";
import { MINUTE, SECOND } from "../base/duration.ts";
import type { Freeze } from "../config/freeze.ts";
import { offsetAt } from "../config/wall-clock.ts";

export interface ActiveFreeze {
  reason: string;
  until: number;
}

type Recurring = Extract<Freeze, { cron: string }>;

const QUARTER_HOUR = 15 * MINUTE;

/** How far each recurring freeze has been searched, and the latest start that was found. */
const searches = new WeakMap<Recurring, { minute: number; start: number | undefined }>();

/**
 * Of the freezes that hold, the one that ends last. Derived from the clock, not from ticks: a tick that is missed
 * during a restart would lose the whole freeze.
 */
export function freezeAt(freezes: readonly Freeze[], now: number): ActiveFreeze | undefined {
  const active = freezes.flatMap((freeze) => {
    const start = freeze.cron === undefined ? freeze.start : latestStart(freeze, now);
    const until = freeze.cron === undefined ? freeze.end : (start ?? 0) + freeze.lengthMs;
    return start !== undefined && start <= now && now < until ? { reason: freeze.reason, until } : [];
  });
  return active.sort((a, b) => b.until - a.until)[0];
}

function latestStart(freeze: Recurring, now: number): number | undefined {
  const minute = now - (now % MINUTE);
  const known = searches.get(freeze);
  const earlier = known && known.minute <= minute ? known : undefined;
  if (earlier?.minute === minute) return earlier.start;

  const oldest = Math.max(earlier?.minute ?? 0, minute - freeze.lengthMs);
  const start = searchBack(freeze, minute, oldest) ?? earlier?.start;
  searches.set(freeze, { minute, start });
  return start;
}

function searchBack({ cron: expression, timezone }: Recurring, newest: number, oldest: number): number | undefined {
  const fields = cron.parse(expression);
  const schedule = cron.createTask(expression, () => {}, { timezone: "UTC" });
  // node-cron's matching is slow, so it is asked only about the day.
  const matches = (onTheWall: number): boolean => {
    const date = new Date(onTheWall + (fields.second[0] ?? 0) * SECOND);
    return (
      fields.minute.includes(date.getUTCMinutes()) && fields.hour.includes(date.getUTCHours()) && schedule.match(date)
    );
  };
  try {
    let offset = offsetAt(newest, timezone);
    for (let time = newest; time >= oldest; time -= MINUTE) {
      const offsetBefore = time % QUARTER_HOUR === 0 ? offsetAt(time - MINUTE, timezone) : offset;
      // When the clocks jump forward, this minute also stands for those that were skipped.
      for (let each = Math.min(offsetBefore, offset); each <= offset; each += MINUTE) {
        if (matches(time + each)) return time;
      }
      offset = offsetBefore;
    }
    return undefined;
  } finally {
    void schedule.destroy();
  }
}
