import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { withSetupErrors } from "../lab/programs.ts";
import { PLAIN, plainManifests } from "./plain-manifests.ts";

await withSetupErrors(async () => {
  const files = await plainManifests();
  rmSync(join(PLAIN, "rules"), { recursive: true, force: true });
  mkdirSync(join(PLAIN, "rules"));
  for (const [path, text] of Object.entries(files)) writeFileSync(join(PLAIN, path), text);
});
