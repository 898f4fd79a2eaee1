import { type ResourceName, titleOf } from "../flink/names.ts";
import { whoAmI } from "../kube/access.ts";
import type { KubeClient } from "../kube/client.ts";
import { stepsToTake } from "../remediate/attempt.ts";
import type { IncidentReport } from "../status/flink-incident.ts";
import type { PendingPlan } from "../store/records.ts";
import { checkRestorePath } from "./by-hand.ts";
import type { Flags } from "./flags.ts";
import { ask, describeFinding, print } from "./terminal.ts";

export interface ApproveFlags extends Flags {
  yes?: boolean;
  from?: string;
}

/** What the store's incident and a FlinkIncident both hold. */
type ShownIncident = Pick<
  IncidentReport,
  "resource" | "rule" | "mode" | "cause" | "causeText" | "advice" | "waitingFor" | "pending"
>;

export interface Consent {
  by: string;
  plan: PendingPlan;
  from: string | undefined;
}

interface Question {
  name: ResourceName;
  incident: ShownIncident | undefined;
  /** Printed between the plan and the question. */
  warning?: string | undefined;
}

/** Shows the plan that waits, and asks. A string says why there is no consent. */
export async function seekConsent(
  client: KubeClient,
  { name, incident, warning }: Question,
  { from, yes }: ApproveFlags,
): Promise<Consent | string> {
  if (!incident?.pending) return `${titleOf(name)} has no plan that waits for approval${whyNoPlan(incident)}`;
  const { pending: plan, resource, cause, causeText, advice } = incident;
  checkRestorePath(from, plan.restoreTemplate !== undefined);
  const steps = stepsToTake(plan, from);
  const verdict = steps.length > 0 ? "approve" : "alert";
  print(...describeFinding(plan.rule, { ...plan, resource, cause, causeText, advice, steps, verdict }), "");
  if (steps.length === 0) return "no checkpoint is known. Name the one to restore with --from";
  if (warning) print(warning, "");
  const by = await whoAmI(client);
  return yes || (await ask("Approve this?")) ? { by, plan, from } : "you did not agree";
}

function whyNoPlan(incident: ShownIncident | undefined): string {
  if (!incident) return "";
  if (incident.mode === "dry-run")
    return `: ${incident.rule} is in dry run. Set its mode to approve, or use the fix command`;
  return incident.waitingFor ? `: ${incident.waitingFor.reason}` : "";
}

export const printApproved = ({ by }: Consent): void =>
  print(`Approved by ${by}. The daemon applies this plan once, if it is unchanged, within the next hour.`);
