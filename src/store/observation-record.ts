import * as z from "zod";
import { resource, time } from "./values.ts";

/** What we last saw of a job. */
export const observationRecord = z.object({
  resource,
  jobId: z.string(),
  reconciledAt: z.number(),
  state: z.string(),
  at: time,
  error: z.string().optional(),
  checkpoint: z.object({ path: z.string(), completedAt: time }).optional(),
});
