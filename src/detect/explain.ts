import type { FlinkResource } from "../flink/resource.ts";
import type { Context, Diagnosis, Explanation, Rule } from "../rules/rule.ts";

/** Gives every diagnosis a cause and advice, where its rule has named none. */
export function explain(
  rule: Rule,
  diagnosis: Diagnosis,
  _resource: FlinkResource | undefined,
  _context: Context,
): Diagnosis & Explanation {
  return {
    ...diagnosis,
    cause: diagnosis.cause ?? rule.id,
    advice: diagnosis.advice ?? [`Follow the runbook: flink-remediator explain ${rule.id}`],
  };
}
