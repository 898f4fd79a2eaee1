import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import manifest from "../../package.json" with { type: "json" };
import { parseConfig } from "../../src/config/load.ts";
import { RULES } from "../../src/rules/index.ts";
import { CHART, configOf, configTextOf, ofKind, purposeOf, render } from "../../tools/manifests/helm.ts";
import { PLAIN, plainManifests } from "../../tools/manifests/plain-manifests.ts";

const RULE_IDS = RULES.map(({ id }) => id);
const rolesOf = (objects) => objects.filter(({ kind }) => /^(Cluster)?Role$/.test(kind));
const podOf = (objects) => ofKind(objects, "Deployment").spec.template;

const verbsOf = ({ rules }) =>
  rules.flatMap(({ apiGroups, resources, verbs }) =>
    apiGroups.flatMap((group) => resources.flatMap((resource) => verbs.map((verb) => `${verb} ${group}/${resource}`))),
  );

/** Each rule that has a role, and where. */
const writersOf = (objects) =>
  rolesOf(objects)
    .filter((role) => RULE_IDS.includes(purposeOf(role)))
    .map((role) => `${purposeOf(role)} in ${role.metadata.namespace ?? "*"}`)
    .sort();

describe("rights", () => {
  test("by default the daemon may write only Events, its Lease and its ledger", async () => {
    const writes = rolesOf(await render())
      .filter((role) => !purposeOf(role).startsWith("approver"))
      .flatMap(({ metadata, rules }) =>
        rules.flatMap((rule) =>
          verbsOf({ rules: [rule] }).map(
            (verb) => `${verb} ${rule.resourceNames ?? "*"} in ${metadata.namespace ?? "*"}`,
          ),
        ),
      )
      .filter((verb) => !/^(get|list|watch) /.test(verb));
    expect(writes.sort()).toEqual([
      "create /configmaps * in flink-remediator",
      "create /events * in *",
      "create coordination.k8s.io/leases * in flink-remediator",
      "update /configmaps flink-remediator-ledger in flink-remediator",
      "update coordination.k8s.io/leases flink-remediator in flink-remediator",
    ]);
  });

  test("each rule's role has exactly the verbs that the rule declares", async () => {
    const rules = Object.fromEntries(RULE_IDS.map((id) => [id, { mode: "enforce" }]));
    const roles = rolesOf(await render({ config: { rules } }));
    const granted = (id) => roles.filter((role) => purposeOf(role) === id).flatMap(verbsOf);
    const declared = ({ permissions }) =>
      permissions.map(({ verb, kind, subresource }) =>
        [`${verb} ${kind.group}`, kind.plural, subresource].filter(Boolean).join("/"),
      );
    expect(RULE_IDS.map((id) => [id, granted(id).sort()])).toEqual(
      RULES.map((rule) => [rule.id, declared(rule).sort()]),
    );
  });

  const orphan = (settings) => ({ "orphan-deployment": { mode: "enforce", ...settings } });
  const only = (...namespaces) => ({ enforceOn: { namespaces } });
  test.for([
    ["enforce", { rules: orphan({}) }, ["*"]],
    ["approve", { rules: orphan({ mode: "approve" }) }, ["*"]],
    ["watched namespaces", { namespaces: ["a", "b", "a"], rules: orphan({}) }, ["a", "b"]],
    ["the file's enforceOn", { ...only("a"), rules: orphan({}) }, ["a"]],
    ["the rule's enforceOn", { ...only("a"), rules: orphan(only("b")) }, ["b"]],
    ["a selector alone", { ...only("a"), rules: orphan({ enforceOn: { labelSelector: "tier=low" } }) }, ["*"]],
    ["a namespace that is not watched", { namespaces: ["a", "b"], rules: orphan(only("b", "c")) }, ["b"]],
    ["only namespaces that are not watched", { namespaces: ["a"], rules: orphan(only("c")) }, []],
    ["an empty enforceOn list", { rules: orphan(only()) }, []],
  ])("one rule's verbs follow %s", async ([, config, where]) => {
    expect(writersOf(await render({ config }))).toEqual(where.map((namespace) => `orphan-deployment in ${namespace}`));
  });

  test("a rule that is off or in dry run gets no verbs under a file that enforces", async () => {
    const objects = await render(`
      config:
        mode: enforce
        rules: { orphan-deployment: { mode: off }, session-job-lost: { mode: dry-run } }`);
    const others = RULES.filter(
      ({ id, permissions }) => permissions.length > 0 && !["orphan-deployment", "session-job-lost"].includes(id),
    );
    expect(writersOf(objects)).toEqual(others.map(({ id }) => `${id} in *`).sort());
  });

  test("a per-namespace install without readNodes has nothing cluster-wide", async () => {
    const objects = await render({ readNodes: false, config: { mode: "enforce", namespaces: ["a"] } }, "a");
    expect(new Set(objects.map(({ metadata }) => metadata.namespace))).toEqual(new Set(["a"]));
  });
});

describe("values", () => {
  test("the config reaches the daemon as it was written, in spite of Helm's YAML", async () => {
    const config = `
        rules: { missing-loop: { mode: off } }
        limits: { global: { max: 10000000 } }
        operatorVersion: "1.10"
        freezes: [{ from: 2026-11-27, until: 2026-11-30 }]`;
    const objects = await render(`config:${config}`, "ops");
    const runbookUrl = "http://flink-remediator.ops.svc:8080/runbooks/{rule}.md";
    expect(configOf(objects)).toEqual({ mode: "dry-run", namespaces: [], runbookUrl, ...parse(config) });
    expect(configTextOf(objects)).toContain("max: 10000000");
    expect(parseConfig(configOf(objects)).rules["missing-loop"].mode).toBe("off");
  });

  test.for([
    [{ replica: 3 }, /replica/],
    [{ config: { mode: "enforced" } }, /mode/],
    [{ config: { rules: { "orphan-deployment": { mode: true } } } }, /mode/],
    [{ config: { rules: { orphan: { mode: "enforce" } } } }, /config.rules.orphan is not a rule/],
    [{ config: { mode: "enforce", enforceOn: { namespace: ["a"] } } }, /namespace/],
    [{ config: { operatorVersion: 1.1 } }, /operatorVersion/],
    [{ config: { namespaces: [""] } }, /namespaces/],
  ])("%j is refused", async ([values, message]) => {
    const { message: failure } = await render(values).catch((error) => error);
    expect(failure.split("\n").slice(1).join("\n")).toMatch(message);
  });

  test("a config change rolls the pods, and a change of approvers does not", async () => {
    const [before, changed, unchanged] = await Promise.all(
      [{}, { config: { clusterName: "east" } }, { approvers: [{ kind: "Group", name: "on-call" }] }].map((values) =>
        render(values).then(podOf),
      ),
    );
    expect(changed).not.toEqual(before);
    expect(unchanged).toEqual(before);
  });

  test("the monitor finds the Service's port, and the PrometheusRule holds the tested alerts", async () => {
    const monitoring = { enabled: true, labels: { release: "monitoring" } };
    const objects = await render({ serviceMonitor: monitoring, prometheusRule: monitoring });
    const [service, monitor, rule] = ["Service", "ServiceMonitor", "PrometheusRule"].map((kind) =>
      ofKind(objects, kind),
    );
    expect(service.metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
    expect(podOf(objects).metadata.labels).toMatchObject(service.spec.selector);
    expect(monitor.spec.endpoints[0].port).toBe(service.spec.ports[0].name);
    expect(rule.spec).toEqual(parse(readFileSync(join(CHART, "files/alerts.yaml"), "utf8")));
    for (const { metadata } of [monitor, rule]) expect(metadata.labels.release).toBe("monitoring");
  });

  test("a NetworkPolicy with no peers admits nobody", async () => {
    const { spec } = ofKind(await render({ networkPolicy: { enabled: true, from: [] } }), "NetworkPolicy");
    expect([spec.policyTypes, spec.ingress]).toEqual([["Ingress"], undefined]);
  });

  test("the default image is this release's", async () => {
    expect(podOf(await render()).spec.containers[0].image).toBe(`flink-remediator:${manifest.version}`);
  });
});

test("the plain manifests are what `npm run manifests` makes of the chart", async () => {
  const paths = ["config.yaml", "daemon.yaml", ...readdirSync(join(PLAIN, "rules")).map((file) => `rules/${file}`)];
  const committed = Object.fromEntries(paths.map((path) => [path, readFileSync(join(PLAIN, path), "utf8")]));
  expect(committed).toEqual(await plainManifests());
});
