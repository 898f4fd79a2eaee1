import runbook from "../../../runbooks/operator-not-acting.md";
import { formatTime, HOUR, MINUTE, SECOND } from "../../base/duration.ts";
import type { OperatorEvent } from "../../flink/events.ts";
import { titleOf } from "../../flink/names.ts";
import type { FlinkResource } from "../../flink/resource.ts";
import { awaitsOperatorCleanup, isDeleting } from "../../flink/state.ts";
import { isUnknown } from "../../flink/unknown.ts";
import type { Context, Rule } from "../rule.ts";
import { alert } from "../shared/diagnoses.ts";

const EVENT_LIFETIME = HOUR;

interface Neglect {
  since: number | undefined;
  what: string;
}

export const operatorNotActing: Rule = {
  id: "operator-not-acting",
  kinds: ["FlinkDeployment", "FlinkSessionJob"],
  after: 5 * MINUTE,
  severity: "critical",
  runbook,
  permissions: [],
  oncePerOperator: true,

  detect(resource, context) {
    const events = context.cache.eventsOf(resource);
    // The operator keeps no status for its own canaries.
    if (isUnknown(events) || resource.labels["flink.apache.org/canary"] === "true") return undefined;
    const neglect = isDeleting(resource)
      ? deleted(resource, events, context)
      : (created(resource, events) ?? edited(resource, events));
    if (!neglect) return undefined;
    const diagnose = async () => {
      // No Event can be created in a Namespace that is being deleted, so there silence proves nothing.
      const namespace = isDeleting(resource) ? await context.lookups.namespace(resource.namespace) : undefined;
      if (!isUnknown(namespace) && namespace?.terminating) return undefined;
      return alert("The operator is not acting on changes to Flink resources.", [
        `${titleOf(resource)} ${neglect.what}`,
      ]);
    };
    return { since: neglect.since, diagnose };
  },
};

function created(
  { uid, createdAt, hasStatus, finalizers }: FlinkResource,
  events: readonly OperatorEvent[],
): Neglect | undefined {
  if (!uid || hasStatus || events.length > 0 || finalizers.some((name) => name.includes("flink.apache.org")))
    return undefined;
  return { since: createdAt, what: `was created at ${formatTime(createdAt)}, and has no finalizer, status or Event` };
}

function deleted(resource: FlinkResource, events: readonly OperatorEvent[], { now }: Context): Neglect | undefined {
  const { deletedAt = 0, lifecycleState } = resource;
  if (!awaitsOperatorCleanup(resource) || lifecycleState === "DELETING" || now - deletedAt > EVENT_LIFETIME)
    return undefined;
  if (events.some(({ lastAt }) => lastAt >= deletedAt)) return undefined;
  return { since: deletedAt, what: `was deleted at ${formatTime(deletedAt)}, and has had no Event since` };
}

/** A lagging generation alone is no evidence, so this asks for an edit that a working operator acts on at once. */
function edited(resource: FlinkResource, events: readonly OperatorEvent[]): Neglect | undefined {
  const { reconciledSpec: last, job, generation, observedGeneration, restartNonce } = resource;
  const isUp = job ? resource.jobState === "RUNNING" : resource.jobManagerStatus === "READY";
  if (
    !last ||
    !isUp ||
    resource.error ||
    generation === observedGeneration ||
    resource.reconciliationState !== "DEPLOYED"
  )
    return undefined;
  const isEdited =
    (restartNonce !== undefined && restartNonce !== last.restartNonce) ||
    (job?.redeployNonce !== undefined && job.redeployNonce !== last.redeployNonce) ||
    (job?.suspended ?? false) !== last.suspended ||
    resource.image !== last.image;
  const isNoticed = events.some(
    ({ reason, lastAt }) => reason !== "JobStatusChanged" && lastAt > resource.reconciledAt + SECOND,
  );
  if (!isEdited || isNoticed) return undefined;
  return {
    since: resource.specEditedAt,
    what: `was edited (generation ${generation}), and has had no new status or Event for it`,
  };
}
