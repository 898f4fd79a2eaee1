import { UserError } from "../base/errors.ts";
import type { Config } from "../config/schema.ts";
import { liveAccess } from "../detect/lookups.ts";
import { isStoragePath } from "../flink/checkpoint.ts";
import { type ResourceName, titleOf } from "../flink/names.ts";
import type { FlinkResource } from "../flink/resource.ts";
import { whoAmI } from "../kube/access.ts";
import { auditLog } from "../notify/audit-log.ts";
import { KubernetesEvents } from "../notify/kubernetes-events.ts";
import { createLog } from "../notify/logger.ts";
import { findOperatorVersion } from "../observe/live-snapshot.ts";
import { readAfresh, type Surroundings } from "../remediate/confirm.ts";
import { Executor, type Outcome } from "../remediate/execute.ts";
import { Recorder } from "../remediate/recorder.ts";
import { Writer } from "../remediate/writer.ts";
import type { Context } from "../rules/rule.ts";
import { type Connection, publishedConfig, requireLedger } from "./connection.ts";
import { DECLINED, OK } from "./exit-codes.ts";
import { print } from "./terminal.ts";

/** The daemon's own parts, put together for one resource and one person. */
export interface Workbench {
  by: string;
  policy: Config;
  surroundings: Surroundings;
  writer: Writer;
  recorder: Recorder;
  executor: Executor;
  look(): Promise<{ resource: FlinkResource | undefined; context: Context }>;
  /** Stores the ledger and writes the Events. */
  finish(): Promise<void>;
}

export async function openWorkbench(
  { client, config, ledger }: Connection,
  name: ResourceName,
  hasOwnPolicy: boolean,
): Promise<Workbench> {
  requireLedger(ledger);
  const { tables } = ledger;
  const published = hasOwnPolicy ? undefined : publishedConfig(ledger);
  const policy = published ?? config;
  const surroundings: Surroundings = {
    lookups: liveAccess(client, config).lookups,
    operatorVersion:
      config.operatorVersion ?? published?.operatorVersion ?? (await findOperatorVersion(client, [name.namespace])),
    memory: { observation: (uid) => tables.observations.get(uid), writes: (of) => tables.writesTo(of) },
  };
  const log = createLog(process.stderr);
  const events = new KubernetesEvents(client, log);
  const origin = {
    clusterName: config.clusterName ?? client.transport.access.clusterName,
    runbookUrl: config.runbookUrl,
  };
  const recorder = new Recorder({ ledger, log, reporters: [auditLog(log, origin), events] });
  const writer = new Writer(client);
  return {
    by: await whoAmI(client),
    policy,
    surroundings,
    writer,
    recorder,
    executor: new Executor({ ledger, writer, recorder, config: policy }),
    look: () => readAfresh(client, name, surroundings),
    finish: () => ledger.saved(0).then(() => events.drain()),
  };
}

export function requireResource(resource: FlinkResource | undefined, name: ResourceName): FlinkResource {
  if (!resource) throw new UserError(`${titleOf(name)} does not exist. Check its name, -n and --context.`);
  if (resource.malformed) throw new UserError(`${titleOf(name)} cannot be read: ${resource.malformed}`);
  return resource;
}

export function checkRestorePath(from: string | undefined, canRestore: boolean): void {
  if (from === undefined) return;
  if (!isStoragePath(from))
    throw new UserError(
      "--from must be a checkpoint's or savepoint's path, such as s3://bucket/checkpoints/JOB/chk-42",
    );
  if (!canRestore) throw new UserError("--from is for plans that restore a job, and this one does not.");
}

export function decline(why: string): number {
  print(`Nothing was changed: ${why.replace(/\.$/, "")}.`);
  return DECLINED;
}

export function reportOutcome(result: Outcome, success: string): number {
  if (result.outcome === "blocked") return decline(result.block.reason);
  if (result.outcome === "written") print(success);
  else if (result.outcome === "stale")
    print("Stopped, because the cluster changed in the meantime. Run the command again.");
  else if (result.outcome === "refused") print(`The API server refused: ${result.why}`);
  else print(`The write got no answer (${result.why}). Run the command again to see whether it landed.`);
  return result.outcome === "written" ? OK : DECLINED;
}
