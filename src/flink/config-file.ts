import { parse } from "yaml";
import { isRecord } from "../base/fields.ts";

export const CONFIG_FILES = ["flink-conf.yaml", "config.yaml"] as const;

/** Flink's configuration as dotted keys, from either of its file formats. Undefined when it cannot be read. */
export function parseConfigFile(name: string, text: string): Map<string, string> | undefined {
  if (name === "flink-conf.yaml") return new Map(text.split("\n").flatMap(legacyPair));
  try {
    // The operator's chart appends to its own defaults, so a key may come twice.
    const parsed: unknown = parse(text, { logLevel: "error", uniqueKeys: false }) ?? {};
    return isRecord(parsed) ? new Map(flatten(parsed, "")) : undefined;
  } catch {
    return undefined;
  }
}

/** flink-conf.yaml only looks like YAML: it is one `key: value` a line. */
function legacyPair(line: string): [string, string][] {
  const [setting = ""] = line.split("#", 1);
  const colon = setting.indexOf(": ");
  return colon < 0 ? [] : [[setting.slice(0, colon).trim(), setting.slice(colon + 2).trim()]];
}

const flatten = (map: Record<string, unknown>, prefix: string): [string, string][] =>
  Object.entries(map).flatMap(([key, value]): [string, string][] =>
    isRecord(value) ? flatten(value, `${prefix}${key}.`) : value == null ? [] : [[prefix + key, String(value)]],
  );
