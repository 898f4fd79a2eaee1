import type { CheckpointLookups } from "../flink/checkpoint.ts";
import { readConfigMap } from "../flink/config-maps.ts";
import { FLINK_SELECTOR } from "../flink/names.ts";
import type { Reader } from "./reader.ts";
import type { FlinkRest } from "./rest.ts";

export function checkpointLookups(reader: Reader, _rest: FlinkRest, _settings: object): CheckpointLookups {
  return {
    haConfigMaps: (namespace, cluster) =>
      reader.list("ConfigMap", { namespace, labelSelector: `app=${cluster},${FLINK_SELECTOR}` }, (object) => {
        const configMap = readConfigMap(object);
        return configMap.haFor === cluster ? configMap : undefined;
      }),
  };
}
