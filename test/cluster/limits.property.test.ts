import fc from "fast-check";
import { describe, test } from "vitest";
import { createCluster, createOrphan } from "../../tools/lab/faults.ts";
import { sleep } from "../../tools/lab/wait.ts";
import { useControlPlane } from "../support/world.ts";

const newWorld = useControlPlane({ controllers: "" });
const CONFIG = { limits: { perResource: { max: 2 }, global: { max: 5 } }, lease: { duration: "3s" } };
const NAMES = ["a", "b", "c"];

const happening = fc.oneof(
  {
    weight: 8,
    arbitrary: fc.record({ type: fc.constant("orphan"), name: fc.constantFrom(...NAMES), pause: fc.nat(200) }),
  },
  { weight: 1, arbitrary: fc.record({ type: fc.constant("recreate"), name: fc.constantFrom(...NAMES) }) },
  {
    weight: 2,
    arbitrary: fc.record({
      type: fc.constant("restart"),
      signal: fc.constantFrom("SIGTERM", "SIGKILL"),
      mode: fc.constantFrom("enforce", "dry-run"),
    }),
  },
);
const stories = fc.sample(fc.array(happening, { minLength: 20, maxLength: 20 }), { seed: 40_226, numRuns: 4 });

describe.concurrent("whatever the order of faults, crashes and restarts", () => {
  test.for(stories.map((story, index) => [index, story]))(
    "no limit is exceeded, and no dry run writes (story %i)",
    async ([, story], t) => {
      const world = await newWorld(t);
      const start = async (mode) => {
        // A dry run has a user of its own, so that the API server's audit log can tell whose a write was.
        const kubeconfig = world.plane.kubeconfig(mode === "enforce" ? "remediator" : "operator", {
          namespace: world.namespace,
        });
        const started = await world.daemon({ ...CONFIG, mode }, { kubeconfig });
        await t.expect.poll(() => started.isLeader).toBe(true);
        return started;
      };
      for (const name of NAMES) await createCluster(world, name);
      let daemon = await start("enforce");
      for (const { type, name, pause, signal, mode } of story) {
        if (type === "orphan") await createOrphan(world, name).then(() => sleep(pause));
        if (type === "recreate")
          await world.api.delete("flinkdeployments", world.namespace, name).then(() => createCluster(world, name));
        if (type === "restart") daemon = await daemon.stop(signal).then(() => start(mode));
      }
      await daemon.stop();
      await start("enforce");
      for (const name of [...NAMES, ...NAMES, ...NAMES]) await createOrphan(world, name).then(() => sleep(400));

      await t.expect.poll(async () => (await world.status()).budget.global.left, { interval: 1000 }).toBe(0);
      const writes = world.writes();
      t.expect(writes.length).toBeLessThanOrEqual(5);
      for (const name of NAMES)
        t.expect(writes.filter((write) => write.endsWith(`/${name}`)).length).toBeLessThanOrEqual(2);
      t.expect(world.writes("operator")).toEqual([]);
    },
  );
});
