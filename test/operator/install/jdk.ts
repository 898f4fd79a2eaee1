import { spawnSync } from "node:child_process";
import { SetupError } from "../../../tools/lab/programs.ts";

/** Runs `java`, `javac` or `jar` to its end. */
export function runJdkTool(tool, args, options = {}) {
  const { error, status, stderr } = spawnSync(tool, args, { encoding: "utf8", ...options });
  if (error) throw new SetupError(`The operator suite needs JDK 17, and ${tool} is not on PATH.`);
  if (status !== 0) throw new SetupError(`${tool} failed (the operator suite needs JDK 17): ${stderr.trim()}`);
}
