import type { Transition, TransitionType } from "../../remediate/transition.ts";
import type { Credentials } from "../credentials.ts";
import type { Origin } from "../payload.ts";

/** What one message is about. */
export interface Notice {
  title: string;
  /** The most telling transition, or one made up to stand for many. It has `items` if it is a summary. */
  subject: Transition;
  /** All that the message covers. */
  transitions: readonly Transition[];
}

export interface Request {
  /** The configured URL, if left out. */
  url?: URL;
  headers: Record<string, string>;
  body: string;
}

/** One type of destination. It only shapes requests: routing, grouping and retries are the same for all. */
export interface Sink {
  /**
   * How it is told of incidents: by every transition, by groups of them that are worth a person's time, by the start and
   * end of each incident, or by a renewed list of those that are open.
   */
  feed: "transitions" | "groups" | "pages" | "state";
  /** A steady pace that up to `burst` messages may run ahead of, or how many of a backlog may be sent at once. */
  pace: { gapMs?: number; burst?: number; concurrency?: number };
  /** `hasHeard` says whether the destination knows of the transition's incident. */
  takes(transition: Transition, hasHeard: boolean): boolean;
  /** Called for each try, because a signature holds the time. */
  request(notice: Notice, origin: Origin, credentials: Credentials): Request;
}

/** The titles of the transitions that are a message by themselves. */
export const TITLES: Partial<Record<TransitionType, string>> = {
  "storm-ended": "The storm is over",
  "breaker-latched": "A rule has been stopped",
  "store-failed": "Fixes have stopped, because the store cannot be used",
  "store-recovered": "The store works again",
  "store-deleted": "The store was deleted",
  "audit-failed": "The audit log cannot be written",
  digest: "Flink remediation digest",
  test: "Test message from flink-remediator",
};

export const noticeOf = (subject: Transition): Notice => ({
  title: TITLES[subject.type] ?? subject.type,
  subject,
  transitions: [subject],
});

export const jsonRequest = (body: unknown): Request => ({
  headers: { "content-type": "application/json" },
  body: JSON.stringify(body),
});
