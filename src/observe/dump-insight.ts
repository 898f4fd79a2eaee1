import type { BlindSpots } from "../flink/cache.ts";
import type { InsightLookups } from "../flink/insight.ts";
import { Unknown } from "../flink/unknown.ts";

/** What a dump shows of the inside of jobs and their pods. */
export class DumpInsight {
  readonly lookups: InsightLookups = {
    jobs: async () => new Unknown("a dump cannot show what Flink's REST API says"),
  };

  constructor(readonly blindSpot: BlindSpots) {}

  /** Gets every object of the dump, whatever its kind. */
  add(_object: Record<string, unknown>): void {}
}
