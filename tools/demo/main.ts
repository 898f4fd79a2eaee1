import { spawn } from "node:child_process";
import { once } from "node:events";
import { parseArgs } from "node:util";
import { ControlPlane } from "../lab/control-plane.ts";
import { startDashboard } from "../lab/dashboard.ts";
import { JobManagers } from "../lab/job-managers.ts";
import { CONTROL_PLANE_PROGRAMS, installPrograms, withSetupErrors } from "../lab/programs.ts";
import { RunningDaemon, remediator } from "../lab/remediator.ts";
import { replay } from "../lab/replay.ts";
import { until } from "../lab/wait.ts";
import { incidentCrd, loadSampleWeek } from "./sample-week.ts";

/** Each recorded fault, and what the API server must show once it is fixed. */
const FAULTS = [
  {
    recording: "orphan-present",
    namespace: "orphan",
    outcome: "Deployment sess has its owner",
    isFixed: async (get) => (await get("deployments", "sess")).metadata.ownerReferences,
  },
  {
    recording: "standalone-jobmanager-deleted",
    namespace: "standalone",
    outcome: "Deployment sess-taskmanager is gone, and its pod lives on",
    isFixed: async (get) =>
      !(await get("deployments", "sess-taskmanager")) &&
      (await get("pods")).items.some(({ metadata }) => !metadata.deletionTimestamp),
  },
  {
    recording: "deployment-stuck-deleting",
    namespace: "deleting",
    outcome: "Deployment app has finished deleting",
    isFixed: async (get) => !(await get("deployments", "app")),
  },
  {
    recording: "session-jobs-terminating",
    namespace: "session",
    outcome: "job b is freed; job a, which HA would bring back, is held",
    isFixed: async (get) => !(await get("flinksessionjobs", "b")) && (await get("flinksessionjobs", "a")),
  },
  {
    recording: "finished-flipped",
    namespace: "finished",
    outcome: "job last is FINISHED again",
    isFixed: async (get) => (await get("flinkdeployments", "last")).status.jobStatus.state === "FINISHED",
  },
];

const NO_WAITING = { "deployment-stuck-deleting": { after: "0s" }, "session-job-stuck-terminating": { after: "0s" } };

function showAudit(daemon, transitions) {
  const lines = daemon.audit().filter(({ transition }) => transitions.includes(transition));
  for (const { namespace, name, rule, verdict, transition, detail } of lines.sort((a, b) =>
    `${a.namespace}/${a.name}`.localeCompare(`${b.namespace}/${b.name}`),
  )) {
    if (transition !== "acted" && transition !== "would-fix")
      console.log(`  ${namespace}/${name}: ${rule} (${verdict})`);
    console.log(transition === "acted" ? `  ${namespace}/${name}: ${detail}` : `      ${detail}`);
  }
}

async function expectSoon(check, what) {
  if (!(await until(check, 90))) throw new Error(`The demo failed: it never saw that ${what}.`);
}

async function play(plane, jobManagers) {
  const start = (mode) =>
    RunningDaemon.start({
      home: plane.home,
      kubeconfig: plane.kubeconfig("remediator"),
      config: { mode, flinkRestUrl: jobManagers.url, rules: NO_WAITING },
    });
  console.log("2. Loading five faults, as recorded under the real operator.");
  await Promise.all(FAULTS.map(({ recording, namespace }) => replay(plane.api, recording, namespace)));

  console.log("\n3. flink-remediator run   (a dry run, the default)\n");
  const dry = await start("dry-run");
  await expectSoon(
    () => dry.audit({ transition: "would-fix" }).length === FAULTS.length,
    "the dry run planned every fix",
  );
  await dry.stop();
  showAudit(dry, ["opened", "would-fix"]);
  const writes = plane.writesBy("remediator");
  console.log(`\n  The API server's audit log shows ${writes.length} changes to Flink resources, Deployments or pods.`);
  if (writes.length > 0) throw new Error("The demo failed: the dry run changed something.");

  console.log("\n4. flink-remediator run --mode enforce\n");
  const enforcing = await start("enforce");
  for (const { namespace, outcome, isFixed } of FAULTS) {
    await expectSoon(() => isFixed((plural, name) => plane.api.get(plural, namespace, name)), outcome);
  }
  await enforcing.stop();
  showAudit(enforcing, ["acted"]);
  console.log("\n5. What the API server shows now:\n");
  for (const { namespace, outcome } of FAULTS) console.log(`  ${namespace}: ${outcome}`);
  console.log("\n6. flink-remediator history -n orphan   (from FlinkIncidents, with no daemon running)\n");
  const history = await remediator(["history", "-n", "orphan"], { env: { KUBECONFIG: plane.kubeconfig("admin") } });
  if (!history.stdout.includes(" acted ")) throw new Error(`The demo failed: history shows no fix. ${history.stderr}`);
  console.log(history.stdout.trimEnd().replace(/^/gm, "  "));
  console.log(
    "\nNo operator is running here, and no Flink, so nothing comes back up. Beside a real operator the clusters\nrecover from this point, and only then does a fix count as verified.",
  );
}

function openInBrowser(url) {
  const opener = process.platform === "darwin" ? "open" : "xdg-open";
  // Where there is no browser, the printed address is enough.
  spawn(opener, [url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}

/** Ends when the dashboard does, as it does on Ctrl-C. */
async function showDashboard(plane) {
  console.log("\n7. flink-remediator dashboard   (with a made-up fleet and week, beside the five faults)\n");
  await loadSampleWeek(plane.api, Date.now());
  const kubeconfig = plane.kubeconfig("admin");
  const { child, url } = await startDashboard(kubeconfig);
  console.log(`  It is at ${url} until you press Ctrl-C.`);
  console.log(`  For kubectl and the other commands: export KUBECONFIG=${kubeconfig}`);
  if (process.stdout.isTTY) openInBrowser(url);
  await once(child, "exit");
}

const { values: flags } = parseArgs({ options: { dashboard: { type: "boolean" } } });

await withSetupErrors(async () => {
  installPrograms(CONTROL_PLANE_PROGRAMS);
  console.log("1. Starting a throwaway etcd, kube-apiserver and kube-controller-manager on loopback.");
  const [plane, jobManagers] = await Promise.all([ControlPlane.start(), JobManagers.start()]);
  process.once("SIGINT", () => plane.stop().then(() => process.exit(130)));
  try {
    await plane.installCrds([incidentCrd()]);
    await play(plane, jobManagers);
    if (flags.dashboard) await showDashboard(plane);
    else console.log("\nTo keep this cluster up and open its dashboard: npm run demo -- --dashboard");
  } finally {
    jobManagers.stop();
    await plane.stop();
    console.log("Cleaned up.");
  }
});
