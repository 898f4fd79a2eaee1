import { sleep } from "../../base/sleep.ts";
import type { Config } from "../../config/schema.ts";
import type { Cache } from "../../flink/cache.ts";
import { RestFailure } from "../../flink/insight.ts";
import {
  type CheckpointStats,
  REST_PATHS,
  readCheckpointConfig,
  readCheckpointStats,
  readFailures,
} from "../../flink/job-reports.ts";
import type { FlinkResource } from "../../flink/resource.ts";
import { clusterOf } from "../../flink/state.ts";
import { isUnknown } from "../../flink/unknown.ts";
import { JobWindow } from "../../observe/job-window.ts";
import { type AskRest, readAnswer } from "../../observe/rest-lookups.ts";

export interface SamplerParts {
  cache: Cache;
  ask: AskRest;
  settings: Config["checkpoints"];
  /** `outcome` is undefined for a job that takes no checkpoints. */
  onSample(job: FlinkResource, window: JobWindow, outcome: CheckpointStats | RestFailure | undefined): void;
  onRound(): void;
}

export const isSampled = ({ jobState, jobId }: FlinkResource): boolean => jobState === "RUNNING" && jobId !== undefined;

/**
 * Asks each running job one question a round, to find the suspects that rules then look at closely.
 * A standby asks too: the leader may die with the very node that held the JobManager.
 */
export class Sampler {
  /** By the resource's uid. */
  readonly windows = new Map<string, JobWindow>();
  readonly #inFlight = new Map<string, Promise<unknown>>();

  constructor(private readonly parts: SamplerParts) {}

  async run(signal: AbortSignal): Promise<void> {
    const { cache, settings, onRound } = this.parts;
    const { every, concurrency } = settings;
    while (concurrency > 0 && !signal.aborted) {
      const started = Date.now();
      // Names, so that a long round neither keeps old copies alive nor asks about a job that has changed.
      const running = cache
        .resources()
        .filter(isSampled)
        .map(({ kind, namespace, name }) => ({ kind, namespace, name }));
      const gap = Math.min(20, (every * 0.9) / running.length);
      for (const [index, name] of running.entries()) {
        while (this.#inFlight.size >= concurrency) await Promise.race(this.#inFlight.values());
        // Spreading a round out keeps it from competing with a fix.
        const early = started + index * gap - Date.now();
        if (early > 0) await sleep(early, signal);
        if (signal.aborted) return;
        const job = cache.resource(name);
        if (!job || this.#inFlight.has(job.uid)) continue;
        const { uid } = job;
        this.#inFlight.set(
          uid,
          this.sample(job).finally(() => this.#inFlight.delete(uid)),
        );
      }
      await sleep(Math.max(0, started + every - Date.now()), signal);
      if (!signal.aborted) onRound();
    }
  }

  async sample(job: FlinkResource): Promise<void> {
    const { cache, onSample } = this.parts;
    const cluster = clusterOf(job, cache);
    if (!job.jobId || !isSampled(job) || !cluster || isUnknown(cluster)) return;
    const known = this.windows.get(job.uid);
    const window = known?.jobId === job.jobId ? known : new JobWindow(job.jobId);
    const outcome = await this.#read(cluster, window);
    const current = cache.resource(job);
    if (current?.uid !== job.uid) return;
    window.misses = isUnknown(outcome) ? window.misses + 1 : 0;
    if (!isUnknown(outcome)) window.isSuspect = window.deservesCloserLook(Date.now());
    if (isSampled(current)) this.windows.set(job.uid, window);
    onSample(job, window, outcome);
  }

  async #read(cluster: FlinkResource, window: JobWindow): Promise<CheckpointStats | RestFailure | undefined> {
    const { ask } = this.parts;
    const { jobId } = window;
    const answer = window.takesCheckpoints ? await ask(cluster, REST_PATHS.checkpoints(jobId)) : undefined;
    const stats = answer && readAnswer(answer, readCheckpointStats);
    if (stats instanceof RestFailure) return stats;
    window.takesCheckpoints = stats !== undefined;
    if (stats) window.addStats(stats, Date.now());
    if (window.intervalMs === undefined && window.isStalled(Date.now())) {
      const config = readAnswer(await ask(cluster, REST_PATHS.checkpointConfig(jobId)), readCheckpointConfig);
      if (!isUnknown(config)) window.intervalMs = config.intervalMs;
    }
    // A job with no checkpoint to restore restarts without any count moving.
    if (stats && stats.completed + stats.restored > 0) return stats;
    const failures = readAnswer(await ask(cluster, REST_PATHS.exceptions(jobId, 1)), readFailures);
    if (isUnknown(failures)) return stats ?? failures;
    window.addRestart(failures.entries[0]?.at ?? 0);
    return stats;
  }
}
