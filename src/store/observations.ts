import { truncate } from "../base/text.ts";
import type { Checkpoint } from "../flink/checkpoint.ts";
import { refOf } from "../flink/names.ts";
import type { FlinkResource } from "../flink/resource.ts";
import { endedByItself, hasEnded, isWanted } from "../flink/state.ts";
import type { Observation } from "../rules/observation.ts";
import type { Tables } from "./tables.ts";

/** What we last saw of each job. It is in memory while the job runs, and in the ledger once it has stopped. */
export class Observations {
  readonly #byUid = new Map<string, Observation>();

  constructor(private readonly tables: Tables) {}

  get(uid: string): Observation | undefined {
    const [seen, stored] = [this.#byUid.get(uid), this.tables.observations.get(uid)];
    if (!seen || seen.checkpoint || seen.jobId !== stored?.jobId) return seen ?? stored;
    return { ...seen, checkpoint: stored.checkpoint };
  }

  /** Called for every change, not from the merged queue, so that no state is skipped. */
  follow(current: FlinkResource | undefined, previous: FlinkResource | undefined): void {
    if (previous && previous.uid !== current?.uid) this.#byUid.delete(previous.uid);
    if (current) this.#observe(current);
  }

  #observe(resource: FlinkResource): void {
    const { uid, jobId, jobState, reconciledAt, error } = resource;
    if (!jobId || !jobState || jobState === "RECONCILING") return;
    const wasStopped = hasEnded(jobState) && jobState !== "CANCELED" && !endedByItself(resource);
    const state = wasStopped ? "STOPPED" : jobState;
    const previous = this.get(uid);
    const sameJob = previous?.jobId === jobId ? previous : undefined;
    const isKnown = sameJob?.state === state && sameJob.reconciledAt === reconciledAt;
    const failure = state === "FAILED" ? (sameJob?.error ?? (error && truncate(error, 4096))) : undefined;
    const at = isKnown ? sameJob.at : Date.now();
    this.#byUid.set(uid, { jobId, reconciledAt, state, at, error: failure, checkpoint: sameJob?.checkpoint });
  }

  recordCheckpoint({ uid, jobId = "", reconciledAt }: FlinkResource, checkpoint: Checkpoint): void {
    const seen = this.#byUid.get(uid) ?? { jobId, reconciledAt, state: "RUNNING", at: Date.now() };
    if (seen.jobId === jobId) this.#byUid.set(uid, { ...seen, checkpoint });
  }

  /** Only the leader calls this. */
  store(resource: FlinkResource): void {
    const observation = this.get(resource.uid);
    if (!observation) return;
    const hasStopped = resource.jobState !== "RUNNING" && isWanted(resource);
    const isWorthKeeping =
      observation.checkpoint !== undefined || hasEnded(observation.state) || observation.state === "RUNNING";
    this.#byUid.set(resource.uid, observation);
    this.tables.observations.put(
      resource.uid,
      hasStopped && isWorthKeeping ? { ...observation, resource: refOf(resource) } : undefined,
    );
  }
}
