import { UserError } from "../base/errors.ts";
import { valueAt } from "../base/fields.ts";
import { newId } from "../base/ids.ts";
import { KINDS, keyOf, titleOf } from "../flink/names.ts";
import { whoAmI } from "../kube/access.ts";
import { stepsToTake } from "../remediate/execute.ts";
import { approvalKey } from "../store/controls.ts";
import { findLeader } from "../store/leader.ts";
import type { Approval, Incident } from "../store/records.ts";
import { checkRestorePath, decline } from "./by-hand.ts";
import { requireLedger, withTarget } from "./connection.ts";
import { OK } from "./exit-codes.ts";
import type { Flags } from "./flags.ts";
import { ask, describeFinding, print } from "./terminal.ts";

export function approve(target: string, flags: Flags & { yes?: boolean; from?: string }): Promise<number> {
  const { from } = flags;
  return withTarget(target, flags, async ({ client, ledger }, name) => {
    requireLedger(ledger);
    const object = await client.get(KINDS[name.kind], name.namespace, name.name);
    if (!object) throw new UserError(`${titleOf(name)} does not exist. Check its name, -n and --context.`);
    const current = (): Incident | undefined => {
      const incident = ledger.tables.incidents.get(keyOf(name));
      return incident?.resource.uid === valueAt(object, ["metadata", "uid"]) ? incident : undefined;
    };
    const incident = current();
    if (!incident?.pending)
      return decline(`${titleOf(name)} has no plan that waits for approval${whyNoPlan(incident)}`);

    const { pending, resource, waitingFor } = incident;
    checkRestorePath(from, pending.restoreTemplate !== undefined);
    const steps = stepsToTake(pending, from);
    print(
      ...describeFinding(pending.rule, {
        ...pending,
        resource,
        steps,
        verdict: steps.length > 0 ? "approve" : "alert",
      }),
      "",
    );
    if (steps.length === 0) return decline("no checkpoint is known. Name the one to restore with --from");
    const by = await whoAmI(client);
    if (!flags.yes && !(await ask("Approve this?"))) return decline("you did not agree");
    await ledger.open();
    requireLedger(ledger);
    if (current()?.pending?.proposal !== pending.proposal)
      return decline("the plan changed while you were reading it. Run the command again");

    const approval: Approval = {
      id: newId(),
      by,
      at: Date.now(),
      proposal: pending.proposal,
      planId: pending.planId,
      from,
    };
    await ledger.setControls({ [approvalKey(resource.uid)]: approval });
    print(`Approved by ${by}. The daemon applies this plan once, if it is unchanged, within the next hour.`);
    if (waitingFor && !["approval", "person"].includes(waitingFor.gate))
      print(`For now it is held: ${waitingFor.reason}.`);
    if ((await findLeader(client, ledger.storage.namespace).catch(() => "unknown")) === undefined)
      print("No daemon is running just now.");
    return OK;
  });
}

function whyNoPlan(incident: Incident | undefined): string {
  if (!incident) return "";
  if (incident.mode === "dry-run")
    return `: ${incident.rule} is in dry run. Set its mode to approve, or use the fix command`;
  return incident.waitingFor ? `: ${incident.waitingFor.reason}` : "";
}
