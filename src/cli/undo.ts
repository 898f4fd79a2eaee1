import { planIdFor } from "../remediate/attempt.ts";
import { planUndo } from "../remediate/undo.ts";
import { decline, openWorkbench, reportOutcome, requireResource } from "./by-hand.ts";
import { withTarget } from "./connection.ts";
import { ruleNamed } from "./explain.ts";
import type { Flags } from "./flags.ts";
import { ask, describeFinding, print } from "./terminal.ts";

export function undo(target: string, flags: Flags & { yes?: boolean; rule?: string }): Promise<number> {
  const only = flags.rule === undefined ? undefined : ruleNamed(flags.rule);
  return withTarget(target, flags, async (connection, name) => {
    const bench = await openWorkbench(connection, name, false);
    const draw = async () => {
      const context = await bench.freshContext(name);
      const resource = context.cache.resource(name);
      const wasFreed = !resource && connection.ledger.tables.writesTo(name).at(-1)?.wasDeleting;
      if (wasFreed) return { refusal: "the resource is gone, and letting a deletion finish cannot be undone" };
      return { resource, ...(await planUndo(connection.client, requireResource(resource, name), context, only)) };
    };
    const plan = await draw();
    if (!("finding" in plan)) return decline(plan.refusal);
    const { finding, resource } = plan;
    print(...describeFinding(finding.rule.id, finding), "");
    if (connection.config.forcesDryRun) return decline("this is a dry run");
    if (!flags.yes && !(await ask("Undo this?"))) return decline("you did not agree");

    const confirm = async () => {
      const again = await draw();
      return "finding" in again && planIdFor(again.finding) === planIdFor(finding) ? again.finding : undefined;
    };
    const result = await bench.executor.carryOut({
      finding,
      resource,
      mode: "enforce",
      by: bench.by,
      confirm,
      check: (doubt) => (doubt ? { gate: "evidence", reason: doubt } : undefined),
    });
    await bench.finish();
    return reportOutcome(result, `Undone. ${finding.rule.id} leaves this resource alone until someone runs fix on it.`);
  });
}
