import type { FlinkResource } from "./resource.ts";
import type { OrUnknown } from "./unknown.ts";

/** The state of each job that a JobManager knows, by job id. */
export type JobStates = ReadonlyMap<string, string>;

/** The look-ups that see inside a job and its pods. */
export interface InsightLookups {
  jobs(cluster: FlinkResource): Promise<OrUnknown<JobStates>>;
}
