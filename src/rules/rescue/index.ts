import type { Rule } from "../rule.ts";
import { haMetadataLost } from "./ha-metadata-lost.ts";
import { sessionJobLost } from "./session-job-lost.ts";
import { statelessRestoreLoop } from "./stateless-restore-loop.ts";

/** Stateful jobs that have to be brought back from a checkpoint. */
export const RESCUE_RULES: readonly Rule[] = [haMetadataLost, statelessRestoreLoop, sessionJobLost];
