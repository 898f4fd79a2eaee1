import runbook from "../../../runbooks/snapshot-stuck-terminating.md";
import { formatTime, MINUTE } from "../../base/duration.ts";
import { newest } from "../../flink/events.ts";
import { SPEC_FIELDS } from "../../flink/gitops.ts";
import type { FlinkResource, Snapshot } from "../../flink/resource.ts";
import { awaitsOperatorCleanup } from "../../flink/state.ts";
import { isUnknown, Unknown } from "../../flink/unknown.ts";
import { patchOf } from "../../plan/step.ts";
import type { Context, Diagnosis, Rule } from "../rule.ts";
import { removeOperatorFinalizer } from "../shared/common-steps.ts";
import { approve, fix, unknown } from "../shared/diagnoses.ts";
import { describeEvent, knownEvents } from "../shared/history.ts";
import { may } from "../shared/permissions.ts";

export const snapshotStuckTerminating: Rule = {
  id: "snapshot-stuck-terminating",
  kinds: ["FlinkStateSnapshot"],
  after: 5 * MINUTE,
  severity: "info",
  runbook,
  permissions: [may("patch", "FlinkStateSnapshot")],

  detect(resource, context) {
    const { snapshot } = resource;
    if (!snapshot || !awaitsOperatorCleanup(resource)) return undefined;
    return { since: resource.deletedAt, diagnose: () => diagnose(resource, snapshot, context) };
  },
};

function diagnose(resource: FlinkResource, snapshot: Snapshot, context: Context): Diagnosis | undefined {
  const { jobResource, disposeOnDelete, path } = snapshot;
  const job = jobResource ? context.cache.related(jobResource) : new Unknown("the snapshot names no job resource");
  const evidence = [
    `Terminating since ${formatTime(resource.deletedAt ?? 0)}`,
    isUnknown(job) ? unknown(job) : job ? `${job.kind} ${job.name} still exists` : "Its job's resource is gone",
  ];
  const verdict = job === undefined ? fix : approve;
  if (!resource.hasStatus) {
    return verdict("The operator cannot clean up a snapshot that has no status.", evidence, [
      removeOperatorFinalizer(resource),
    ]);
  }
  if (!snapshot.isSavepoint || disposeOnDelete === false || snapshot.state !== "COMPLETED" || !jobResource)
    return undefined;
  const refusal = newest(
    knownEvents(resource, context).filter(({ message }) => message.includes("Cannot dispose of snapshot")),
  );
  if (!refusal && job && (isUnknown(job) || job.jobState === "RUNNING")) return undefined;
  return verdict(
    "The operator needs a running job to dispose of this savepoint, and there is none.",
    [
      ...evidence,
      refusal && describeEvent(refusal),
      `The savepoint stays in storage: ${path ?? "(no path is recorded)"}`,
    ],
    [
      patchOf(resource, "Let the operator delete the resource and keep the savepoint", [
        { path: SPEC_FIELDS.disposeOnDelete, before: disposeOnDelete, after: false },
      ]),
    ],
  );
}
