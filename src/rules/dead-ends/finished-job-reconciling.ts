import runbook from "../../../runbooks/finished-job-reconciling.md";
import { SECOND } from "../../base/duration.ts";
import { refOf } from "../../flink/names.ts";
import { formatVersion, isBefore } from "../../flink/operator-version.ts";
import type { FlinkResource } from "../../flink/resource.ts";
import { isSwitchedOn, settingPath } from "../../flink/settings.ts";
import { endedByItself, isWanted, jobManagerOf } from "../../flink/state.ts";
import { isUnknown } from "../../flink/unknown.ts";
import type { Step } from "../../plan/step.ts";
import type { Context, Diagnosis, PastWrite, Rule } from "../rule.ts";
import { alert, approve, fix, unknown } from "../shared/diagnoses.ts";
import { type Ending, findEnding } from "../shared/ending.ts";
import { isAboutCurrentRun, parseNote } from "../shared/finished-note.ts";
import { jobNotFound } from "../shared/history.ts";
import { hasInheritedStatus } from "../shared/inheritance.ts";
import { may } from "../shared/permissions.ts";
import {
  areKeysOff,
  hasNewRunStarted,
  switchRecoveryBack,
  switchRecoveryOff,
  undoRecoveryKeys,
} from "../shared/recovery-keys.ts";

const FIRST_SAFE_OPERATOR = { major: 1, minor: 11 };
// Nothing in the status acknowledges the keys, so time has to.
const TIME_TO_TAKE_EFFECT = 5 * SECOND;

export const finishedJobReconciling: Rule = {
  id: "finished-job-reconciling",
  kinds: ["FlinkDeployment", "FlinkSessionJob"],
  after: 0,
  severity: "warning",
  runbook,
  curedIn: formatVersion(FIRST_SAFE_OPERATOR),
  permissions: [may("patch", "FlinkDeployment"), may("patch", "FlinkDeployment", "status")],

  detect(resource, context) {
    if (!resource.job || resource.jobState === "RUNNING" || !isWanted(resource)) return undefined;
    if (
      hasInheritedStatus(resource, context) ||
      (isSwitchedOn(resource.settings, "restartFailed") && resource.jobState === "FAILED")
    )
      return undefined;
    const diagnosis =
      reportReverted(resource) ??
      prevent(resource, context) ??
      repair(resource, context) ??
      reportForgotten(resource, context);
    return diagnosis && { since: undefined, diagnose: () => diagnosis };
  },

  cleanup(_name, resource, context) {
    const note = parseNote(resource?.finishedNote);
    if (!resource || !note || !hasNewRunStarted(resource, note, context)) return undefined;
    const evidence = [
      `Our note is about job ${note.jobId}, and a new run has a JobManager`,
      note.earlier.healthCheck === undefined &&
        "An operator-wide default for the health check returns with the next deploy",
    ];
    const steps = [switchRecoveryBack(resource, note, true)];
    return {
      ...fix("A new run has started, and needs recovery switched on again.", evidence, steps),
      uid: resource.uid,
    };
  },

  keepsOwnRecord: ({ finishedNote }) => finishedNote !== undefined,
  isCured: (resource) => endedByItself(resource) || undefined,
  undo: (resource, context) => undoRecoveryKeys(resource, context, lastWrite(resource, context)),
};

const lastWrite = (resource: FlinkResource, { memory }: Context): PastWrite | undefined =>
  memory
    .writes(resource)
    .findLast((write) => write.rule === finishedJobReconciling.id && write.resource.uid === resource.uid);

/** A stateless job is run again in the same reconcile as the flip, so afterwards is too late. */
function prevent(resource: FlinkResource, context: Context): Diagnosis | undefined {
  const { operatorVersion } = context;
  const { jobId, jobState } = resource;
  if (!operatorVersion || !isBefore(operatorVersion, FIRST_SAFE_OPERATOR)) return undefined;
  if (!jobId || resource.jobManagerStatus !== "READY" || !endedByItself(resource)) return undefined;
  const note = parseNote(resource.finishedNote);
  if (note && !isAboutCurrentRun(note, resource)) return undefined;
  if (resource.finishedNote) return distrustNote(resource);
  const evidence = `Job ${jobId} is ${jobState} under operator ${formatVersion(operatorVersion)}`;
  const ending: Ending =
    jobState === "FAILED"
      ? { state: jobState, error: resource.error, evidence }
      : { state: "FINISHED", error: undefined, evidence };
  const reason = "The job has ended, and this operator will try to run it again once it removes the JobManager.";
  return { ...fix(reason, [evidence], [switchRecoveryOff(resource, jobId, ending)]), preventive: true };
}

function repair(resource: FlinkResource, context: Context): Diagnosis | undefined {
  const { jobId } = resource;
  if (resource.jobState !== "RECONCILING" || resource.jobManagerStatus !== "MISSING") return undefined;
  if (!jobId || resource.reconciliationState !== "DEPLOYED") return undefined;
  const [ending, jobManager] = [findEnding(resource, context), jobManagerOf(resource, context.cache)];
  if (!ending || (jobManager && !isUnknown(jobManager))) return undefined;
  if (ending.state === "FAILED" && isSwitchedOn(resource.settings, "restartFailed")) return undefined;
  const reason = `The job was ${ending.state}, but the operator shows it as RECONCILING and tries to recover it.`;
  if (jobManager) return alert(reason, [ending.evidence, unknown(jobManager)]);

  const note = parseNote(resource.finishedNote);
  const isNoted = note !== undefined && isAboutCurrentRun(note, resource);
  const distrust = isNoted || !note ? distrustNote(resource) : undefined;
  if (distrust) return distrust;
  const evidence = [ending.evidence, "The JobManager Deployment is gone"];
  if (isNoted) {
    const last = lastWrite(resource, context);
    const areKeysNew = last?.purpose === "attempt" && context.now - last.at < TIME_TO_TAKE_EFFECT;
    return { ...fix(reason, evidence, [restoreStatus(resource, ending, areKeysNew)]), purpose: "follow-up" };
  }
  const steps = [switchRecoveryOff(resource, jobId, ending), restoreStatus(resource, ending, true)];
  // An Event names no job id, and a failed job may have been restarted under a new one.
  const isUnproven = ending.state === "FAILED" && ending.error === undefined;
  return (isUnproven ? approve : fix)(
    reason,
    [...evidence, isUnproven && "We did not see the failure or its error ourselves"],
    steps,
  );
}

function reportReverted(resource: FlinkResource): Diagnosis | undefined {
  const note = parseNote(resource.finishedNote);
  return note && isAboutCurrentRun(note, resource) && endedByItself(resource) ? distrustNote(resource) : undefined;
}

function distrustNote(resource: FlinkResource): Diagnosis | undefined {
  if (!resource.finishedNote) return undefined;
  if (!parseNote(resource.finishedNote)) {
    return alert("Our annotation on this ended job cannot be read, so the earlier recovery settings are unknown.", [
      "It was edited, or written by a newer release",
    ]);
  }
  if (areKeysOff(resource)) return undefined;
  return alert("Someone switched recovery back on for this ended job, so it may run again.", [
    "A value of ours was reverted, and we do not set it a second time",
  ]);
}

function reportForgotten(resource: FlinkResource, context: Context): Diagnosis | undefined {
  const ending = jobNotFound(resource, context) && findEnding(resource, context);
  if (ending?.state !== "FINISHED") return undefined;
  return alert("The job finished, but its JobManager has forgotten it, and the operator shows it as RECONCILING.", [
    ending.evidence,
    "No operator release cures this (FLINK-38290), and a stateless session job is run again",
  ]);
}

function restoreStatus(resource: FlinkResource, { state, error }: Ending, afterNewKeys: boolean): Step {
  const statePath = ["status", "jobStatus", "state"];
  const recovery =
    isSwitchedOn(resource.settings, "recovery") === false ? resource.settings.recovery?.value : undefined;
  return {
    action: "patch",
    description: `Set the job's state back to ${state}`,
    target: refOf(resource),
    subresource: "status",
    delayMs: afterNewKeys ? TIME_TO_TAKE_EFFECT : undefined,
    // The operator rewrites the error on every pass, so these stand in for a resourceVersion.
    expect: [
      { path: statePath, value: "RECONCILING" },
      { path: ["status", "jobStatus", "jobId"], value: resource.jobId ?? null },
      { path: ["status", "jobManagerDeploymentStatus"], value: "MISSING" },
      { path: ["status", "reconciliationStatus", "reconciliationTimestamp"], value: resource.reconciledAt },
      { path: settingPath(resource.settings, "recovery"), value: recovery ?? "false" },
    ],
    changes: [
      { path: statePath, before: "RECONCILING", after: state },
      { path: ["status", "error"], before: resource.error?.slice(0, 1000), after: error, generated: true },
    ],
  };
}
