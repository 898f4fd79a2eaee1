import type { FlinkKind, ResourceName, ResourceRef } from "../flink/names.ts";
import type { FlinkResource } from "../flink/resource.ts";
import type { ClusterView } from "../flink/view.ts";
import type { Permission } from "../kube/access.ts";
import type { Step } from "../plan/step.ts";
import type { Observation } from "./observation.ts";

/** `fix` is safe without a person, `approve` has a plan but needs one, `alert` has no safe plan. */
export const VERDICTS = ["fix", "approve", "alert"] as const;
export type Verdict = (typeof VERDICTS)[number];

export const SEVERITIES = ["info", "warning", "critical"] as const;
export type Severity = (typeof SEVERITIES)[number];

/** Only an attempt counts against the limits. A follow-up continues one, and a cleanup clears what one left. */
export const PURPOSES = ["attempt", "follow-up", "cleanup", "undo"] as const;
export type Purpose = (typeof PURPOSES)[number];

/** A write of ours that reached the cluster. */
export interface PastWrite {
  rule: string;
  purpose: Purpose;
  resource: ResourceRef;
  at: number;
  steps: Step[];
  jobId?: string | undefined;
  wasDeleting?: boolean | undefined;
  /** The generation that a change to the spec produced. */
  generation?: number | undefined;
}

export interface Memory {
  observation(uid: string): Observation | undefined;
  /** Oldest first, for every resource that has had this name. */
  writes(name: ResourceName): PastWrite[];
}

export const NO_MEMORY: Memory = { observation: () => undefined, writes: () => [] };

export interface Context extends ClusterView {
  now: number;
  memory: Memory;
}

/** Why it happened, and what to do next. */
export interface Explanation {
  /** A stable id, such as `image-pull`. */
  cause: string;
  /** The cluster's own words for the cause, bounded and redacted. */
  causeText?: string | undefined;
  advice: string[];
}

export interface Diagnosis extends Partial<Explanation> {
  verdict: Verdict;
  /** One plain sentence. */
  reason: string;
  evidence: string[];
  steps: Step[];
  purpose?: Purpose;
  /** Replaces the rule's default severity. The configuration's replaces both. */
  severity?: Severity;
  /** The evidence shows that our last fix did not work, so its verification fails now and not at its deadline. */
  fixFailed?: boolean;
  /** Nothing is wrong yet, so it does not count towards a storm. */
  preventive?: boolean;
  /** When the evidence shows that the state began later than the symptom suggested. */
  since?: number | undefined;
  /** The steps to take instead when a person names the path to restore from. */
  restoreTemplate?: Step[] | undefined;
}

export type Cleanup = Diagnosis & { uid: string };

export interface Symptom {
  /** When the state began. Undefined when no timestamp shows it. */
  since: number | undefined;
  /** The state cannot have begun earlier than this. */
  notBefore?: number;
  /** Reads the costly evidence. Undefined when that shows the rule does not apply after all. */
  diagnose(): Promise<Diagnosis | undefined> | Diagnosis | undefined;
}

/** What the configuration says for one rule. */
export interface Tuning {
  after: number;
  thresholds: Readonly<Record<string, number>>;
  restore: "approve" | "automatic";
}

/** A rule reads and never writes, and goes by state, not by events, so a missed event changes nothing. */
export interface Rule {
  id: string;
  kinds: readonly FlinkKind[];
  /** How long the state must have lasted, in milliseconds, unless the configuration says otherwise. */
  after: number;
  severity: Severity;
  /** The defaults of the counts that `rules.ID.thresholds` may set. */
  thresholds?: Readonly<Record<string, number>>;
  runbook: string;
  /** What its fixes need, beyond reading. */
  permissions: readonly Permission[];
  /** The first operator release without the fault. */
  curedIn?: string;
  /** The fix races the operator, so only the resource itself is read again before the write. */
  urgent?: boolean;
  /** The symptom also fits healthy resources, so `after` counts from the first diagnosis. */
  diagnosesFirst?: boolean;
  /** The fault is the operator's, so one finding stands for every resource that shows it. */
  oncePerOperator?: boolean;

  /** Runs on every change of every resource, so it reads only the cache. */
  detect(resource: FlinkResource, context: Context, tuning: Tuning): Symptom | undefined;
  /**
   * Whether the fault is over, asked once the rule no longer matches. Undefined leaves it to the resource's status.
   * A rule whose evidence can be missing answers false meanwhile, so that not knowing never passes for a cure.
   */
  isCured?(
    resource: FlinkResource,
    context: Context,
    tuning: Tuning,
  ): Promise<boolean | undefined> | boolean | undefined;
  /** Runs just before the write, on the very steps to be sent, a person's `--from` included. Returns why not. */
  refuse?(steps: readonly Step[], resource: FlinkResource, context: Context): Promise<string | undefined>;
  /** What an earlier fix left that can go now. The resource may be gone. */
  cleanup?(
    name: ResourceName,
    resource: FlinkResource | undefined,
    context: Context,
  ): Promise<Cleanup | undefined> | Cleanup | undefined;
  /** The resource itself holds the earlier values, so `undo` needs no ledger. */
  keepsOwnRecord?(resource: FlinkResource): boolean;
  /** Replaces the usual inversion of the last fix: steps, or why it is refused. Undefined leaves it to the usual. */
  undo?(resource: FlinkResource, context: Context): Step[] | { refusal: string } | undefined;
}

export interface Finding extends Omit<Diagnosis, keyof Explanation>, Explanation {
  severity: Severity;
  rule: Rule;
  resource: ResourceRef;
  purpose: Purpose;
}
