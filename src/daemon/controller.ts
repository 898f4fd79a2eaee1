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
import type { Recorder } from "../remediate/recorder.ts";
import { Responder } from "../remediate/responder.ts";
import { StormGuard } from "../remediate/storm.ts";
import { Verifier } from "../remediate/verify.ts";
import { Writer } from "../remediate/writer.ts";
import type { Ledger } from "../store/ledger.ts";
import type { Observations } from "../store/observations.ts";
import type { Incident } from "../store/records.ts";
import { prune } from "../store/retention.ts";
import { CURRENT } from "../store/tables.ts";
import { WorkQueue } from "./queue.ts";

export interface ControllerParts {
  client: KubeClient;
  config: Config;
  cluster: WatchedCluster;
  lookups: Lookups;
  ledger: Ledger;
  recorder: Recorder;
  observations: Observations;
  log: Log;
  onIncident(incident: Incident): void;
  onReconciled(durationMs: number): void;
  /** Throws unless this replica holds the Lease. */
  fence(): void;
  /** True for a leader, and for an observer. */
  isInCharge(): boolean;
}

/** One stretch of being in charge. All that it knows beyond the ledger ends with it. */
export class Controller {
  readonly queue: WorkQueue;
  readonly #storm: StormGuard;
  readonly #ending = new AbortController();

  constructor(private readonly parts: ControllerParts) {
    const { client, config, cluster, lookups, ledger, recorder, observations, log, fence } = parts;
    const { tables } = ledger;
    const { signal } = this.#ending;
    const isActive = (): boolean => !signal.aborted && parts.isInCharge() && cluster.hasSynced;
    const memory = {
      observation: (uid: string) => observations.get(uid),
      writes: (name: ResourceName) => tables.writesTo(name),
    };
    const surroundings = (through: Lookups): Surroundings => ({
      lookups: through,
      memory,
      operatorVersion: config.operatorVersion ?? cluster.operatorVersion,
    });
    const cached = cluster.withCachedNamespaces(lookups);

    this.#storm = new StormGuard(tables, recorder, config);
    const writer = new Writer(client);
    const incidents = new Incidents(tables, recorder, this.#storm);
    const executor = new Executor({ ledger, writer, recorder, config, fence, signal });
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
    const verifier = new Verifier(tables, recorder, config);
    const context = () => ({ ...surroundings(cached), cache: cluster.cache, now: Date.now() });
    const reconciler = new Reconciler({
      config,
      tables,
      incidents,
      responder,
      executor,
      verifier,
      observations,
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
    const { cache } = cluster;
    const exists = (ref: ResourceRef): boolean => {
      const found = cache.related(ref);
      return found !== undefined && (!("uid" in found) || found.uid === ref.uid);
    };
    prune(ledger.tables, config, Date.now(), exists);
    for (const resource of cache.resources()) this.queue.add(resource, "routine");
    for (const { namespace, cluster: name } of cache.heldReplicaSets())
      this.queue.add({ kind: "FlinkDeployment", namespace, name });
    for (const { phase, resource } of ledger.tables.actions.values())
      if (phase === "intent" || phase === "verifying") this.queue.add(resource);
    this.revisitIncidents();
  }

  revisitIncidents(): void {
    for (const { resource } of this.parts.ledger.tables.incidents.values()) this.queue.add(resource, "routine");
  }

  tick(): void {
    if (this.#storm.endIfCalm(Date.now())) this.revisitIncidents();
  }

  /** Publishes the policy for the commands, and announces what people have told us since we last looked. */
  acknowledgeLedger(): void {
    const { config, ledger, recorder } = this.parts;
    const { tables } = ledger;
    const { namespaces, forcesDryRun, writtenPolicy: policy, operatorVersion } = config;
    tables.daemons.put(CURRENT, {
      version: VERSION,
      namespaces,
      forcesDryRun,
      operatorVersion: operatorVersion && formatVersion(operatorVersion),
      policy,
    });
    const isNew = (mark: string, id: string): boolean => {
      const isKnown = tables.marks.get(mark)?.value === id;
      tables.marks.put(mark, { value: id });
      return !isKnown;
    };
    const { pause, resume } = tables.controls;
    if (resume && isNew("resume", resume.id)) {
      recorder.announce({
        type: "resumed",
        by: resume.by,
        severity: "info",
        detail: `${resume.by} lifted the pause and the breakers.`,
      });
    }
    if (pause && isNew("pause", pause.id)) {
      const until = pause.until ? ` until ${formatTime(pause.until)}` : "";
      recorder.announce({
        type: "paused",
        by: pause.by,
        detail: `${pause.by} paused all fixes${until}: ${pause.reason}`,
      });
    }
  }

  get ended(): AbortSignal {
    return this.#ending.signal;
  }

  stopReconciling(): Promise<void> {
    return this.queue.close();
  }

  async end(): Promise<void> {
    this.#ending.abort();
    await this.queue.close();
  }
}
