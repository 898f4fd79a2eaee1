import type { DaemonParts, Service } from "../service.ts";

export function tenantApprovals(_parts: DaemonParts): Service {
  return {};
}
