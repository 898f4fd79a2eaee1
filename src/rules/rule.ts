import type { FlinkKind, ResourceName, ResourceRef } from "../flink/names.ts";
import type { FlinkResource } from "../flink/resource.ts";
import type { ClusterView } from "../flink/view.ts";
import type { Permission } from "../kube/access.ts";
import type { Checkpoint } from "../observe/rest.ts";
import type { Step } from "../plan/step.ts";

/** `fix` is safe without a person, `approve` has a plan but needs one, `alert` has no safe plan. */
export const VERDICTS = ["fix", "approve", "alert"] as const;
export type Verdict = (typeof VERDICTS)[number];

export const SEVERITIES = ["info", "warning", "critical"] as const;
export type Severity = (typeof SEVERITIES)[number];

/** Only an attempt counts against the limits. A follow-up continues one, and a cleanup clears what one left. */
export const PURPOSES = ["attempt", "follow-up", "cleanup", "undo"] as const;
export type Purpose = (typeof PURPOSES)[number];

/** The last thing that we ourselves saw of a job, leaving out RECONCILING, which says nothing. */
export interface Observation {
  jobId: string;
  reconciledAt: number;
  state: string;
  at: number;
  error?: string | undefined;
  checkpoint?: Checkpoint | undefined;
}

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

export interface Diagnosis {
  verdict: Verdict;
  /** One plain sentence. */
  reason: string;
  evidence: string[];
  steps: Step[];
  purpose?: Purpose;
  /** Nothing is wrong yet, so it does not count towards a storm. */
  preventive?: boolean;
  /** When the evidence shows that the state began later than the symptom suggested. */
  since?: number | undefined;
  /** The steps to take instead when a person names the path to restore from. */
  restoreTemplate?: Step[] | undefined;
}

export interface Symptom {
  /** When the state began. Undefined when no timestamp shows it. */
  since: number | undefined;
  /** The state cannot have begun earlier than this. */
  notBefore?: number;
  /** Reads the costly evidence. Undefined when that shows the rule does not apply after all. */
  diagnose(): Promise<Diagnosis | undefined> | Diagnosis | undefined;
}

/** A rule reads and never writes, and judges state, not events: a missed event or a restart changes nothing. */
export interface Rule {
  id: string;
  kinds: readonly FlinkKind[];
  /** How long the state must have lasted, in milliseconds, unless the configuration says otherwise. */
  after: number;
  severity: Severity;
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

  /** Runs on every change of every resource, so it reads only the inventory. */
  detect(resource: FlinkResource, context: Context): Symptom | undefined;
  /** For a fix whose right outcome is not a healthy resource. */
  isCured?(resource: FlinkResource): boolean;
  /** What an earlier fix left that can go now. The resource may be gone. */
  cleanup?(
    name: ResourceName,
    resource: FlinkResource | undefined,
    context: Context,
  ): (Diagnosis & { uid: string }) | undefined;
  /** The resource itself holds the earlier values, so `undo` needs no ledger. */
  keepsOwnRecord?(resource: FlinkResource): boolean;
  /** Replaces the usual inversion of the last fix: steps, or why it is refused. Undefined leaves it to the usual. */
  undo?(resource: FlinkResource, context: Context): Step[] | { refusal: string } | undefined;
}

export interface Finding extends Diagnosis {
  rule: Rule;
  resource: ResourceRef;
  purpose: Purpose;
}
