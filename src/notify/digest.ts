import { addToTally, tallyKey, toItem } from "../remediate/summary.ts";
import type { Draft, Transition, TransitionType } from "../remediate/transition.ts";
import type { Tables } from "../store/tables.ts";

const OUTCOMES: Partial<Record<TransitionType, string>> = {
  verified: "fixed",
  "would-fix": "would have fixed",
  "verification-failed": "fix did not work",
  "gave-up": "gave up",
};

/** Counts in the ledger, so that a restart loses nothing of the next digest. */
export function countForDigest({ tallies }: Tables, { type, rule, resource, verdict, ignored }: Transition): void {
  const outcome = type === "would-fix" && verdict === "approve" ? "would have asked for approval" : OUTCOMES[type];
  if (!outcome || !rule || !resource || ignored) return;
  const occurrence = { outcome, rule, resource };
  tallies.put(tallyKey(occurrence), addToTally(tallies.get(tallyKey(occurrence)), occurrence));
}

/** A digest that holds a real fix is no dry run, whatever the default mode is. */
export function takeDigest({ tallies }: Tables, dryRun: boolean): Draft {
  const items = tallies.values().map(toItem);
  for (const [key] of tallies.entries()) tallies.put(key, undefined);
  return {
    type: "digest",
    severity: "info",
    dryRun: dryRun && items.every(({ outcome }) => outcome.startsWith("would have")),
    detail: "What was fixed, or would have been, since the last digest.",
    items,
  };
}
