import runbook from "../../../runbooks/stateless-restore-loop.md";
import { MINUTE } from "../../base/duration.ts";
import { findHaMode } from "../../flink/high-availability.ts";
import type { FlinkResource } from "../../flink/resource.ts";
import { isUnknown } from "../../flink/unknown.ts";
import { patchOf } from "../../plan/step.ts";
import type { Context, Diagnosis, Rule } from "../rule.ts";
import { nonceChange } from "../shared/common-steps.ts";
import { alert, approve, unknown } from "../shared/diagnoses.ts";
import { may } from "../shared/permissions.ts";
import { doubtAboutHa, offerRestore, refuseUndoUntilRestored } from "./restore.ts";
import { findRestoreLoop, hasJobHaData, MAY_HAVE_FINISHED, type RestoreLoop } from "./restore-loop.ts";

export const statelessRestoreLoop: Rule = {
  id: "stateless-restore-loop",
  kinds: ["FlinkDeployment"],
  after: 5 * MINUTE,
  severity: "warning",
  runbook,
  permissions: [may("patch", "FlinkDeployment")],
  undo: refuseUndoUntilRestored,

  detect(resource, context) {
    const loop = resource.job?.stateless ? findRestoreLoop(resource, context, ["RestoreFailed"]) : undefined;
    return loop && { since: loop.since, diagnose: () => diagnose(resource, loop, context) };
  },
};

async function diagnose(resource: FlinkResource, loop: RestoreLoop, context: Context): Promise<Diagnosis | undefined> {
  const reason =
    "The job is down, and the operator insists on HA metadata that is gone, though its upgrade mode is stateless.";
  const [hasHaData, ha] = await Promise.all([hasJobHaData(resource, context), findHaMode(resource, context.lookups)]);
  if (ha === "none" || hasHaData === true) return undefined;
  if (isUnknown(hasHaData)) return alert(reason, [loop.evidence, unknown(hasHaData)]);
  if (loop.missing) return alert(reason, [loop.evidence, unknown(loop.missing)]);
  const restore = offerRestore(resource, context);
  const restart = patchOf(resource, "Restart the job with empty state", [nonceChange(resource, "restartNonce")]);
  const evidence = [
    loop.evidence,
    "stateless is only the default upgrade mode, so the job may well hold state",
    doubtAboutHa(ha),
    ...restore.evidence,
    MAY_HAVE_FINISHED,
  ];
  return {
    ...approve(reason, evidence, restore.steps.length > 0 ? restore.steps : [restart]),
    restoreTemplate: restore.template,
  };
}
