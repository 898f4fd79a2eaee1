import { formatDuration, formatTime } from "../base/duration.ts";
import { isOff, widestModeOf } from "../config/policy.ts";
import type { Config } from "../config/schema.ts";
import { keyOf, type ResourceName } from "../flink/names.ts";
import { freezeAt } from "../gates/freezes.ts";
import { attemptsWithin } from "../gates/gates.ts";
import { withCommand } from "../plan/kubectl.ts";
import { RULES } from "../rules/index.ts";
import { findStandingChanges } from "../status/standing-changes.ts";
import { pauseAt } from "../store/controls.ts";
import { findLeader } from "../store/leader.ts";
import type { Tables } from "../store/tables.ts";
import { type Connection, publishedConfig } from "./connection.ts";

export type StatusReport = Awaited<ReturnType<typeof gatherStatus>>;

/** The shape of `status -o json`. */
export async function gatherStatus({ client, config, ledger }: Connection) {
  const { tables, storage } = ledger;
  const now = Date.now();
  const published = publishedConfig(ledger);
  const policy = published ?? config;
  const inScope = (resource: ResourceName | undefined): boolean =>
    !resource || config.namespaces.length === 0 || config.namespaces.includes(resource.namespace);
  const [pause, freeze, storm] = [pauseAt(tables.controls, now), freezeAt(policy.freezes, now), tables.stormAt(now)];
  const changes = await findStandingChanges(
    client,
    tables,
    config.namespaces.length > 0 ? config.namespaces : policy.namespaces,
  );
  return {
    stateNamespace: storage.namespace,
    leader: (await findLeader(client, storage.namespace)) ?? null,
    mode: published?.mode ?? null,
    rules: Object.fromEntries(
      published ? RULES.map((rule) => [rule.id, isOff(policy, rule) ? "off" : widestModeOf(policy, rule)]) : [],
    ),
    ledger: { bytes: ledger.bytes, problem: ledger.problem ?? null },
    pause: pause
      ? {
          by: pause.by,
          reason: pause.reason,
          since: formatTime(pause.at),
          until: pause.until ? formatTime(pause.until) : null,
        }
      : null,
    freeze: freeze ? { reason: freeze.reason, until: formatTime(freeze.until) } : null,
    storm: storm ? { resources: storm.resources, until: formatTime(storm.until) } : null,
    breakers: RULES.flatMap(({ id }) => {
      const { failures, latchedAt } = tables.breakerOf(id) ?? {};
      return latchedAt === undefined ? [] : [{ rule: id, failures, since: formatTime(latchedAt) }];
    }),
    budget: budgetOf(tables, policy, now),
    incidents: tables.incidents
      .values()
      .filter(({ resource }) => inScope(resource))
      .map(({ id, resource, rule, verdict, mode, reason, openedAt, waitingFor, pending }) => ({
        id,
        ...resource,
        rule,
        verdict,
        mode,
        reason,
        since: formatTime(openedAt),
        waitingFor: waitingFor ?? { gate: "nothing", reason: "it is being worked on" },
        plan: pending?.steps.map(withCommand) ?? null,
      })),
    changes: changes.filter(inScope),
    history: tables.history
      .values()
      .filter(({ resource }) => inScope(resource))
      .sort((a, b) => a.at - b.at)
      .map(({ at, type, resource, rule, by, dryRun, detail }) => ({
        time: formatTime(at),
        transition: type,
        ...resource,
        rule,
        by,
        dryRun,
        detail,
      })),
  };
}

function budgetOf(tables: Tables, { limits }: Config, now: number) {
  const { global, perResource } = limits;
  const actions = tables.actions.values();
  const attempted = new Map(actions.map(({ rule, resource }) => [`${rule}/${keyOf(resource)}`, { rule, resource }]));
  const used = [...attempted.values()].flatMap(({ rule, resource }) => {
    const count = attemptsWithin(
      tables.actionsFor(resource).filter((action) => action.rule === rule),
      perResource.per,
      now,
    );
    const { kind, namespace, name } = resource;
    return count > 0 ? [{ rule, kind, namespace, name, left: Math.max(0, perResource.max - count) }] : [];
  });
  return {
    global: {
      max: global.max,
      per: formatDuration(global.per),
      left: Math.max(0, global.max - attemptsWithin(actions, global.per, now)),
    },
    perResource: { max: perResource.max, per: formatDuration(perResource.per), used },
  };
}
