import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { withSetupErrors } from "../lab/programs.ts";
import { CHART_CRDS, CRDS } from "./helm.ts";
import { PLAIN, plainManifests } from "./plain-manifests.ts";

await withSetupErrors(async () => {
  // A chart can read only its own files.
  rmSync(CHART_CRDS, { recursive: true, force: true });
  cpSync(CRDS, CHART_CRDS, { recursive: true });

  const files = await plainManifests();
  rmSync(join(PLAIN, "rules"), { recursive: true, force: true });
  mkdirSync(join(PLAIN, "rules"));
  for (const [path, text] of Object.entries(files)) writeFileSync(join(PLAIN, path), text);
});
