import { UserError } from "../base/errors.ts";
import { parseConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { FLINK_KINDS, type FlinkKind, KINDS, type ResourceName } from "../flink/names.ts";
import { KubeClient } from "../kube/client.ts";
import { StateForbidden } from "../store/errors.ts";
import { Ledger } from "../store/ledger.ts";
import { findStateNamespace } from "../store/locate.ts";
import { LedgerStorage } from "../store/storage.ts";
import { CURRENT } from "../store/tables.ts";
import { configFrom, type Flags } from "./flags.ts";

/** What every command that deals with the daemon's state starts from. */
export interface Connection {
  client: KubeClient;
  /** This invocation's own flags, variables and file. */
  config: Config;
  ledger: Ledger;
}

type Work<Extra extends unknown[]> = (connection: Connection, ...extra: Extra) => Promise<number>;

export const withConnection = (flags: Flags, work: Work<[]>): Promise<number> => connect(flags, false, work);

/** For a command about one resource, which is in the namespace of -n or else the context's. */
export function withTarget(target: string, flags: Flags, work: Work<[ResourceName]>): Promise<number> {
  const named = parseTarget(target);
  return connect(flags, true, (connection, namespace) => work(connection, { ...named, namespace }));
}

/** Like `withTarget`, for a command that needs none of the daemon's state. */
export async function withResource(
  target: string,
  flags: Flags,
  work: (client: KubeClient, config: Config, name: ResourceName) => Promise<number>,
): Promise<number> {
  const named = parseTarget(target);
  const config = await configFrom(flags);
  const client = new KubeClient(config);
  const namespace =
    (flags.namespace === undefined ? undefined : config.namespaces[0]) ?? client.transport.access.namespace;
  return work(client, config, { ...named, namespace }).finally(() => client.close());
}

async function connect(flags: Flags, hasTarget: boolean, work: Work<[string]>): Promise<number> {
  const config = await configFrom(flags);
  const client = new KubeClient(config);
  const named = flags.namespace === undefined ? undefined : config.namespaces[0];
  const namespace = named ?? client.transport.access.namespace;
  let ledger: Ledger | undefined;
  try {
    const stateNamespace = config.stateNamespace ?? (await findStateNamespace(client, hasTarget ? namespace : named));
    ledger = new Ledger(new LedgerStorage(client, stateNamespace));
    await ledger.open();
    return await work({ client, config, ledger }, namespace);
  } finally {
    await ledger?.close();
    client.close();
  }
}

export function requireLedger({ problem, isForbidden }: Ledger): void {
  if (problem) throw isForbidden ? new StateForbidden(problem) : new UserError(problem);
}

/** The daemon's limits, freezes and modes as it last published them; undefined when none has run. */
export function publishedConfig({ tables }: Ledger): Config | undefined {
  const daemon = tables.daemons.get(CURRENT);
  if (!daemon) return undefined;
  const { policy, namespaces, operatorVersion, forcesDryRun, version } = daemon;
  const describe = (path: PropertyKey[]): string =>
    `use the daemon's release, ${version}: its setting ${path.join(".")}`;
  return parseConfig({ ...policy, namespaces, operatorVersion }, forcesDryRun, describe);
}

const SHORT_NAMES: Record<string, FlinkKind> = {
  flinkdep: "FlinkDeployment",
  sessionjob: "FlinkSessionJob",
  flinksnp: "FlinkStateSnapshot",
};

/** Takes KIND/NAME with the kind spelt any way that kubectl takes it. */
export function parseTarget(target: string): Omit<ResourceName, "namespace"> {
  const [, spelt = "", name] = /^([a-z]+)(?:\.[\w.]+)?\/([a-z0-9][a-z0-9.-]*)$/i.exec(target) ?? [];
  const lower = spelt.toLowerCase();
  const kind = FLINK_KINDS.find(
    (each) => [each.toLowerCase(), KINDS[each].plural].includes(lower) || SHORT_NAMES[lower] === each,
  );
  if (kind && name) return { kind, name };
  throw new UserError(`"${target}" is not KIND/NAME, with one of these kinds: ${FLINK_KINDS.join(", ").toLowerCase()}`);
}
