import { once } from "node:events";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { incidentsPath } from "../demo/sample-week.ts";
import { spawnChild, stopChild } from "../lab/processes.ts";
import { environment, RunningDaemon } from "../lab/remediator.ts";
import { until } from "../lab/wait.ts";
import { FLEET_NAMESPACES } from "./fleet.ts";

/** Linux's own account of a process, in MiB: VmHWM is the peak of resident memory, VmRSS its current size. */
export function memoryOf(pid, field) {
  return Math.round(
    Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024,
  );
}

export function cpuSecondsOf(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

/** Otherwise a daemon would spend its scenario on what the one before it left open. */
async function clearStore({ api }) {
  for (const namespace of FLEET_NAMESPACES) await api.call("DELETE", incidentsPath(namespace));
  await api.call("DELETE", "/api/v1/namespaces/default/configmaps");
  await api.delete("leases", "default", "flink-remediator").catch(() => {});
}

/** The built command, with the default settings except for the overall limit. */
export async function restartDaemon(
  { plane, jobManagers },
  kubeconfig = plane.kubeconfig("remediator"),
  { bin, ...more } = {},
) {
  const config = { mode: "enforce", flinkRestUrl: jobManagers.url, limits: { global: { max: 100_000 } }, ...more };
  const daemon = await RunningDaemon.start({ home: plane.home, kubeconfig, config, bin });
  await until(
    async () =>
      (await daemon.metric("ledger_ok")) &&
      (await daemon.metric("ledger_bytes")) &&
      !(await daemon.metric("blind_spots")) &&
      !(await daemon.metric("queue_depth")),
    60,
    500,
  );
  return daemon;
}

export async function startDaemon(bench, kubeconfig, settings) {
  await clearStore(bench.plane);
  return restartDaemon(bench, kubeconfig, settings);
}

export async function startBaseline({ plane }, kubeconfig = plane.kubeconfig("operator")) {
  const script = fileURLToPath(new URL("baseline.js", import.meta.url));
  const child = spawnChild(process.execPath, [script], {
    env: environment({ KUBECONFIG: kubeconfig }),
    stdio: ["ignore", "pipe", "inherit"],
  });
  await once(child.stdout, "data");
  return { process: child, stop: () => stopChild(child) };
}
