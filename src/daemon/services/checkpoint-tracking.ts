import type { DaemonParts, Service } from "../service.ts";

export function checkpointTracking({ observations }: DaemonParts): Service {
  return { onResource: (current, previous) => observations.follow(current, previous) };
}
