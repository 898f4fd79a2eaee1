import { formatTime } from "../base/duration.ts";
import { freezeAt } from "./freezes.ts";
import type { Gate } from "./gate.ts";

export const freeze: Gate = {
  name: "freeze",
  check({ config, now }) {
    const current = freezeAt(config.freezes, now);
    return current && { reason: `frozen until ${formatTime(current.until)}: ${current.reason}` };
  },
};
