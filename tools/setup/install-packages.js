// Runs before any package is installed, so it is plain JavaScript with no dependencies.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";

const changedAt = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  process.exitCode = spawnSync("npm", ["ci", "--include=dev"], { stdio: "inherit" }).status ?? 1;
}
