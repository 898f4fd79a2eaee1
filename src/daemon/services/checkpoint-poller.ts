import { sleep } from "../../base/sleep.ts";
import type { Config } from "../../config/schema.ts";
import type { Cache } from "../../flink/cache.ts";
import type { FlinkResource } from "../../flink/resource.ts";
import { clusterOf } from "../../flink/state.ts";
import { isUnknown } from "../../flink/unknown.ts";
import type { FlinkRest } from "../../observe/rest.ts";
import type { Observations } from "../../store/observations.ts";

/**
 * Asks each running job for its newest checkpoint, which cannot be learned once its JobManager is gone.
 * A standby asks too: the leader may die with the very node that held the JobManager.
 */
export class CheckpointPoller {
  readonly #inFlight = new Set<Promise<void>>();
  readonly #asking = new Set<string>();

  constructor(
    private readonly cache: Cache,
    private readonly rest: FlinkRest,
    private readonly observations: Observations,
    private readonly settings: Config["checkpoints"],
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    const { every, concurrency } = this.settings;
    while (concurrency > 0 && !signal.aborted) {
      const started = Date.now();
      // Names, so that a long round neither keeps old copies alive nor asks about a job that has changed.
      const running = this.cache
        .resources()
        .filter(isRunning)
        .map(({ kind, namespace, name }) => ({ kind, namespace, name }));
      const gap = Math.min(20, (every * 0.9) / running.length);
      for (const [index, name] of running.entries()) {
        while (this.#inFlight.size >= concurrency) await Promise.race(this.#inFlight);
        // Spreading a round out keeps it from competing with a fix.
        const early = started + index * gap - Date.now();
        if (early > 0) await sleep(early, signal);
        if (signal.aborted) return;
        this.#ask(this.cache.resource(name));
      }
      await sleep(Math.max(0, started + every - Date.now()), signal);
    }
  }

  #ask(job: FlinkResource | undefined): void {
    const cluster = job && clusterOf(job, this.cache);
    if (!job?.jobId || !isRunning(job) || !cluster || isUnknown(cluster) || this.#asking.has(job.uid)) return;
    this.#asking.add(job.uid);
    const request = this.rest.newestCheckpoint(cluster, job.jobId).then((checkpoint) => {
      this.#inFlight.delete(request);
      this.#asking.delete(job.uid);
      if (checkpoint && this.cache.resource(job)?.uid === job.uid) this.observations.recordCheckpoint(job, checkpoint);
    });
    this.#inFlight.add(request);
  }
}

const isRunning = ({ jobState, jobId }: FlinkResource): boolean => jobState === "RUNNING" && jobId !== undefined;
