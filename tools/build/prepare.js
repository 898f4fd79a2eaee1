// npm runs this before it packs or links the package. It may run before any package is installed.
import { execSync } from "node:child_process";
import { existsSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

const { npm_config_global_prefix: prefix, npm_config_global: isGlobal, _PACOTE_NO_PREPARE_: isNested } = process.env;
const run = (command) => execSync(command, { stdio: "inherit" });

// For a git URL, npm runs a nested `npm install` in a temporary clone. Under --global that inherits the flag, so it
// installs no build tools, and it leaves a link to the clone where the package is about to be unpacked.
if (!existsSync("node_modules/esbuild")) run("npm ci --global=false --include=dev --ignore-scripts --no-audit");
if (isGlobal && !isNested && /_cacache.tmp.git-clone/.test(process.cwd())) {
  const target = join(prefix, process.platform === "win32" ? "" : "lib", "node_modules/flink-remediator");
  if (existsSync(target) && realpathSync(target) === realpathSync(".")) {
    unlinkSync(target);
    mkdirSync(target);
  }
}
run("node esbuild.config.js");
