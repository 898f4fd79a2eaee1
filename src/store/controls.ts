import type * as z from "zod";
import { HOUR, MINUTE } from "../base/duration.ts";
import { parseJson } from "../base/fields.ts";
import { type Approval, approvalSchema, type Pause, pauseSchema, type Resume, resumeSchema } from "./records.ts";

/**
 * What people tell the daemon. Each control is its own key in the ledger's ConfigMap, so a command sets it with a
 * merge patch that cannot lose a race, and an intent stored after it has provably seen it.
 */
export interface Controls {
  pause: Pause | undefined;
  resume: Resume | undefined;
  /** By resource uid. */
  approvals: ReadonlyMap<string, Approval>;
  /** A pause that cannot be read may still be a pause. */
  isPauseUnreadable: boolean;
}

export const NO_CONTROLS: Controls = {
  pause: undefined,
  resume: undefined,
  approvals: new Map(),
  isPauseUnreadable: false,
};

export const PAUSE_KEY = "pause";
export const RESUME_KEY = "resume";
const APPROVAL_PREFIX = "approval.";
const APPROVAL_LIFETIME = HOUR;
const CLOCK_SKEW = 5 * MINUTE;

export const approvalKey = (uid: string): string => APPROVAL_PREFIX + uid;

export function readControls(data: Readonly<Record<string, string>>): Controls {
  const read = <T>(schema: z.ZodType<T>, key: string): T | undefined =>
    schema.safeParse(parseJson(data[key] ?? "")).data;
  const approvals = new Map<string, Approval>();
  for (const key of Object.keys(data).filter((name) => name.startsWith(APPROVAL_PREFIX))) {
    const approval = read(approvalSchema, key);
    if (approval) approvals.set(key.slice(APPROVAL_PREFIX.length), approval);
  }
  const pause = read(pauseSchema, PAUSE_KEY);
  return { pause, resume: read(resumeSchema, RESUME_KEY), approvals, isPauseUnreadable: PAUSE_KEY in data && !pause };
}

export const pauseAt = ({ pause }: Controls, now: number): Pause | undefined =>
  pause && now < (pause.until ?? Number.POSITIVE_INFINITY) ? pause : undefined;

export const isInDate = ({ at }: { at: number }, now: number): boolean =>
  now - at < APPROVAL_LIFETIME && at - now < CLOCK_SKEW;

export const expiredApprovalKeys = ({ approvals }: Controls, now: number): string[] =>
  [...approvals].filter(([, approval]) => now - approval.at >= APPROVAL_LIFETIME).map(([uid]) => approvalKey(uid));
