import type { Log } from "../base/log.ts";
import type { Reporter } from "../remediate/transition.ts";
import { type Origin, payloadOf } from "./payload.ts";

export const auditLog = (log: Log, origin: Origin): Reporter => ({
  report: (transition) => log.info("audit", payloadOf(transition, origin)),
});
