import { DAY } from "../base/duration.ts";
import { count, duration, section, urlTemplate } from "./values.ts";

/** The keys that say how to see inside jobs. */
export const samplingShape = {
  flinkRestUrl: urlTemplate("name", "namespace", "port").optional(),
  checkpoints: section({ every: duration(100, DAY).prefault("1m"), concurrency: count(0).default(16) }).prefault({}),
};
