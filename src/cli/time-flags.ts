import { DAY, DURATION_HINT, parseDuration } from "../base/duration.ts";
import { UserError } from "../base/errors.ts";

const MAX_SINCE = 3650 * DAY;

export function parseTime(text: string): number {
  const time = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)$/i.test(text)
    ? Date.parse(text)
    : Number.NaN;
  if (Number.isNaN(time)) throw new UserError("--now must be a time with its zone, such as 2026-12-25T05:00:00Z");
  return time;
}

export function parseSince(text: string): number {
  const duration = parseDuration(text.trim());
  if (!duration) throw new UserError(`--since must be ${DURATION_HINT}; a week is 7d`);
  if (duration > MAX_SINCE) throw new UserError(`--since must be at most ${MAX_SINCE / DAY}d`);
  return duration;
}
