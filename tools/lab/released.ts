import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./programs.ts";

/** The commit of release 0.1.0. */
const RELEASED = "b8914f7";

/** Builds the released command from this repository's history, once. Undefined in a copy that lacks that history. */
export function releasedCommand() {
  const folder = join(ROOT, ".tools", `release-${RELEASED}`);
  const command = join(folder, "dist/main.js");
  if (existsSync(command)) return command;
  let archive;
  try {
    archive = execFileSync("git", ["archive", RELEASED], { cwd: ROOT, maxBuffer: 2 ** 28, stdio: "pipe" });
  } catch {
    return undefined;
  }
  mkdirSync(folder, { recursive: true });
  execFileSync("tar", ["x"], { cwd: folder, input: archive });
  execFileSync("npm", ["ci", "--include=dev"], { cwd: folder, stdio: "pipe" });
  return command;
}
