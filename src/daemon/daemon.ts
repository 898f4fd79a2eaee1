import cron, { type ScheduledTask } from "node-cron";
import { SECOND } from "../base/duration.ts";
import { messageOf } from "../base/errors.ts";
import { valueAt } from "../base/fields.ts";
import type { Log } from "../base/log.ts";
import { sleep } from "../base/sleep.ts";
import { writingRules } from "../config/policy.ts";
import type { Config } from "../config/schema.ts";
import { KINDS } from "../flink/names.ts";
import { type KubeClient, METADATA_ONLY } from "../kube/client.ts";
import { Election, type Role } from "../kube/election.ts";
import { explainFailure } from "../kube/errors.ts";
import { Informer } from "../kube/informer.ts";
import { countForDigest, takeDigest } from "../notify/digest.ts";
import { liveLookups } from "../observe/live-lookups.ts";
import { FlinkRest } from "../observe/rest.ts";
import { WatchedCluster } from "../observe/watched-cluster.ts";
import { Recorder } from "../remediate/recorder.ts";
import type { Reporter } from "../remediate/transition.ts";
import { Ledger, type LedgerNews } from "../store/ledger.ts";
import { Observations } from "../store/observations.ts";
import { LEASE_NAME, LEDGER_NAME, LedgerStorage, STATE_LABELS } from "../store/storage.ts";
import { CheckpointPoller } from "./checkpoint-poller.ts";
import { Controller } from "./controller.ts";
import { findMissingPermissions, neededPermissions } from "./permissions.ts";

/** Every replica watches. The one that holds the Lease also runs a term, in which it judges and acts. */
export class Daemon {
  readonly reporters: Reporter[] = [];
  readonly cluster: WatchedCluster;
  readonly ledger: Ledger;
  readonly election: Election;
  readonly stateNamespace: string;
  readonly #observations: Observations;
  readonly #recorder: Recorder;
  readonly #rest: FlinkRest;
  readonly #watching = new AbortController();
  readonly #campaigning = new AbortController();
  #controller: Controller | undefined;
  #handover: Promise<void> = Promise.resolve();
  #tasks: ScheduledTask[] = [];
  #campaign: Promise<void> | undefined;

  constructor(
    private readonly client: KubeClient,
    private readonly config: Config,
    private readonly log: Log,
  ) {
    this.stateNamespace = config.stateNamespace ?? client.transport.access.namespace;
    this.#rest = new FlinkRest(client, config.flinkRestUrl, this.#watching.signal);
    this.election = new Election(client, {
      namespace: this.stateNamespace,
      name: LEASE_NAME,
      labels: STATE_LABELS,
      durationMs: config.lease.duration,
      onRole: (role, cause) => this.#takeRole(role, cause),
    });
    this.ledger = new Ledger(new LedgerStorage(client, this.stateNamespace), {
      fence: this.election.fence,
      onRead: (news) => this.#followLedger(news),
      onProblem: (cause) => {
        if (cause) log.error("no fix can be applied without the ledger", { cause });
        this.#controller?.revisitIncidents();
      },
    });
    this.#observations = new Observations(this.ledger.tables);
    this.#recorder = new Recorder({
      ledger: this.ledger,
      reporters: this.reporters,
      log,
      isDryRun: writingRules(config).length === 0,
      maySpeak: this.isInCharge,
      onRecord: (transition) => config.digest && countForDigest(this.ledger.tables, transition),
    });
    this.cluster = new WatchedCluster({
      client,
      namespaces: config.namespaces,
      timeoutMs: config.watch.timeout,
      log,
      onChange: (name) => this.#controller?.queue.add(name),
      onResource: (current, previous) => this.#observations.follow(current, previous),
      onBroadChange: () => this.#controller?.sweep(),
    });
  }

  readonly isInCharge = (): boolean => this.election.role !== "standby";

  start(): void {
    const { config, log } = this;
    const { signal } = this.#watching;
    void this.cluster.run(signal);
    void this.#watchLedger(signal);
    void this.#onceSynced(signal);
    void this.#checkPermissions(signal);

    const complain = (problem: unknown): void => log.warn("a scheduled task failed", { cause: messageOf(problem) });
    const options = { noOverlap: true, logger: { info: () => {}, debug: () => {}, warn: () => {}, error: complain } };
    this.#tasks.push(cron.schedule(config.sweep.cron, () => this.#controller?.sweep(), options));
    if (config.digest) {
      const send = () =>
        this.#controller && this.#recorder.announce(takeDigest(this.ledger.tables, config.mode === "dry-run"));
      this.#tasks.push(cron.schedule(config.digest.cron, send, { ...options, timezone: config.digest.timezone }));
    }
  }

  /** Finishes the writes in flight and stores the ledger. The Lease is kept, so that Events can still be written. */
  async stopWorking(): Promise<void> {
    this.#watching.abort();
    for (const task of this.#tasks) await task.destroy();
    await this.#handOver(false);
  }

  async resign(): Promise<void> {
    this.#campaigning.abort();
    await this.#campaign;
    await this.election.release();
  }

  /** A replica that cannot see the cluster must not keep the Lease from one that can. */
  async #onceSynced(signal: AbortSignal): Promise<void> {
    while (!this.cluster.hasSynced && !signal.aborted) await sleep(10, signal);
    if (signal.aborted) return;
    this.log.info("caches are in sync", { resources: this.cluster.cache.resources().length });
    this.#campaign = this.election.run(this.#campaigning.signal);
    void new CheckpointPoller(this.cluster.cache, this.#rest, this.#observations, this.config.checkpoints).run(signal);
    while (!signal.aborted) {
      this.#controller?.tick();
      await sleep(SECOND, signal);
    }
  }

  #takeRole(role: Role, cause: unknown): void {
    if (this.#watching.signal.aborted) return;
    if (role === "observer")
      this.log.warn("cannot use the Lease, so only watching and reporting", { cause: explainFailure(cause) });
    else this.log.info(role === "leader" ? "leading" : "standing by", { identity: this.election.identity });
    void this.#handOver(role !== "standby");
  }

  #handOver(toNewController: boolean): Promise<void> {
    const ending = this.#controller?.end();
    this.#controller = undefined;
    this.#handover = this.#handover.then(async () => {
      await Promise.all([ending, this.#controller?.end()]);
      this.#controller = undefined;
      await (toNewController ? this.ledger.open() : this.ledger.close());
      if (toNewController) this.#startController();
    });
    return this.#handover;
  }

  #startController(): void {
    const { client, config, cluster, ledger, log, isInCharge } = this;
    const lookups = liveLookups(client, this.#rest);
    const [recorder, observations, fence] = [this.#recorder, this.#observations, this.election.fence];
    this.#controller = new Controller({
      client,
      config,
      cluster,
      lookups,
      ledger,
      recorder,
      observations,
      log,
      fence,
      isInCharge,
    });
    this.#controller.acknowledgeLedger();
    this.#controller.sweep();
  }

  #followLedger({ actions, history, haveControlsChanged }: LedgerNews): void {
    if (!this.#controller) return;
    this.#controller.acknowledgeLedger();
    for (const entry of history) this.#recorder.relay(entry);
    for (const { resource } of actions) this.#controller.queue.add(resource);
    if (haveControlsChanged) this.#controller.revisitIncidents();
  }

  #watchLedger(signal: AbortSignal): Promise<void> {
    return new Informer(this.client, {
      selection: {
        kind: KINDS.ConfigMap,
        namespace: this.stateNamespace,
        fieldSelector: `metadata.name=${LEDGER_NAME}`,
      },
      timeoutMs: this.config.watch.timeout,
      accept: METADATA_ONLY,
      project: (object) => String(valueAt(object, ["metadata", "resourceVersion"])),
      onChange: (resourceVersion) => this.ledger.notice(resourceVersion),
      onState: () => {},
    }).run(signal);
  }

  async #checkPermissions(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const missing = await findMissingPermissions(
        this.client,
        neededPermissions(this.config, this.stateNamespace),
      ).catch(() => undefined);
      for (const each of missing ?? [])
        this.log.warn("a permission is missing; grant it to this service account", { ...each });
      if (missing) return;
      await sleep(5 * SECOND, signal);
    }
  }
}
