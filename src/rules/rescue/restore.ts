import { formatDuration, formatTime } from "../../base/duration.ts";
import { isStoragePath } from "../../flink/checkpoint.ts";
import { SPEC_FIELDS } from "../../flink/gitops.ts";
import type { FlinkResource } from "../../flink/resource.ts";
import type { HaMode } from "../../flink/settings.ts";
import { isHealthy } from "../../flink/state.ts";
import type { OrUnknown } from "../../flink/unknown.ts";
import { dotted, patchOf, type Step } from "../../plan/step.ts";
import type { Context } from "../rule.ts";
import { nonceChange } from "../shared/common-steps.ts";
import { observationOf } from "../shared/history.ts";

export interface Restore {
  /** Empty when no checkpoint is known. */
  steps: Step[];
  template: Step[];
  evidence: string[];
}

/** Only a checkpoint that we saw for this very uid and job id is offered: a predecessor's could be another job's. */
export function offerRestore(resource: FlinkResource, context: Context): Restore {
  const template = [
    patchOf(resource, "Redeploy the job from the checkpoint, which drops its HA data", [
      { path: SPEC_FIELDS.initialSavepointPath, before: resource.job?.initialSavepointPath },
      nonceChange(resource, "redeployNonce"),
    ]),
  ];
  const checkpoint = observationOf(resource, context)?.checkpoint;
  if (!checkpoint) return { steps: [], template, evidence: withoutCheckpoint(resource) };
  const { path, completedAt } = checkpoint;
  const evidence = [
    `The newest checkpoint that we saw is ${path}, completed at ${formatTime(completedAt)} (${formatDuration(context.now - completedAt)} ago)`,
    `Flink may have replaced it since: check ${path.replace(/[^/]+\/?$/, "")}, and pass a newer one with --from`,
  ];
  return { steps: restoreFrom(template, path), template, evidence };
}

function withoutCheckpoint({ jobId, upgradeSavepointPath: old }: FlinkResource): string[] {
  const where = `We saw no checkpoint of job ${jobId}: look for the newest chk-N under that id in the checkpoint directory`;
  return old && isStoragePath(old)
    ? [where, `The status names ${old}, which may be old enough to rewind the job`]
    : [where];
}

/** Only Kubernetes HA can be read, so under any other, lost data and an unreachable store look alike. */
export const doubtAboutHa = (ha: OrUnknown<HaMode>): string | undefined =>
  ha === "kubernetes" || ha === "none"
    ? undefined
    : "Under ZooKeeper HA an outage of ZooKeeper looks the same: rule that out first";

export function restoreFrom(template: readonly Step[], path: string): Step[] {
  const field = SPEC_FIELDS.initialSavepointPath.join(".");
  return template.map((step) =>
    step.action === "patch"
      ? {
          ...step,
          changes: step.changes.map((change) => (dotted(change) === field ? { ...change, after: path } : change)),
        }
      : step,
  );
}

/** Without the path, a redeploy that is still to come would start the job with empty state. */
export function refuseUndoUntilRestored(resource: FlinkResource, { cache }: Context): { refusal: string } | undefined {
  const isRedeployed =
    resource.reconciledSpec === undefined || resource.reconciledSpec.redeployNonce === resource.job?.redeployNonce;
  if (isRedeployed && isHealthy(resource, cache)) return undefined;
  return {
    refusal: "the job is not running from the restored checkpoint yet, and without its path it could lose its state",
  };
}
