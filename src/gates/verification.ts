import { isBeingVerified } from "../store/records.ts";
import { coversTargets, earlierActions, type Gate } from "./gate.ts";

export const BEING_VERIFIED = "the fix is applied, and being verified";

/** The same objects have just been fixed, and that fix has not had its time yet. */
export const verification: Gate = {
  name: "verification",
  check(passage) {
    const verifying = earlierActions(passage).filter(isBeingVerified);
    const isRepeat = passage.finding.purpose === "attempt" && coversTargets(verifying, passage.steps);
    return isRepeat ? { reason: BEING_VERIFIED } : undefined;
  },
};
