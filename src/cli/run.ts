import { once } from "node:events";
import { hostname } from "node:os";
import type { Log } from "../base/log.ts";
import { VERSION } from "../base/version.ts";
import type { Config } from "../config/schema.ts";
import { Daemon } from "../daemon/daemon.ts";
import { serve } from "../daemon/http-server.ts";
import { KubeClient } from "../kube/client.ts";
import { FencedError } from "../kube/errors.ts";
import { auditLog } from "../notify/audit-log.ts";
import { KubernetesEvents } from "../notify/kubernetes-events.ts";
import { createLog } from "../notify/logger.ts";
import { Metrics } from "../notify/metrics.ts";
import type { Origin } from "../notify/payload.ts";
import { nameOf } from "../notify/sinks/credentials.ts";
import { alertReporter } from "../notify/sinks/destination.ts";
import type { Reporter } from "../remediate/transition.ts";
import { OK } from "./exit-codes.ts";
import { configFrom, type Flags } from "./flags.ts";

export async function run(flags: Flags): Promise<number> {
  const stopRequested = Promise.race(["SIGTERM", "SIGINT"].map((signal) => once(process, signal)));
  const config = await configFrom(flags);
  const client = new KubeClient(config);
  const { inCluster, clusterName } = client.transport.access;
  const listen = config.listen ?? { host: inCluster ? "" : "127.0.0.1", port: 8080 };
  const origin = {
    clusterName: config.clusterName ?? clusterName,
    runbookUrl: config.runbookUrl ?? ownRunbooks(listen),
  };
  const log = createLog(process.stdout);

  const daemon = new Daemon(client, config, log);
  const metrics = new Metrics(daemon, config);
  const events = new KubernetesEvents(client, log, () => {
    if (!daemon.isInCharge()) throw new FencedError("no longer in charge");
  });
  const alerts = alertReporters(config, origin, metrics, log);
  daemon.reporters.push(auditLog(log, origin), metrics, events, ...alerts);
  const server = await serve(listen, { registry: metrics.registry, staleWatches: () => daemon.cluster.staleWatches });

  const { mode, namespaces } = config;
  log.info(mode === "dry-run" ? "starting in dry run" : "starting", {
    version: VERSION,
    mode,
    namespaces,
    stateNamespace: daemon.stateNamespace,
  });
  daemon.start();
  await stopRequested;

  log.info("stopping");
  const handOver = async (): Promise<void> => {
    await daemon.stopWorking();
    await Promise.all([events.drain().then(() => daemon.resign()), ...alerts.map((reporter) => reporter.drain())]);
  };
  // An API server that does not answer must not hold the exit up.
  const timeout = setTimeout(() => client.close(), 6000);
  await handOver();
  clearTimeout(timeout);
  client.close();
  server.close().closeAllConnections();
  return OK;
}

function ownRunbooks({ host, port }: { host: string; port: number }): string {
  const reachable = ["", "0.0.0.0", "::"].includes(host) ? hostname() : host;
  return `http://${reachable.includes(":") ? `[${reachable}]` : reachable}:${port}/runbooks/{rule}.md`;
}

function alertReporters({ alerts }: Config, origin: Origin, metrics: Metrics, log: Log): Required<Reporter>[] {
  return alerts.map((destination, index) => {
    const name = nameOf(destination, index);
    const count = metrics.deliveryCounter(name);
    return alertReporter(destination, name, origin, {
      onResult(result, cause) {
        count(result);
        if (result === "failed" || result === "dropped")
          log.warn("an alert was not delivered", { destination: name, result, cause });
      },
    });
  });
}
