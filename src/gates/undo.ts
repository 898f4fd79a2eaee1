import { formatTime } from "../base/duration.ts";
import { earlierActions, type Gate } from "./gate.ts";

export const undo: Gate = {
  name: "undo",
  check(passage) {
    const last = earlierActions(passage).findLast(({ landed }) => landed > 0);
    if (passage.isByHand || last?.purpose !== "undo") return undefined;
    return { reason: `${last.by} undid this fix at ${formatTime(last.at)}; only the fix command applies it again` };
  },
};
