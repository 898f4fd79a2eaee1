import type { CheckpointLookups } from "../flink/checkpoint.ts";
import { readConfigMap } from "../flink/config-maps.ts";
import type { Reader } from "./reader.ts";
import type { FlinkRest } from "./rest.ts";

export function checkpointLookups(reader: Reader, _rest: FlinkRest, _settings: object): CheckpointLookups {
  return {
    haConfigMaps: (namespace, cluster) =>
      reader.list(
        "ConfigMap",
        { namespace, labelSelector: `app=${cluster},configmap-type=high-availability` },
        readConfigMap,
      ),
  };
}
