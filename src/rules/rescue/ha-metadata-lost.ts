import runbook from "../../../runbooks/ha-metadata-lost.md";
import { MINUTE } from "../../base/duration.ts";
import { findHaMode } from "../../flink/high-availability.ts";
import type { FlinkResource } from "../../flink/resource.ts";
import { isUnknown } from "../../flink/unknown.ts";
import type { Context, Diagnosis, Rule } from "../rule.ts";
import { alert, approve, unknown } from "../shared/diagnoses.ts";
import { may } from "../shared/permissions.ts";
import { doubtAboutHa, offerRestore, refuseUndoUntilRestored } from "./restore.ts";
import { findRestoreLoop, hasJobHaData, MAY_HAVE_FINISHED, type RestoreLoop } from "./restore-loop.ts";

export const haMetadataLost: Rule = {
  id: "ha-metadata-lost",
  kinds: ["FlinkDeployment"],
  after: 5 * MINUTE,
  severity: "critical",
  runbook,
  permissions: [may("patch", "FlinkDeployment")],
  undo: refuseUndoUntilRestored,

  detect(resource, context) {
    const loop = resource.job?.stateless
      ? undefined
      : findRestoreLoop(resource, context, ["RestoreFailed", "UpgradeFailed"]);
    return loop && { since: loop.since, diagnose: () => diagnose(resource, loop, context) };
  },
};

async function diagnose(resource: FlinkResource, loop: RestoreLoop, context: Context): Promise<Diagnosis | undefined> {
  const reason = "The stateful job is down, and the HA metadata that the operator needs to restore it is gone.";
  const [hasHaData, ha] = await Promise.all([hasJobHaData(resource, context), findHaMode(resource, context.lookups)]);
  if (isUnknown(hasHaData)) return alert(reason, [loop.evidence, unknown(hasHaData)]);
  if (hasHaData) return undefined;
  if (loop.missing) return alert(reason, [loop.evidence, unknown(loop.missing)]);

  const { steps, template, evidence: aboutCheckpoint } = offerRestore(resource, context);
  const evidence = [
    loop.evidence,
    "There is no JobManager Deployment, and no HA ConfigMap for the job",
    doubtAboutHa(ha),
    ...aboutCheckpoint,
    MAY_HAVE_FINISHED,
  ];
  return {
    ...(steps.length > 0 ? approve(reason, evidence, steps) : alert(reason, evidence)),
    restoreTemplate: template,
  };
}
