import type { Config } from "../config/schema.ts";
import type { Lookups } from "../flink/view.ts";
import type { KubeClient } from "../kube/client.ts";
import { checkpointLookups } from "../observe/live-checkpoints.ts";
import { insightLookups } from "../observe/live-insight.ts";
import { objectLookups } from "../observe/live-lookups.ts";
import { type Keep, Reader } from "../observe/reader.ts";
import { FlinkRest } from "../observe/rest.ts";

export interface LiveAccess {
  reader: Reader;
  rest: FlinkRest;
  lookups: Lookups;
}

/** Every way to read evidence from a live cluster, as the configuration allows. */
export function liveAccess(
  client: KubeClient,
  config: Config,
  { signal, keep }: { signal?: AbortSignal; keep?: Keep } = {},
): LiveAccess {
  const reader = new Reader(client, keep);
  const rest = new FlinkRest(reader, config, signal);
  const lookups = {
    ...objectLookups(reader, config),
    ...insightLookups(reader, rest, config),
    ...checkpointLookups(reader, rest, config),
  };
  return { reader, rest, lookups };
}
