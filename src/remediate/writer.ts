import { isDeepStrictEqual } from "node:util";
import { SECOND } from "../base/duration.ts";
import { valueAt } from "../base/fields.ts";
import { FIELD_MANAGER, KINDS } from "../flink/names.ts";
import { JSON_PATCH, type KubeClient, MERGE_PATCH, METADATA_ONLY } from "../kube/client.ts";
import { ApiError, explainFailure, FencedError, hasStatus } from "../kube/errors.ts";
import { requestFor } from "../plan/request.ts";
import type { Step } from "../plan/step.ts";

export type WriteResult =
  | { outcome: "written"; generation: number | undefined }
  /** Nothing was written, and the plan is out of date: look again from the start. */
  | { outcome: "stale" }
  | { outcome: "refused"; why: string; lacksPermission: boolean; isWebhookDown: boolean }
  /** No answer came. Only reading the object shows whether it was written. */
  | { outcome: "uncertain"; why: string };

// Shorter than the part of the Lease that a leader leaves unused.
const WRITE_TIMEOUT = 5 * SECOND;

export type StepWriter = Pick<Writer, "apply" | "validate" | "hasLanded">;

const WHILE_WEBHOOK_IS_DOWN =
  "An admission webhook does not answer. The operator's runs in the operator's pod: bring that back, and the fix is tried again";
const AFTER_DENIAL = "Correct what the admission webhook or policy objects to, then run fix";

/** The one module that changes Flink resources, Deployments, ReplicaSets and pods. */
export class Writer {
  constructor(private readonly client: KubeClient) {}

  apply(step: Step, fence: () => void): Promise<WriteResult> {
    return this.#send(step, false, fence);
  }

  /** Has the API server check the steps without applying them. Returns its answer as a sentence. */
  async validate(steps: readonly Step[], fence: () => void): Promise<string> {
    // A step that waits for an earlier one cannot pass before that one has landed.
    for (const step of steps.filter(({ delayMs }) => !delayMs)) {
      const result = await this.#send(step, true, fence);
      if (result.outcome === "stale") return "The object changed before the API server could validate this.";
      if (result.outcome === "uncertain") return `The API server could not validate this: ${result.why}`;
      if (result.outcome === "refused") {
        return result.lacksPermission
          ? "Not validated, as we lack the right to write."
          : `It would be refused: ${result.why}`;
      }
    }
    return "The API server accepts it.";
  }

  /** `goneCounts` says whether an object that no longer exists shows that a patch worked. */
  async hasLanded(step: Step, goneCounts: boolean): Promise<boolean> {
    const object = await this.#read(step);
    if (!object) return step.action === "delete" || goneCounts;
    if (step.action === "patch") {
      return step.changes.every(({ path, after, generated }) => {
        const actual = valueAt(object, path) ?? undefined;
        return generated || isDeepStrictEqual(actual ?? [], after ?? []);
      });
    }
    const isDeleting = valueAt(object, ["metadata", "deletionTimestamp"]) != null;
    const grace = valueAt(object, ["metadata", "deletionGracePeriodSeconds"]);
    return isDeleting && (step.gracePeriodSeconds === undefined || grace === step.gracePeriodSeconds);
  }

  /** Undefined when the step's object is gone, or has been replaced by another of its name. */
  async #read({ target }: Step): Promise<unknown> {
    const object = await this.client.get(KINDS[target.kind], target.namespace, target.name);
    return valueAt(object, ["metadata", "uid"]) === target.uid ? object : undefined;
  }

  async #send(step: Step, dryRun: boolean, fence: () => void): Promise<WriteResult> {
    const { type, path, body } = requestFor(step);
    const call =
      type === "delete"
        ? // A DELETE with a body ignores dryRun in the query, and really deletes.
          { method: "DELETE", body: { ...body, dryRun: dryRun ? ["All"] : undefined } }
        : {
            method: "PATCH",
            contentType: type === "json" ? JSON_PATCH : MERGE_PATCH,
            query: { fieldManager: FIELD_MANAGER, dryRun: dryRun ? "All" : undefined },
            body,
          };
    try {
      const generation = valueAt(
        await this.client.write(path, {
          ...call,
          accept: type === "delete" ? undefined : METADATA_ONLY,
          timeoutMs: WRITE_TIMEOUT,
          fence,
        }),
        ["metadata", "generation"],
      );
      return { outcome: "written", generation: typeof generation === "number" ? generation : undefined };
    } catch (error) {
      return this.#classify(step, error);
    }
  }

  async #classify(step: Step, error: unknown): Promise<WriteResult> {
    const why = explainFailure(error);
    const isFromAdmission = error instanceof ApiError && /admission|webhook/i.test(error.message);
    if (error instanceof FencedError || (hasStatus(error, 401, 404, 409, 429) && !isFromAdmission))
      return { outcome: "stale" };
    if (!(error instanceof ApiError) || (error.status >= 500 && !isFromAdmission)) return { outcome: "uncertain", why };
    // A wrong uid and a failed test are a 422 too, and one that gives no reason.
    if (error.status === 422 && !isFromAdmission && !(await this.#stillHolds(step))) return { outcome: "stale" };
    const isWebhookDown = error.message.includes("failed calling webhook");
    return {
      outcome: "refused",
      why: isFromAdmission ? `${why.replace(/\.$/, "")}. ${isWebhookDown ? WHILE_WEBHOOK_IS_DOWN : AFTER_DENIAL}` : why,
      lacksPermission: error.status === 403 && !isFromAdmission,
      isWebhookDown,
    };
  }

  async #stillHolds(step: Step): Promise<boolean> {
    const object = await this.#read(step).catch(() => undefined);
    const expected = (step.action === "patch" && step.expect) || [];
    return (
      object !== undefined &&
      expected.every(({ path, value }) => isDeepStrictEqual(valueAt(object, path) ?? null, value))
    );
  }
}
