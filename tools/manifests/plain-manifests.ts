import { join } from "node:path";
import { stringify } from "yaml";
import { ROOT } from "../lab/programs.ts";
import { configTextOf, ofKind, purposeOf, render } from "./helm.ts";

export const PLAIN = join(ROOT, "manifests/plain");

const HEADER = "# Generated from the chart by `npm run manifests`.\n";
const asFile = (objects) => HEADER + objects.map((object) => stringify(object)).join("---\n");

/** The generated files of manifests/plain, by their paths in it. */
export async function plainManifests() {
  // With the CRDs among them, `kubectl delete -k` would take the history along.
  const [defaults, enforcing, withTenants] = await Promise.all(
    [{}, { mode: "enforce" }, { tenantApproval: true }].map((config) => render({ installCrds: false, config })),
  );
  // Kustomize makes the ConfigMap, and rolls the pods by its name.
  delete ofKind(defaults, "Deployment").spec.template.metadata.annotations;
  const files = {
    "config.yaml": configTextOf(defaults),
    "daemon.yaml": asFile(defaults.filter(({ kind }) => kind !== "ConfigMap")),
    "tenant-approval.yaml": asFile(withTenants.filter(({ metadata }) => /tenant-approv/.test(metadata.name))),
  };
  const always = new Set(defaults.map(purposeOf));
  for (const rule of new Set(enforcing.map(purposeOf))) {
    if (always.has(rule)) continue;
    files[`rules/${rule}.yaml`] = asFile(enforcing.filter((object) => purposeOf(object) === rule));
  }
  return files;
}
