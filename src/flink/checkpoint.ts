import type { ConfigMap } from "./config-maps.ts";
import type { OrUnknown } from "./unknown.ts";

export interface Checkpoint {
  path: string;
  completedAt: number;
}

/** False for the placeholders that Flink and the operator put where a path would be. */
export const isStoragePath = (text: string): boolean =>
  text.length <= 1024 && /^(?:[a-z][a-z0-9+.-]*:)?\/\P{Cc}+$/iu.test(text);

/** The look-ups that find a job's state. */
export interface CheckpointLookups {
  haConfigMaps(namespace: string, cluster: string): Promise<OrUnknown<ConfigMap[]>>;
}
