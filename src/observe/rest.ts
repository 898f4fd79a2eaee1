import { SECOND } from "../base/duration.ts";
import { messageOf } from "../base/errors.ts";
import { Fields, parseJson } from "../base/fields.ts";
import { readBody, send } from "../base/http.ts";
import { type Checkpoint, isStoragePath } from "../flink/checkpoint.ts";
import type { JobStates } from "../flink/insight.ts";
import { KINDS } from "../flink/names.ts";
import type { FlinkResource } from "../flink/resource.ts";
import { type OrUnknown, Unknown } from "../flink/unknown.ts";
import { pathOf } from "../kube/kinds.ts";
import type { Reader } from "./reader.ts";

const IN_CLUSTER_URL = "http://{name}-rest.{namespace}:{port}";
const LIMITS = { timeoutMs: 5 * SECOND, maxBytes: 2 * 2 ** 20 };

/** Flink's REST API. It only ever reads: a job cancelled behind the operator's back may restart with empty state. */
export class FlinkRest {
  readonly #template: string | undefined;

  constructor(
    private readonly reader: Reader,
    settings: { flinkRestUrl?: string | undefined },
    private readonly signal?: AbortSignal,
  ) {
    this.#template = settings.flinkRestUrl ?? (reader.client.transport.access.inCluster ? IN_CLUSTER_URL : undefined);
  }

  async jobs(cluster: FlinkResource): Promise<OrUnknown<JobStates>> {
    try {
      // Unlike the per-job paths, this one tells an unknown job from a JobManager that is not ready.
      const overview = await this.get(cluster, "/jobs/overview");
      if (!overview.has("jobs")) throw new Error("the reply is not a list of jobs");
      return new Map(overview.list("jobs").map((job) => [job.requiredText("jid"), job.requiredText("state")]));
    } catch (error) {
      return new Unknown(`Flink's REST API gave no answer (${messageOf(error)})`);
    }
  }

  /** Undefined when the job has none that could be restored, or when the JobManager does not say. */
  async newestCheckpoint(cluster: FlinkResource, jobId: string): Promise<Checkpoint | undefined> {
    try {
      const statistics = await this.get(cluster, `/jobs/${encodeURIComponent(jobId)}/checkpoints`);
      const completed = statistics.at("latest").at("completed");
      const path = completed.text("external_path");
      if (!path || !isStoragePath(path) || completed.flag("discarded")) return undefined;
      const reported = completed.number("latest_ack_timestamp") ?? completed.number("trigger_timestamp") ?? Date.now();
      return { path, completedAt: Math.max(0, Math.min(reported, Date.now())) };
    } catch {
      return undefined;
    }
  }

  /** Rejects unless the JobManager answers 200. */
  async get({ namespace, name, settings }: FlinkResource, path: string): Promise<Fields> {
    const port = /^\d{1,5}$/.exec(String(settings.restPort?.value))?.[0] ?? "8081";
    const { signal } = this;
    if (!this.#template) {
      const proxy = pathOf(KINDS.Service, namespace, `${name}-rest:${port}`, "proxy");
      // JobManagers that hang must not fill the queue that fixes go through.
      return new Fields(await this.reader.client.once(proxy + path, { ...LIMITS, signal, skipsQueue: true }));
    }
    const base = fillRestUrl(this.#template, { name, namespace, port }).replace(/\/$/, "");
    // No keep-alive: a socket for each of thousands of JobManagers costs more than it saves.
    const response = await send(new URL(base + path), { timeoutMs: LIMITS.timeoutMs, agent: false, signal });
    const body = await readBody(response, LIMITS.maxBytes);
    if (response.statusCode !== 200) throw new Error(`status ${response.statusCode}`);
    return new Fields(parseJson(body));
  }
}

function fillRestUrl(template: string, values: Record<"name" | "namespace" | "port", string>): string {
  return template.replace(/\{(name|namespace|port)\}/g, (_, key: keyof typeof values) =>
    encodeURIComponent(values[key]),
  );
}
