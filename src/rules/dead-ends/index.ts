import type { Rule } from "../rule.ts";
import { blueGreenAborted } from "./blue-green-aborted.ts";
import { blueGreenDown } from "./blue-green-down.ts";
import { clusterStuckTerminating } from "./cluster-stuck-terminating.ts";
import { deploymentStuckDeleting } from "./deployment-stuck-deleting.ts";
import { endedJobBlocksChanges } from "./ended-job-blocks-changes.ts";
import { finishedJobReconciling } from "./finished-job-reconciling.ts";
import { orphanDeployment } from "./orphan-deployment.ts";
import { sessionJobInheritedStatus } from "./session-job-inherited-status.ts";
import { sessionJobStuckTerminating } from "./session-job-stuck-terminating.ts";
import { snapshotStuckTerminating } from "./snapshot-stuck-terminating.ts";
import { standaloneTaskManagerConflict } from "./standalone-taskmanager-conflict.ts";

/** States that the operator never leaves by itself. */
export const DEAD_END_RULES: readonly Rule[] = [
  orphanDeployment,
  deploymentStuckDeleting,
  standaloneTaskManagerConflict,
  sessionJobStuckTerminating,
  clusterStuckTerminating,
  snapshotStuckTerminating,
  sessionJobInheritedStatus,
  endedJobBlocksChanges,
  finishedJobReconciling,
  blueGreenDown,
  blueGreenAborted,
];
