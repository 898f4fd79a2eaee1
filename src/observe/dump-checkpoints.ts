import { Fields } from "../base/fields.ts";
import type { BlindSpots } from "../flink/cache.ts";
import type { CheckpointLookups } from "../flink/checkpoint.ts";
import { type ConfigMap, readConfigMap } from "../flink/config-maps.ts";

/** What a dump shows of where jobs keep their state. */
export class DumpCheckpoints {
  readonly #haConfigMaps = new Map<string, Map<string, ConfigMap>>();

  readonly lookups: CheckpointLookups = {
    haConfigMaps: async (namespace, cluster) =>
      this.blindSpot("ConfigMap", namespace) ?? [
        ...(this.#haConfigMaps.get(`${namespace}/${cluster}`)?.values() ?? []),
      ],
  };

  constructor(
    private readonly blindSpot: BlindSpots,
    readonly settings: object,
  ) {}

  /** Gets every object of the dump, whatever its kind. */
  add(object: Record<string, unknown>): void {
    const configMap = object.kind === "ConfigMap" ? readConfigMap(object) : undefined;
    if (!configMap?.haFor) return;
    const key = `${new Fields(object).at("metadata").text("namespace") ?? "default"}/${configMap.haFor}`;
    this.#haConfigMaps.set(key, (this.#haConfigMaps.get(key) ?? new Map()).set(configMap.name, configMap));
  }
}
