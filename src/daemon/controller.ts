import { formatTime } from "../base/duration.ts";
import type { Log } from "../base/log.ts";
import { VERSION } from "../base/version.ts";
import type { Config } from "../config/schema.ts";
import { keyOf, type ResourceName, type ResourceRef } from "../flink/names.ts";
import { formatVersion } from "../flink/operator-version.ts";
import type { Lookups } from "../flink/view.ts";
import type { KubeClient } from "../kube/client.ts";
import { explainFailure, FencedError } from "../kube/errors.ts";
import type { WatchedCluster } from "../observe/watched-cluster.ts";
import { confirm, type Surroundings } from "../remediate/confirm.ts";
import { Executor } from "../remediate/execute.ts";
import { Incidents } from "../remediate/incidents.ts";
import { Reconciler } from "../remediate/reconcile.ts";
import type { Announcer } from "../remediate/recorder.ts";
import { Responder } from "../remediate/responder.ts";
import { StormGuard } from "../remediate/storm.ts";
import { Verifier } from "../remediate/verify.ts";
import { Writer } from "../remediate/writer.ts";
import type { Ledger } from "../store/ledger.ts";
import type { Sightings } from "../store/observations.ts";
import { prune } from "../store/retention.ts";
import { CURRENT } from "../store/tables.ts";
import { WorkQueue } from "./queue.ts";

export interface TermParts {
  client: KubeClient;
  config: Config;
  cluster: WatchedCluster;
  lookups: Lookups;
  ledger: Ledger;
  announcer: Announcer;
  sightings: Sightings;
  log: Log;
  /** Throws unless this replica holds the Lease. */
  fence(): void;
  /** True for a leader, and for an observer. */
  isInCharge(): boolean;
}

/** One stretch of being in charge. All that it knows beyond the ledger ends with it. */
export class Term {
  readonly queue: WorkQueue;
  readonly #storm: StormGuard;
  readonly #ending = new AbortController();

  constructor(private readonly parts: TermParts) {
    const { client, config, cluster, lookups, ledger, announcer, sightings, log, fence } = parts;
    const { books } = ledger;
    const { signal } = this.#ending;
    const isActive = (): boolean => !signal.aborted && parts.isInCharge() && cluster.hasSynced;
    const memory = {
      sighting: (uid: string) => sightings.get(uid),
      writes: (name: ResourceName) => books.writesTo(name),
    };
    const surroundings = (through: Lookups): Surroundings => ({
      lookups: through,
      memory,
      operatorVersion: config.operatorVersion ?? cluster.operatorVersion,
    });
    const cached = cluster.withCachedNamespaces(lookups);

    this.#storm = new StormGuard(books, announcer, config);
    const writer = new Writer(client);
    const incidents = new Incidents(books, announcer, this.#storm);
    const executor = new Executor({ ledger, writer, announcer, config, fence, signal });
    const responder = new Responder({
      config,
      ledger,
      incidents,
      executor,
      writer,
      lookups: cached,
      confirm: (finding) => confirm(finding, client, surroundings(lookups), config),
      mayValidate: () => {
        if (!isActive()) throw new FencedError("no longer in charge");
      },
    });
    const verifier = new Verifier(books, announcer, config);
    const context = () => ({ ...surroundings(cached), inventory: cluster.inventory, now: Date.now() });
    const reconciler = new Reconciler({
      config,
      books,
      incidents,
      responder,
      executor,
      verifier,
      sightings,
      log,
      context,
      isActive,
    });
    this.queue = new WorkQueue(
      async (name) => (isActive() ? reconciler.reconcile(name) : undefined),
      (name, error) =>
        isActive() &&
        log.warn("could not look at a resource, and will try again", {
          resource: keyOf(name),
          cause: explainFailure(error),
        }),
    );
  }

  /** Looks at everything, in case a change went by unnoticed. It asks the API server nothing about what is healthy. */
  sweep(): void {
    const { cluster, ledger, config } = this.parts;
    if (!cluster.hasSynced) return;
    const { inventory } = cluster;
    const exists = (ref: ResourceRef): boolean => {
      const found = inventory.related(ref);
      return found !== undefined && (!("uid" in found) || found.uid === ref.uid);
    };
    prune(ledger.books, config, Date.now(), exists);
    for (const resource of inventory.resources()) this.queue.add(resource, "routine");
    for (const { namespace, cluster: name } of inventory.heldReplicaSets())
      this.queue.add({ kind: "FlinkDeployment", namespace, name });
    for (const { phase, resource } of ledger.books.actions.values())
      if (phase === "intent" || phase === "verifying") this.queue.add(resource);
    this.revisitIncidents();
  }

  revisitIncidents(): void {
    for (const { resource } of this.parts.ledger.books.incidents.values()) this.queue.add(resource, "routine");
  }

  tick(): void {
    if (this.#storm.endIfCalm(Date.now())) this.revisitIncidents();
  }

  /** Publishes the policy for the commands, and announces what people have told us since we last looked. */
  acknowledgeLedger(): void {
    const { config, ledger, announcer } = this.parts;
    const { books } = ledger;
    const { namespaces, forcesDryRun, writtenPolicy: policy, operatorVersion } = config;
    books.daemons.put(CURRENT, {
      version: VERSION,
      namespaces,
      forcesDryRun,
      operatorVersion: operatorVersion && formatVersion(operatorVersion),
      policy,
    });
    const isNew = (mark: string, id: string): boolean => {
      const isKnown = books.marks.get(mark)?.value === id;
      books.marks.put(mark, { value: id });
      return !isKnown;
    };
    const { pause, resume } = books.controls;
    if (resume && isNew("resume", resume.id)) {
      announcer.announce({
        type: "resumed",
        by: resume.by,
        severity: "info",
        detail: `${resume.by} lifted the pause and the breakers.`,
      });
    }
    if (pause && isNew("pause", pause.id)) {
      const until = pause.until ? ` until ${formatTime(pause.until)}` : "";
      announcer.announce({
        type: "paused",
        by: pause.by,
        detail: `${pause.by} paused all fixes${until}: ${pause.reason}`,
      });
    }
  }

  async end(): Promise<void> {
    this.#ending.abort();
    await this.queue.close();
  }
}
