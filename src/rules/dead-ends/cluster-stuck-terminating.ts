import runbook from "../../../runbooks/cluster-stuck-terminating.md";
import { formatTime, MINUTE } from "../../base/duration.ts";
import { listSome } from "../../base/text.ts";
import { newest } from "../../flink/events.ts";
import { findHaMode } from "../../flink/high-availability.ts";
import type { FlinkResource } from "../../flink/resource.ts";
import { isSwitchedOn } from "../../flink/settings.ts";
import { awaitsOperatorCleanup, hasEnded, jobManagerOf, taskManagerOf } from "../../flink/state.ts";
import { isUnknown } from "../../flink/unknown.ts";
import { patchOf } from "../../plan/step.ts";
import type { Context, Diagnosis, Rule } from "../rule.ts";
import { removeOperatorFinalizer, settingChange } from "../shared/common-steps.ts";
import { alert, approve, fix, unknown } from "../shared/diagnoses.ts";
import { describeEvent, knownEvents } from "../shared/history.ts";
import { may } from "../shared/permissions.ts";

export const clusterStuckTerminating: Rule = {
  id: "cluster-stuck-terminating",
  kinds: ["FlinkDeployment"],
  after: 5 * MINUTE,
  severity: "warning",
  runbook,
  permissions: [may("patch", "FlinkDeployment")],

  detect(cluster, context) {
    if (!awaitsOperatorCleanup(cluster)) return undefined;
    const diagnose = async (): Promise<Diagnosis | undefined> => {
      const found =
        neverDeployed(cluster, context) ??
        (await inDyingNamespace(cluster, context)) ??
        blockedByJobs(cluster, context) ??
        awaitingSavepoint(cluster);
      return (
        found && { ...found, evidence: [`Terminating since ${formatTime(cluster.deletedAt ?? 0)}`, ...found.evidence] }
      );
    };
    return { since: cluster.deletedAt, diagnose };
  },
};

function neverDeployed(cluster: FlinkResource, { cache }: Context): Diagnosis | undefined {
  if (cluster.wasDeployed) return undefined;
  const reason = "The operator cannot clean up a cluster that it never deployed.";
  const [jobManager, taskManager, jobs] = [
    jobManagerOf(cluster, cache),
    taskManagerOf(cluster, cache),
    cache.sessionJobsOf(cluster),
  ];
  const missing = [jobManager, taskManager, jobs].find(isUnknown);
  if (missing) return alert(reason, [unknown(missing)]);
  if (jobManager || taskManager) return undefined;
  if (!isUnknown(jobs) && jobs.length > 0) {
    return alert(reason, [`These session jobs still name it: ${listSome(jobs.map(({ name }) => name))}`]);
  }
  return fix(
    reason,
    ["It has no Deployment and no session job, so there is nothing to clean up"],
    [removeOperatorFinalizer(cluster)],
  );
}

async function inDyingNamespace(cluster: FlinkResource, { lookups }: Context): Promise<Diagnosis | undefined> {
  const namespace = await lookups.namespace(cluster.namespace);
  if (isUnknown(namespace) || !namespace?.terminating) return undefined;
  const reason = "The Namespace is being deleted, and the operator can no longer clean up in it.";
  const [pods, ha] = await Promise.all([lookups.pods(cluster.namespace, cluster.name), findHaMode(cluster, lookups)]);
  if (isUnknown(pods)) return alert(reason, [unknown(pods)]);
  if (pods.length > 0) return undefined;
  const [noPods, steps] = ["No Flink pod of this cluster is left", [removeOperatorFinalizer(cluster)]];
  if (ha === "kubernetes" || ha === "none") return fix(reason, [noPods], steps);
  const doubt = isUnknown(ha) ? unknown(ha) : `The cluster has ${ha} HA`;
  return approve(
    reason,
    [noPods, doubt, "HA data outside the Namespace would stay, and a new cluster of this name would recover from it"],
    steps,
  );
}

function blockedByJobs(cluster: FlinkResource, context: Context): Diagnosis | undefined {
  const event = newest(knownEvents(cluster, context).filter(({ reason }) => reason === "CleanupFailed"));
  const jobs = event && /jobs \[([^\]]+)/.exec(event.message)?.[1];
  if (!event || !jobs) return undefined;
  return alert(`The session cluster cannot be deleted while it has these jobs: ${listSome(jobs.split(/,\s*/), 10)}.`, [
    describeEvent(event),
  ]);
}

function awaitingSavepoint(cluster: FlinkResource): Diagnosis | undefined {
  const { job, jobState, settings } = cluster;
  const wantsSavepoint = isSwitchedOn(settings, "savepointOnDeletion") ?? cluster.reconciledSpec?.savepointOnDeletion;
  if (!job || !cluster.wasDeployed || !wantsSavepoint || jobState === "RUNNING" || hasEnded(jobState)) return undefined;
  return approve(
    "The deletion waits for a savepoint that a job which is not running cannot take.",
    [
      `The job is ${jobState}, and its current or last deployed spec asks for a savepoint on deletion`,
      "Without it, the job's state is lost unless its checkpoints are retained",
    ],
    [
      patchOf(cluster, "Let the operator delete the cluster without a savepoint", [
        { ...settingChange(cluster, "savepointOnDeletion", "false"), irreversible: true },
      ]),
    ],
  );
}
