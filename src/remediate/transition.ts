import type { Mode } from "../config/schema.ts";
import type { ResourceRef } from "../flink/names.ts";
import type { Step } from "../plan/step.ts";
import type { Purpose, Severity, Verdict } from "../rules/rule.ts";

export const TRANSITION_TYPES = [
  "opened",
  "changed",
  "blocked",
  "approval-needed",
  "approved",
  "would-fix",
  "acted",
  "refused",
  "abandoned",
  "verified",
  "verification-failed",
  "gave-up",
  "resolved",
  "cleaned",
  "undone",
  "paused",
  "resumed",
  "breaker-latched",
  "storm-started",
  "storm-ended",
  "digest",
  "test",
] as const;
export type TransitionType = (typeof TRANSITION_TYPES)[number];

/** One line of a storm's summary or of the digest. */
export interface SummaryItem {
  outcome: string;
  rule: string;
  severity: Severity;
  namespace: string;
  count: number;
  names: string[];
}

/** Something that happened, as every reporter gets it. */
export interface Transition {
  id: string;
  type: TransitionType;
  at: number;
  severity: Severity;
  dryRun: boolean;
  /** What happened, in one sentence. */
  detail: string;
  incident?: string | undefined;
  resource?: ResourceRef | undefined;
  rule?: string | undefined;
  verdict?: Verdict;
  mode?: Mode;
  /** What is wrong with the resource. */
  reason?: string | undefined;
  evidence?: string[];
  steps?: Step[] | undefined;
  purpose?: Purpose;
  gate?: string;
  by?: string | undefined;
  /** From the incident's opening to the moment that the resource became healthy. */
  repairMs?: number | undefined;
  items?: SummaryItem[];
  /** Its owner has opted out, so nobody is alerted. */
  ignored?: boolean | undefined;
  /** The incident now needs more of a person than it did. */
  escalated?: boolean;
  inStorm?: boolean | undefined;
  /** A command made this, and has already written its Event. */
  relayed?: boolean;
}

export type Draft = Omit<Transition, "id" | "at" | "severity" | "dryRun"> &
  Partial<Pick<Transition, "severity" | "dryRun">>;

export interface Reporter {
  /** Returns at once: a reporter never delays a fix. */
  report(transition: Transition): void;
  /** Sends what is still queued, within a few seconds. */
  drain?(): Promise<void>;
}
