import type { Rule } from "../rule.ts";
import { jobManagerUnresponsive } from "./jobmanager-unresponsive.ts";
import { missingLoop } from "./missing-loop.ts";
import { suspendedJobRunning } from "./suspended-job-running.ts";

/** Jobs that are down or at risk. */
export const HEALTH_RULES: readonly Rule[] = [suspendedJobRunning, jobManagerUnresponsive, missingLoop];
