import { once } from "node:events";
import { SECOND } from "../base/duration.ts";
import { VERSION } from "../base/version.ts";
import { Daemon } from "../daemon/daemon.ts";
import { serve } from "../daemon/http-server.ts";
import { KubeClient } from "../kube/client.ts";
import { createLog } from "../notify/logger.ts";
import { OK } from "./exit-codes.ts";
import { configFrom, type Flags } from "./flags.ts";

const SHUTDOWN_TIMEOUT = 8 * SECOND;

export async function run(flags: Flags): Promise<number> {
  const stopRequested = Promise.race(["SIGTERM", "SIGINT"].map((signal) => once(process, signal)));
  const config = await configFrom(flags);
  const client = new KubeClient(config);
  const listen = config.listen ?? { host: client.transport.access.inCluster ? "" : "127.0.0.1", port: 8080 };
  const log = createLog(process.stdout);
  const daemon = new Daemon(client, config, log, listen);
  process.stdout.on("error", (error) => daemon.loseAuditLog(error));
  const { registry, cluster, stateNamespace } = daemon.parts;
  const server = await serve(listen, { registry, staleWatches: () => cluster.staleWatches });

  const { mode, namespaces } = config;
  log.info(mode === "dry-run" ? "starting in dry run" : "starting", {
    version: VERSION,
    mode,
    namespaces,
    stateNamespace,
  });
  daemon.start();
  await stopRequested;

  log.info("stopping");
  // An API server that does not answer must not hold the exit up.
  const timeout = setTimeout(() => client.close(), SHUTDOWN_TIMEOUT);
  await daemon.stop();
  clearTimeout(timeout);
  client.close();
  server.close().closeAllConnections();
  return OK;
}
