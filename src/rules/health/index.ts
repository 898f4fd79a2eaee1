import type { Rule } from "../rule.ts";
import { checkpointsFailing } from "./checkpoints-failing.ts";
import { jobDown } from "./job-down.ts";
import { jobManagerNotStarting } from "./jobmanager-not-starting.ts";
import { jobManagerUnreachable } from "./jobmanager-unreachable.ts";
import { jobManagerUnresponsive } from "./jobmanager-unresponsive.ts";
import { missingLoop } from "./missing-loop.ts";
import { redeployLoop } from "./redeploy-loop.ts";
import { restartLoop } from "./restart-loop.ts";
import { savepointsFailing } from "./savepoints-failing.ts";
import { suspendedJobRunning } from "./suspended-job-running.ts";
import { taskManagersMissing } from "./taskmanagers-missing.ts";
import { upgradeBlocked } from "./upgrade-blocked.ts";
import { upgradeRolledBack } from "./upgrade-rolled-back.ts";

/** Jobs that are down, the most specific first, and then jobs that are at risk. */
export const HEALTH_RULES: readonly Rule[] = [
  suspendedJobRunning,
  jobManagerUnresponsive,
  missingLoop,
  redeployLoop,
  jobManagerNotStarting,
  jobManagerUnreachable,
  taskManagersMissing,
  restartLoop,
  jobDown,
  upgradeBlocked,
  checkpointsFailing,
  upgradeRolledBack,
  savepointsFailing,
];
