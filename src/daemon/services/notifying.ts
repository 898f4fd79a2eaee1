import { once } from "node:events";
import cron from "node-cron";
import { messageOf } from "../../base/errors.ts";
import { nameOf } from "../../config/destination.ts";
import { FencedError } from "../../kube/errors.ts";
import { auditLog } from "../../notify/audit-log.ts";
import { countForDigest, takeDigest } from "../../notify/digest.ts";
import { KubernetesEvents } from "../../notify/kubernetes-events.ts";
import { alertReporter } from "../../notify/sinks/destination.ts";
import type { DaemonParts, Service } from "../service.ts";
import { Metrics } from "./metrics.ts";

export function notifying(parts: DaemonParts): Service {
  const { client, config, log, origin, store } = parts;
  const metrics = new Metrics(parts);
  const events = new KubernetesEvents(client, log, {
    install: origin,
    fence() {
      if (!parts.isInCharge()) throw new FencedError("no longer in charge");
    },
  });
  const alerts = config.alerts.map((destination, index) => {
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
  return {
    reporters: [auditLog(log, origin), metrics, events, ...alerts],
    onRecord: (transition) => config.digest && countForDigest(store.tables, transition),
    async lead(signal) {
      if (!config.digest) return;
      const complain = (problem: unknown): void => log.warn("a scheduled task failed", { cause: messageOf(problem) });
      const logger = { info: () => {}, debug: () => {}, warn: () => {}, error: complain };
      const send = () => parts.announce(takeDigest(store.tables, config.mode === "dry-run"));
      const task = cron.schedule(config.digest.cron, send, { logger, timezone: config.digest.timezone });
      await once(signal, "abort");
      await task.destroy();
    },
    drain: async () => void (await Promise.all([events.drain(), ...alerts.map((reporter) => reporter.drain())])),
  };
}
