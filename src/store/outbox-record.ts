import * as z from "zod";
import { resource, time } from "./values.ts";

/** A notification that some destination has not accepted yet. */
export const outboxRecord = z.object({
  id: z.string(),
  at: time,
  /** Records about one resource share a page, so a change of phase and its notification are stored in one write. */
  resource: resource.optional(),
});
