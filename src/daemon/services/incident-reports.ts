import type { DaemonParts, Service } from "../service.ts";

export function incidentReports(_parts: DaemonParts): Service {
  return {};
}
