import { Fields } from "../base/fields.ts";
import type { BlindSpots } from "../flink/cache.ts";
import type { Checkpoint, CheckpointLookups } from "../flink/checkpoint.ts";
import { type ConfigMap, readConfigMap } from "../flink/config-maps.ts";
import { isUnknown, type OrUnknown } from "../flink/unknown.ts";
import { ANSWER_KIND, answerName, readAnswer } from "./storage/answers.ts";
import type { StorageEntry } from "./storage/bucket.ts";
import { CheckpointStorage } from "./storage/checkpoint-storage.ts";

/** What a dump shows of where jobs keep their state. Storage is asked only what a saved scan has no answer to. */
export class DumpCheckpoints {
  readonly #haConfigMaps = new Map<string, Map<string, ConfigMap>>();
  readonly #answers = new Map<string, OrUnknown<Checkpoint[]>>();
  readonly #storage: CheckpointStorage;

  readonly lookups: CheckpointLookups = {
    haConfigMaps: async (namespace, cluster) =>
      this.blindSpot("ConfigMap", namespace) ?? [
        ...(this.#haConfigMaps.get(`${namespace}/${cluster}`)?.values() ?? []),
      ],
    storedCheckpoints: async (folder) =>
      this.#answers.get(answerName("list", folder)) ?? this.#storage.checkpointsIn(folder),
    storedCheckpoint: async (path) => {
      const saved = this.#answers.get(answerName("check", path));
      if (!saved) return this.#storage.checkpointAt(path);
      return isUnknown(saved) ? saved : saved[0];
    },
  };

  constructor(
    private readonly blindSpot: BlindSpots,
    readonly settings: { storage?: readonly StorageEntry[] },
  ) {
    this.#storage = new CheckpointStorage(settings.storage ?? []);
  }

  /** Gets every object of the dump, whatever its kind. */
  add(object: Record<string, unknown>): void {
    if (object.kind === ANSWER_KIND) this.#answers.set(...readAnswer(object));
    const configMap = object.kind === "ConfigMap" ? readConfigMap(object) : undefined;
    if (!configMap?.haFor) return;
    const key = `${new Fields(object).at("metadata").text("namespace") ?? "default"}/${configMap.haFor}`;
    this.#haConfigMaps.set(key, (this.#haConfigMaps.get(key) ?? new Map()).set(configMap.name, configMap));
  }
}
