import type { Checkpoint } from "../flink/checkpoint.ts";

/** The last thing that we ourselves saw of a job, leaving out RECONCILING, which says nothing. */
export interface Observation {
  jobId: string;
  reconciledAt: number;
  state: string;
  at: number;
  error?: string | undefined;
  checkpoint?: Checkpoint | undefined;
}
