import { parse } from "yaml";
import { Fields } from "../base/fields.ts";
import { TYPE_LABEL } from "./names.ts";
import { type HaMode, haModeOf, readSettings, type Settings } from "./settings.ts";

export interface ConfigMap {
  name: string;
  /** The cluster whose HA data it holds. */
  haFor: string | undefined;
  isDeleting: boolean;
  /** The highest id among the checkpoints that it points to. */
  checkpointId: number | undefined;
  /** The jobs that a JobManager would recover from it. */
  recoverableJobs: string[];
  /** The text of the configuration that Flink runs with. */
  flinkConfig: { text: string; isYaml: boolean } | undefined;
}

export function readConfigMap(object: unknown): ConfigMap {
  const configMap = new Fields(object);
  const [metadata, data] = [configMap.at("metadata"), configMap.at("data")];
  const name = metadata.requiredText("name");
  const labels = metadata.at("labels").raw;
  // Flink 2 no longer sets configmap-type, so the name decides, as it does for the operator.
  const isHa =
    labels["configmap-type"] === "high-availability" ||
    (labels.type === TYPE_LABEL.native && /-(?:config-map|leader)$/.test(name) && name.startsWith(`${labels.app}-`));
  const checkpointIds = Object.keys(data.raw).flatMap((key) => /^checkpointID-(\d{1,19})$/.exec(key)?.[1] ?? []);
  const text = data.text("config.yaml") ?? data.text("flink-conf.yaml");
  return {
    name,
    haFor: isHa ? String(labels.app) : undefined,
    isDeleting: metadata.has("deletionTimestamp"),
    checkpointId: checkpointIds.length > 0 ? Math.max(...checkpointIds.map(Number)) : undefined,
    recoverableJobs: Object.keys(data.raw).flatMap((key) => /^(?:jobGraph|executionPlan)-(.+)$/.exec(key)?.[1] ?? []),
    flinkConfig: text === undefined ? undefined : { text, isYaml: data.has("config.yaml") },
  };
}

/** Undefined when the configuration cannot be read. A readable one that names no HA has none. */
export function effectiveHaMode(configMap: ConfigMap): HaMode | undefined {
  const settings = effectiveSettings(configMap);
  return settings && (haModeOf(settings) ?? "none");
}

/** Undefined when the ConfigMap holds no configuration that can be read. */
export function effectiveSettings({ flinkConfig }: ConfigMap): Settings | undefined {
  if (!flinkConfig) return undefined;
  try {
    const settings = flinkConfig.isYaml
      ? parse(flinkConfig.text, { logLevel: "error" })
      : legacyPairs(flinkConfig.text);
    return readSettings(new Fields(settings));
  } catch {
    return undefined;
  }
}

/** flink-conf.yaml only looks like YAML: it is one `key: value` a line. */
function legacyPairs(text: string): Record<string, string> {
  return Object.fromEntries([...text.matchAll(/^\s*([^#\s:]+): +([^#\r\n]*)/gm)].map(([, key, value]) => [key, value]));
}
