import { nameOf } from "../../config/destination.ts";
import { FencedError } from "../../kube/errors.ts";
import { auditLog } from "../../notify/audit-log.ts";
import { Channel, type Failure } from "../../notify/channel.ts";
import { countForDigest, sendDigests, takeDigest } from "../../notify/digest.ts";
import { KubernetesEvents } from "../../notify/kubernetes-events.ts";
import { Outbox } from "../../notify/outbox.ts";
import { Renewal } from "../../notify/renewal.ts";
import type { DaemonParts, Service } from "../service.ts";
import { Metrics } from "./metrics.ts";

/** Counts every try, and logs a destination's trouble when it starts, changes and ends. */
function deliveryReports({ log }: DaemonParts, metrics: Metrics) {
  const troubles = new Map<string, string>();
  return {
    onTry(destination: string, failure: Failure | undefined): void {
      if (!failure) {
        metrics.countDelivery(destination, "sent");
        if (troubles.delete(destination)) log.info("a destination accepts alerts again", { destination });
        return;
      }
      const { kind, cause } = failure;
      const result = kind === "refused" || kind === "invalid" ? "failed" : "retried";
      metrics.countDelivery(destination, result);
      if (kind === "invalid") {
        log.warn("an alert was not delivered", { destination, result, cause });
      } else if (troubles.get(destination) !== cause) {
        troubles.set(destination, cause);
        log.warn("a destination is not accepting alerts, so they are kept for it", { destination, result, cause });
      }
    },
    onDropped(destination: string, count: number, cause: string): void {
      metrics.countDelivery(destination, "dropped", count);
      log.warn("an alert was not delivered", { destination, result: "dropped", count, cause });
    },
  };
}

export function notifying(parts: DaemonParts): Service {
  const { client, config, log, origin, store } = parts;
  const { digest } = config;
  const metrics = new Metrics(parts, (destination) => outbox.backlogOf(destination));
  const events = new KubernetesEvents(client, log, {
    install: origin,
    onLost: (count) => metrics.countLostEvents(count),
    fence() {
      if (!parts.isInCharge()) throw new FencedError("no longer in charge");
    },
  });
  const channels = config.alerts.map(
    (destination, index) => new Channel(nameOf(destination, index), destination, origin),
  );
  const sending = { store, channels, ...deliveryReports(parts, metrics) };
  const outbox: Outbox = new Outbox(sending);
  // A replica that may only watch was never meant to store anything.
  const storeProblem = () => (parts.role() === "leader" ? store.problem : undefined);
  const renewals = channels
    .filter(({ sink }) => sink.feed === "state")
    .map((channel) => new Renewal(channel, { ...sending, storeProblem }));
  const noteChange = (): void => {
    for (const renewal of renewals) renewal.noteChange();
  };
  const sendDigest = (): void => parts.announce(takeDigest(store.tables, config.mode === "dry-run"));
  return {
    reporters: [auditLog(log, origin), metrics, events, { report: noteChange }],
    onIncident: noteChange,
    onReconciled: (durationMs) => metrics.observeReconcile(durationMs),
    onRecord(transition) {
      outbox.add(transition);
      if (digest) countForDigest(store.tables, transition);
    },
    async lead(signal) {
      signal.addEventListener("abort", () => channels.map((channel) => channel.close()));
      await Promise.all([
        outbox.run(signal),
        ...renewals.map((renewal) => renewal.run(signal)),
        digest && sendDigests(digest, store, sendDigest, signal),
      ]);
    },
    drain: async () => void (await Promise.all([events.drain(), outbox.drain()])),
  };
}
