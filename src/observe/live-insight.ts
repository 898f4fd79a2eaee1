import type { InsightLookups } from "../flink/insight.ts";
import type { Reader } from "./reader.ts";
import type { FlinkRest } from "./rest.ts";

export function insightLookups(_reader: Reader, rest: FlinkRest, _settings: object): InsightLookups {
  // Outside the reader's limit, so that a JobManager which hangs delays only its own resources.
  return { jobs: (cluster) => rest.jobs(cluster) };
}
