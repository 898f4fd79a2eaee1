import { once } from "node:events";
import { appendFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { dump } from "js-yaml";
import { hasExited, spawnChild } from "../lab/processes.ts";
import { recordingPath } from "../lab/recordings.ts";
import { BIN, environment } from "../lab/remediator.ts";
import { memoryOf } from "./contenders.ts";
import { dumpItemsOf } from "./fleet.ts";

async function timeScan(file, bin = BIN) {
  const started = performance.now();
  const child = spawnChild(bin, ["scan", "-f", file], { env: environment(), stdio: ["ignore", "ignore", "inherit"] });
  let peakMiB = 0;
  const sampler = setInterval(() => {
    try {
      if (!hasExited(child)) peakMiB = memoryOf(child.pid, "VmHWM");
    } catch {
      // It ended between the check and the read.
    }
  }, 10);
  const [code] = await once(child, "exit");
  clearInterval(sampler);
  if (code !== 0) throw new Error(`scan of ${file} exited with ${code}`);
  return {
    fileMiB: Math.round(statSync(file).size / 2 ** 10) / 2 ** 10,
    seconds: Math.round(performance.now() - started) / 1000,
    peakMiB,
  };
}

export async function scanDump(folder, size, bin) {
  const file = join(folder, "dump.yaml");
  writeFileSync(file, "apiVersion: v1\nitems:\n");
  for (let index = 0; index < size; index++)
    appendFileSync(file, dump(dumpItemsOf(index), { noRefs: true, noArrayIndent: true, lineWidth: -1 }));
  appendFileSync(file, "kind: List\n");
  return timeScan(file, bin).finally(() => rmSync(file));
}

export const scanSmallFile = () => timeScan(recordingPath("healthy-session-jobs"));
