import { randomUUID } from "node:crypto";
import { keyOf } from "../../src/flink/names.ts";
import type { Transition, TransitionType } from "../../src/remediate/transition.ts";

export const ORIGIN = { clusterName: "prod-eu", runbookUrl: "https://runbooks.example.com/{rule}" };

/** A transition that is about no single resource. */
export const general = (type: TransitionType, fields = {}): Transition => ({
  id: randomUUID(),
  type,
  at: Date.now(),
  severity: "info",
  dryRun: false,
  detail: `Detail of ${type}.`,
  ...fields,
});

/** A transition of the incident of the FlinkDeployment `name`. */
export const about = (name: string, type: TransitionType, fields = {}): Transition =>
  general(type, {
    incident: `incident-${name}`,
    resource: { kind: "FlinkDeployment", namespace: "shop", name, uid: `uid-${name}` },
    rule: "orphan-deployment",
    severity: "warning",
    verdict: "fix",
    mode: "enforce",
    reason: "It has no owner.",
    ...fields,
  });

export const item = (fields = {}) => ({
  outcome: "found",
  rule: "orphan-deployment",
  severity: "warning",
  namespace: "shop",
  count: 1,
  names: ["orders"],
  ...fields,
});

/** The open incident of the FlinkDeployment `name`, put in the tables. */
export function openIncident(tables, name: string, fields = {}) {
  const { incident: id, at: openedAt, type: _, ...rest } = about(name, "opened", fields);
  const incident = { phase: "NeedsPerson", cause: "unknown", advice: [], evidence: [], ...rest, id, openedAt };
  tables.incidents.put(keyOf(incident.resource), incident);
  return () => tables.incidents.put(keyOf(incident.resource), undefined);
}

export const inNamespace = (namespace: string, name: string) => ({
  resource: { kind: "FlinkDeployment", namespace, name, uid: `uid-${name}` },
});
