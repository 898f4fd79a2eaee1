import { SECOND } from "../base/duration.ts";
import { sleep } from "../base/sleep.ts";
import { evaluate } from "../detect/evaluate.ts";
import type { ResourceName } from "../flink/names.ts";
import { COMMAND_TIMEOUT } from "../remediate/execute.ts";
import { isCured, Verifier } from "../remediate/verify.ts";
import { findLeader } from "../store/leader.ts";
import type { Workbench } from "./by-hand.ts";
import { type Connection, requireLedger } from "./connection.ts";
import { DECLINED, OK } from "./exit-codes.ts";
import { print } from "./terminal.ts";

/** With no daemon, does what one would have done about earlier fixes of the resource. */
export async function catchUp(
  { client, ledger }: Connection,
  bench: Workbench,
  name: ResourceName,
  cures = new Map<string, number>(),
): Promise<void> {
  const open = ledger.tables.actionsFor(name).filter(({ phase }) => phase === "intent" || phase === "verifying");
  if (open.length === 0 || (await findLeader(client, ledger.storage.namespace))) return;
  for (const action of open) {
    if (action.phase === "intent" && Date.now() > action.at + COMMAND_TIMEOUT) await bench.executor.recover(action);
  }
  const { resource, context } = await bench.look();
  const evaluation = resource && (await evaluate(resource, context, bench.policy));
  const curedSince = (rule: string): number | undefined => {
    const isOver = resource && evaluation?.finding?.rule.id !== rule && isCured(rule, resource, context.cache);
    if (isOver) cures.set(rule, cures.get(rule) ?? context.now);
    else cures.delete(rule);
    return cures.get(rule);
  };
  new Verifier(ledger.tables, bench.recorder, bench.policy).check(name, resource, curedSince, context.now);
}

export async function awaitVerdict(connection: Connection, bench: Workbench, name: ResourceName): Promise<number> {
  const { ledger } = connection;
  const awaited = ledger.tables.actionsFor(name).findLast(({ phase }) => phase === "verifying");
  if (!awaited) return OK;
  print("Waiting for the resource to become healthy and stay so.");
  const cures = new Map<string, number>();
  const phase = () => ledger.tables.actions.get(awaited.id)?.phase;
  while (phase() === "verifying") {
    await sleep(SECOND);
    await ledger.open();
    requireLedger(ledger);
    await catchUp(connection, bench, name, cures);
  }
  print(phase() === "verified" ? "Verified." : "The fix did not work.");
  return phase() === "verified" ? OK : DECLINED;
}
