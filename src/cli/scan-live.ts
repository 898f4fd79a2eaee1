import type { Config } from "../config/schema.ts";
import { liveAccess } from "../detect/lookups.ts";
import { titleOf } from "../flink/names.ts";
import { KubeClient } from "../kube/client.ts";
import { findOperatorVersion, LiveSnapshot } from "../observe/live-snapshot.ts";
import type { ScanSource } from "./scan-dumps.ts";

export async function openCluster(config: Config): Promise<ScanSource> {
  const client = new KubeClient(config);
  try {
    const { cache, blindSpots } = await LiveSnapshot.ofNamespaces(client, config.namespaces);
    const operatorVersion = config.operatorVersion ?? (await findOperatorVersion(client, config.namespaces));
    const malformed = cache.resources().filter((resource) => resource.malformed);
    return {
      view: { cache, operatorVersion, lookups: liveAccess(client, config).lookups },
      notes: blindSpots.map(({ why }) => why),
      problems: () => malformed.map((resource) => `skipped ${titleOf(resource)} because ${resource.malformed}`),
      close: () => client.close(),
    };
  } catch (error) {
    client.close();
    throw error;
  }
}
