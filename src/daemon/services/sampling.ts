import type { DaemonParts, Service } from "../service.ts";
import { CheckpointPoller } from "./checkpoint-poller.ts";

export function sampling({ cluster, rest, observations, config }: DaemonParts): Service {
  return { run: (signal) => new CheckpointPoller(cluster.cache, rest, observations, config.checkpoints).run(signal) };
}
