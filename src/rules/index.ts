import { clusterStuckTerminating } from "./dead-ends/cluster-stuck-terminating.ts";
import { deploymentStuckDeleting } from "./dead-ends/deployment-stuck-deleting.ts";
import { endedJobBlocksChanges } from "./dead-ends/ended-job-blocks-changes.ts";
import { finishedJobReconciling } from "./dead-ends/finished-job-reconciling.ts";
import { orphanDeployment } from "./dead-ends/orphan-deployment.ts";
import { sessionJobInheritedStatus } from "./dead-ends/session-job-inherited-status.ts";
import { sessionJobStuckTerminating } from "./dead-ends/session-job-stuck-terminating.ts";
import { snapshotStuckTerminating } from "./dead-ends/snapshot-stuck-terminating.ts";
import { standaloneTaskManagerConflict } from "./dead-ends/standalone-taskmanager-conflict.ts";
import { jobManagerUnresponsive } from "./health/jobmanager-unresponsive.ts";
import { missingLoop } from "./health/missing-loop.ts";
import { stuckUnexplained } from "./health/stuck-unexplained.ts";
import { suspendedJobRunning } from "./health/suspended-job-running.ts";
import { operatorNotActing } from "./operator/operator-not-acting.ts";
import { haMetadataLost } from "./rescue/ha-metadata-lost.ts";
import { sessionJobLost } from "./rescue/session-job-lost.ts";
import { statelessRestoreLoop } from "./rescue/stateless-restore-loop.ts";
import type { Rule, Severity } from "./rule.ts";

/** The most specific first: a resource gets the finding of the first rule that matches. */
export const RULES: readonly Rule[] = [
  orphanDeployment,
  deploymentStuckDeleting,
  standaloneTaskManagerConflict,
  sessionJobStuckTerminating,
  clusterStuckTerminating,
  snapshotStuckTerminating,
  sessionJobInheritedStatus,
  endedJobBlocksChanges,
  finishedJobReconciling,
  haMetadataLost,
  statelessRestoreLoop,
  sessionJobLost,
  suspendedJobRunning,
  jobManagerUnresponsive,
  missingLoop,
  operatorNotActing,
  stuckUnexplained,
];

export const findRule = (id: string): Rule | undefined => RULES.find((rule) => rule.id === id);

/** A ledger may name a rule that this release does not have. */
export const severityOf = (id: string | undefined, isPreventive = false): Severity =>
  isPreventive ? "info" : (findRule(id ?? "")?.severity ?? "warning");
