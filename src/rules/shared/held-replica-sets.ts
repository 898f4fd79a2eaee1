import { formatTime, MINUTE } from "../../base/duration.ts";
import {
  HELD_FOR_LABEL,
  HELD_FROM_ANNOTATION,
  HELD_SINCE_ANNOTATION,
  type ResourceName,
  refOf,
} from "../../flink/names.ts";
import type { FlinkResource } from "../../flink/resource.ts";
import { isDeleting } from "../../flink/state.ts";
import type { ReplicaSet, Workload } from "../../flink/workloads.ts";
import { type Change, patchOf, type Step } from "../../plan/step.ts";
import type { Context, Diagnosis } from "../rule.ts";
import { fix } from "./diagnoses.ts";
import { isSettled } from "./settled.ts";

const MAX_HOLD = 5 * MINUTE;

function marks({ held }: ReplicaSet, forUid?: string, fromUid?: string, since?: string): Change[] {
  return [
    { path: ["metadata", "labels", HELD_FOR_LABEL], before: held?.forUid, after: forUid },
    { path: ["metadata", "annotations", HELD_FROM_ANNOTATION], before: held?.fromUid, after: fromUid },
    { path: ["metadata", "annotations", HELD_SINCE_ANNOTATION], before: held?.since, after: since, generated: true },
  ];
}

/** A label, not a second owner: an owner would let the ReplicaSet outlive the next upgrade. */
export function hold(replicaSet: ReplicaSet, resource: FlinkResource, from: Workload, now: number): Step {
  const description = `Label ReplicaSet ${replicaSet.name}, so that it is found again if nothing adopts it`;
  return patchOf(replicaSet, description, marks(replicaSet, resource.uid, from.uid, formatTime(now)));
}

export function releaseHeld(
  name: ResourceName,
  resource: FlinkResource | undefined,
  context: Context,
): (Diagnosis & { uid: string }) | undefined {
  for (const replicaSet of context.cache.heldReplicaSets(name)) {
    const diagnosis = isDeleting(replicaSet) ? undefined : evaluateHeld(replicaSet, resource, context);
    if (diagnosis) return { ...diagnosis, uid: resource?.uid ?? replicaSet.held?.forUid ?? "" };
  }
  return undefined;
}

function evaluateHeld(
  replicaSet: ReplicaSet,
  resource: FlinkResource | undefined,
  context: Context,
): Diagnosis | undefined {
  const { name, held, ownerUids, resourceVersion } = replicaSet;
  const isOverdue = !(context.now - Date.parse(held?.since ?? "") < MAX_HOLD);
  const evidence = [`ReplicaSet ${name} has carried our label since ${held?.since}`];
  if (ownerUids.length > 0) {
    // Between our two steps it still belongs to the Deployment that we are about to delete.
    if (ownerUids.includes(held?.fromUid ?? "") && !isOverdue) return undefined;
    const unlabel = patchOf(replicaSet, `Remove our label from ReplicaSet ${name}`, marks(replicaSet));
    return fix("The TaskManager pods that we kept have a Deployment again.", evidence, [unlabel]);
  }
  const isAwaited = resource !== undefined && resource.uid === held?.forUid && isSettled(resource, context);
  if (isAwaited && !isOverdue) return undefined;
  const why = isAwaited ? "nothing adopted them within five minutes" : "their cluster is gone or changing";
  return fix(`The TaskManager pods that we kept must go, because ${why}.`, evidence, [
    {
      action: "delete",
      description: `Delete ReplicaSet ${name} and its pods`,
      target: refOf(replicaSet),
      resourceVersion,
      propagationPolicy: "Background",
    },
  ]);
}
