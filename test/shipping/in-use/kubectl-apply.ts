import { join } from "node:path";
import { test } from "vitest";
import { runToEnd } from "../../../tools/lab/processes.ts";
import { program } from "../../../tools/lab/programs.ts";
import { Recording } from "../../../tools/lab/recordings.ts";
import { environment } from "../../../tools/lab/remediator.ts";

const RECOVERY = "kubernetes.operator.jm-deployment-recovery.enabled";
const HEALTH_CHECK = "kubernetes.operator.cluster.health-check.enabled";
const OURS = { recovery: "false", healthCheck: "false", hasNote: true };
const [SILENT, EXPLICIT] = ["last", "less"];

/** Applies two finished jobs, of which one's manifest sets the recovery key, and lets the daemon switch recovery off. */
async function stage(world, apply) {
  const recording = new Recording("healthy-finished");
  recording.get("FlinkDeployment", EXPLICIT).spec.flinkConfiguration[RECOVERY] = "true";
  await world.replay(recording);
  const kubectl = (args, name) => {
    const { apiVersion, kind, spec } = recording.get("FlinkDeployment", name);
    const cluster = ["--kubeconfig", world.kubeconfig, "--cache-dir", join(world.plane.home, "cache")];
    const input = JSON.stringify({ apiVersion, kind, metadata: { name }, spec });
    return runToEnd(program("kubectl"), [...cluster, ...args, "-f", "-"], { input, env: environment() });
  };
  for (const name of [SILENT, EXPLICIT]) {
    const { code, stderr } = await kubectl(apply, name);
    if (code !== 0) throw new Error(stderr);
  }
  const daemon = await world.daemon({ operatorVersion: "1.10.0" });
  // Taking a key from a server-side applier makes its next apply fail, so that needs a person.
  if (apply.includes("--server-side")) {
    await daemon.announces({ transition: "approval-needed", name: EXPLICIT });
    await world.run(["approve", `flinkdeployment/${EXPLICIT}`, "--yes"]);
  }
  for (const name of [SILENT, EXPLICIT]) await daemon.announces({ transition: "acted", name });
  await daemon.stop();

  return async (args, name) => {
    const { code, stderr } = await kubectl(args, name);
    const { spec, metadata } = await world.get("flinkdeployments", name);
    return {
      error: code === 0 ? undefined : stderr,
      recovery: spec.flinkConfiguration[RECOVERY],
      healthCheck: spec.flinkConfiguration[HEALTH_CHECK],
      hasNote: "flink-remediator/finished" in (metadata.annotations ?? {}),
    };
  };
}

/** The table in docs/gitops.md. */
export function testKubectlApply(newWorld) {
  test("client-side apply reverts only what the manifest sets, and replace removes everything", async (t) => {
    const after = await stage(await newWorld(t), ["apply"]);
    t.expect(await after(["apply"], SILENT)).toEqual(OURS);
    t.expect(await after(["apply"], EXPLICIT)).toEqual({ ...OURS, recovery: "true" });
    t.expect(await after(["replace"], SILENT)).toEqual({ hasNote: false });
  });

  test("server-side apply conflicts on what the manifest sets, and reverts only that when forced", async (t) => {
    const apply = ["apply", "--server-side"];
    const force = [...apply, "--force-conflicts"];
    const after = await stage(await newWorld(t), apply);
    t.expect(await after(apply, SILENT)).toEqual(OURS);
    t.expect(await after(force, SILENT)).toEqual(OURS);
    const error = t.expect.stringContaining('conflict with "flink-remediator"');
    t.expect(await after(apply, EXPLICIT)).toEqual({ ...OURS, error });
    t.expect(await after(force, EXPLICIT)).toEqual({ ...OURS, recovery: "true" });
  });
}
