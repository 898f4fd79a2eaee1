import runbook from "../../../runbooks/standalone-taskmanager-conflict.md";
import { SECOND } from "../../base/duration.ts";
import { findHaMode } from "../../flink/high-availability.ts";
import { refOf } from "../../flink/names.ts";
import type { FlinkResource } from "../../flink/resource.ts";
import { isSwitchedOn } from "../../flink/settings.ts";
import { hasEnded, isDeleting, jobManagerOf, taskManagerOf } from "../../flink/state.ts";
import { isUnknown } from "../../flink/unknown.ts";
import type { Workload } from "../../flink/workloads.ts";
import type { Context, Diagnosis, Rule } from "../rule.ts";
import { alert, fix, unknown } from "../shared/diagnoses.ts";
import { hold, releaseHeld } from "../shared/held-replica-sets.ts";
import { may } from "../shared/permissions.ts";
import { isSettled } from "../shared/settled.ts";

export const standaloneTaskManagerConflict: Rule = {
  id: "standalone-taskmanager-conflict",
  kinds: ["FlinkDeployment"],
  // In every restart the operator itself deletes the JobManager first, and the TaskManagers a second later.
  after: 3 * SECOND,
  severity: "warning",
  runbook,
  permissions: [may("delete", "Deployment"), may("patch", "ReplicaSet"), may("delete", "ReplicaSet")],
  cleanup: releaseHeld,

  detect(resource, context) {
    if (!resource.standalone || jobManagerOf(resource, context.cache) !== undefined) return undefined;
    const taskManager = taskManagerOf(resource, context.cache);
    if (!taskManager || isUnknown(taskManager) || isDeleting(taskManager)) return undefined;
    if (!taskManager.ownerUids.includes(resource.uid) || !isSettled(resource, context)) return undefined;
    return { since: undefined, diagnose: () => diagnose(resource, taskManager, context) };
  },
};

async function diagnose(resource: FlinkResource, taskManager: Workload, context: Context): Promise<Diagnosis> {
  const state = `Deployment ${resource.name} is gone, Deployment ${taskManager.name} remains, and no upgrade is under way`;
  const obstacle = await whyNoRecovery(resource, context);
  if (obstacle) {
    return alert("The JobManager Deployment is gone, and the operator may not bring it back.", [state, obstacle]);
  }
  const reason =
    "The JobManager Deployment is gone, and recovery will collide with the TaskManager Deployment and kill its pods.";
  const replicaSets = await context.lookups.replicaSets(resource.namespace, resource.name);
  if (isUnknown(replicaSets)) return alert(reason, [state, unknown(replicaSets)]);
  const owned = replicaSets.filter(({ ownerUids }) => ownerUids.includes(taskManager.uid));
  return fix(
    reason,
    [state, "The operator will recover the cluster, and its new Deployment will adopt the running pods"],
    [
      ...owned.map((replicaSet) => hold(replicaSet, resource, taskManager, context.now)),
      {
        action: "delete",
        description: `Delete Deployment ${taskManager.name}, but leave its pods running`,
        target: refOf(taskManager),
        resourceVersion: taskManager.resourceVersion,
        propagationPolicy: "Orphan",
      },
    ],
  );
}

async function whyNoRecovery(resource: FlinkResource, { lookups }: Context): Promise<string | undefined> {
  if (isSwitchedOn(resource.settings, "recovery") === false) return "The spec switches recovery off";
  if (resource.job && hasEnded(resource.jobState)) return `The job is ${resource.jobState}`;
  if (resource.job?.stateless) return undefined;
  const ha = await findHaMode(resource, lookups);
  if (isUnknown(ha)) return unknown(ha);
  return ha === "none" ? "Without high availability the operator recovers only stateless applications" : undefined;
}
