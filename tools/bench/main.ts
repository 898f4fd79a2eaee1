import { cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { ControlPlane } from "../lab/control-plane.ts";
import { JobManagers } from "../lab/job-managers.ts";
import { CONTROL_PLANE_PROGRAMS, installPrograms, withSetupErrors } from "../lab/programs.ts";
import { scanDump, scanSmallFile } from "./dumps.ts";
import { growFleet } from "./fleet.ts";
import { burst, churn, idle, quiet, underLoad } from "./scenarios.ts";

const { values } = parseArgs({
  options: { sizes: { type: "string", default: "50,500,5000" }, "churn-minutes": { type: "string", default: "10" } },
});
const sizes = values.sizes.split(",").map(Number);
const show = (title, result) => console.log(`${title}: ${JSON.stringify(result)}`);

await withSetupErrors(async () => {
  installPrograms(CONTROL_PLANE_PROGRAMS);
  show("machine", {
    cores: cpus().length,
    cpu: cpus()[0].model,
    memoryGiB: Math.round(totalmem() / 2 ** 30),
    node: process.version,
  });
  // Thousands of ReplicaSets and pods that no rule caches would only keep the cores busy.
  const bench = { plane: await ControlPlane.start({ controllers: "" }), jobManagers: await JobManagers.start() };
  bench.jobManagers.fallback = { checkpoint: "s3://flink-state/checkpoints/0123456789abcdef0123456789abcdef/chk-1234" };
  process.once("SIGINT", () => bench.plane.stop().then(() => process.exit(130)));
  try {
    show("scan of a small file", await scanSmallFile());
    for (const [index, size] of sizes.entries()) {
      show(`${size}: scan`, await scanDump(bench.plane.home, size));
      await growFleet(bench.plane.api, sizes[index - 1] ?? 0, size);
      show(`${size}: orphans`, await quiet(bench, size));
      if (index === 0 || size === sizes.at(-1)) show(`${size}: idle`, await idle(bench));
    }
    const size = sizes.at(-1);
    if (size >= 500) {
      show(`${size}: orphans under load`, await underLoad(bench, size));
      show(`${size}: 500 orphans at once`, await burst(bench));
    }
    const minutes = Number(values["churn-minutes"]);
    if (minutes > 0) show(`${size}: churn`, await churn(bench, size, minutes));
  } finally {
    bench.jobManagers.stop();
    await bench.plane.stop();
  }
});
