import type { Config } from "../config/schema.ts";
import { liveAccess } from "../detect/lookups.ts";
import { titleOf } from "../flink/names.ts";
import { agreedVersion } from "../flink/operator-version.ts";
import { isUnknown } from "../flink/unknown.ts";
import { KubeClient } from "../kube/client.ts";
import { LiveSnapshot } from "../observe/live-snapshot.ts";
import type { Keep } from "../observe/reader.ts";
import type { ScanSource } from "./scan-source.ts";

export async function openCluster(config: Config, keep?: Keep): Promise<ScanSource> {
  const client = new KubeClient(config);
  try {
    const { cache, blindSpots } = await LiveSnapshot.ofNamespaces(client, config.namespaces, keep);
    const { lookups } = liveAccess(client, config, keep && { keep });
    const operators = await lookups.operators();
    for (const operator of isUnknown(operators) ? [] : operators) cache.setOperator(operator);
    const malformed = cache.resources().filter((resource) => resource.malformed);
    return {
      view: { cache, operatorVersion: agreedVersion(cache.operators()), lookups },
      notes: blindSpots.map(({ why }) => why),
      problems: () => malformed.map((resource) => `skipped ${titleOf(resource)} because ${resource.malformed}`),
      close: () => client.close(),
    };
  } catch (error) {
    client.close();
    throw error;
  }
}
