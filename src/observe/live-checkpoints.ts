import type { Checkpoint, CheckpointLookups } from "../flink/checkpoint.ts";
import { readConfigMap } from "../flink/config-maps.ts";
import { FLINK_SELECTOR } from "../flink/names.ts";
import type { OrUnknown } from "../flink/unknown.ts";
import type { Reader } from "./reader.ts";
import type { FlinkRest } from "./rest.ts";
import { type Question, writeAnswer } from "./storage/answers.ts";
import type { StorageEntry } from "./storage/bucket.ts";
import { CheckpointStorage } from "./storage/checkpoint-storage.ts";

export function checkpointLookups(
  reader: Reader,
  _rest: FlinkRest,
  settings: { storage: readonly StorageEntry[] },
): CheckpointLookups {
  const storage = new CheckpointStorage(settings.storage);
  function kept<T extends OrUnknown<Checkpoint[] | Checkpoint | undefined>>(
    question: Question,
    path: string,
    answer: T,
  ): T {
    const object = writeAnswer(question, path, answer);
    if (object) reader.keep?.(object);
    return answer;
  }
  return {
    haConfigMaps: (namespace, cluster) =>
      reader.list("ConfigMap", { namespace, labelSelector: `app=${cluster},${FLINK_SELECTOR}` }, (object) => {
        const configMap = readConfigMap(object);
        return configMap.haFor === cluster ? configMap : undefined;
      }),
    storedCheckpoints: async (folder) => kept("list", folder, await storage.checkpointsIn(folder)),
    storedCheckpoint: async (path) => kept("check", path, await storage.checkpointAt(path)),
  };
}
