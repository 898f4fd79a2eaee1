import { formatDuration, SECOND } from "../base/duration.ts";
import { newId } from "../base/ids.ts";
import { sleep } from "../base/sleep.ts";
import { afterOf } from "../config/policy.ts";
import { evaluate, findCleanup } from "../detect/evaluate.ts";
import { checkIgnore } from "../detect/ignore.ts";
import { type ResourceName, titleOf } from "../flink/names.ts";
import { checkGates } from "../gates/gates.ts";
import { confirm } from "../remediate/confirm.ts";
import { awaitsVerification, continuing, unfinishedAttempt } from "../remediate/continuation.ts";
import { stepsToTake } from "../remediate/execute.ts";
import { checkRestorePath, decline, openWorkbench, reportOutcome, requireResource, type Workbench } from "./by-hand.ts";
import { type Connection, withTarget } from "./connection.ts";
import { OK } from "./exit-codes.ts";
import { awaitVerdict, catchUp } from "./fix-verification.ts";
import type { Flags } from "./flags.ts";
import { ask, describeFinding, print } from "./terminal.ts";

interface FixFlags extends Flags {
  yes?: boolean;
  from?: string;
  wait?: boolean;
}

export function fix(target: string, flags: FixFlags): Promise<number> {
  return withTarget(target, flags, async (connection, name) => {
    const bench = await openWorkbench(connection, name, flags.config !== undefined);
    try {
      if (!connection.config.forcesDryRun) await catchUp(connection, bench, name);
      const exitCode = await fixOnce(connection, bench, name, flags);
      return exitCode === OK && flags.wait ? await awaitVerdict(connection, bench, name) : exitCode;
    } finally {
      await bench.finish();
    }
  });
}

async function fixOnce(
  { client, config, ledger }: Connection,
  bench: Workbench,
  name: ResourceName,
  flags: FixFlags,
): Promise<number> {
  const { tables } = ledger;
  const { policy, by } = bench;
  const { resource, context } = await bench.look();
  const cleanup = await findCleanup(name, resource, context);
  const evaluation =
    resource || !cleanup ? await evaluate(requireResource(resource, name), context, policy) : undefined;
  const found = evaluation?.finding ?? cleanup;
  if (!found && evaluation?.waiting) {
    return decline(
      `${evaluation.waiting.rule.id} acts only if this state lasts another ${formatDuration(evaluation.waiting.until - context.now)}`,
    );
  }
  if (!found) {
    print(`${titleOf(name)} has nothing to fix.`);
    return OK;
  }
  checkRestorePath(flags.from, found.restoreTemplate !== undefined);
  const finding = continuing(found, unfinishedAttempt(found, tables, context.now));
  const steps = stepsToTake(finding, flags.from);
  print(
    ...describeFinding(finding.rule.id, { ...finding, steps, verdict: flags.from ? "approve" : finding.verdict }),
    "",
  );

  const check = () =>
    checkGates({ finding: { ...finding, steps }, tables, config: policy, now: Date.now(), isByHand: true });
  const block = (await checkIgnore(finding, resource, context.lookups)) ?? check();
  if (steps.length === 0) return decline(`there is no safe plan. See: flink-remediator explain ${finding.rule.id}`);
  if (block) return decline(block.reason);
  if (awaitsVerification(finding, tables))
    return decline("this fix was applied a moment ago, and is still being verified");
  if (config.forcesDryRun) {
    print(`This is a dry run, so nothing was changed. ${await bench.writer.validate(steps, () => {})}`);
    return OK;
  }
  if (!flags.yes && !(await ask("Apply this?"))) return decline("you did not agree");
  // With no timestamp to go by, seeing the state twice is the only proof that it lasts.
  const remaining = evaluation?.isUntimed ? context.now + afterOf(policy, finding.rule) - Date.now() : 0;
  if (remaining > 5 * SECOND) print(`Waiting ${formatDuration(remaining)}, to see that the state lasts.`);
  await sleep(Math.max(0, remaining));

  const approval = finding.verdict === "fix" ? undefined : { id: newId(), by, at: Date.now(), from: flags.from };
  const again = () => confirm(finding, client, bench.surroundings, policy);
  const result = await bench.executor.carryOut({
    finding,
    resource,
    mode: "enforce",
    by,
    approval,
    check,
    confirm: again,
  });
  return reportOutcome(
    result,
    flags.wait || finding.purpose === "cleanup"
      ? "Applied."
      : "Applied. A running daemon verifies it; without one, run this again with --wait.",
  );
}
