import { describe, test } from "vitest";
import { MINUTE } from "../../src/base/duration.ts";
import { useControlPlane } from "../support/world.ts";

const newWorld = useControlPlane();
const CHECKPOINT = "s3://flink-state/checkpoints/job/chk-7";
const SAMPLING = { checkpoints: { every: "200ms" } };

/** A job that the operator has shown as RUNNING for an hour. */
async function runningJob(t) {
  const world = await newWorld(t);
  await world.replay("checkpoints-failing");
  const longAgo = Date.now() - 60 * MINUTE;
  await world.setStatus("flinkdeployments", "invoices", {
    jobStatus: { updateTime: String(longAgo) },
    reconciliationStatus: { reconciliationTimestamp: longAgo },
  });
  const answer = (behaviour) => world.jobManagers.set(world.namespace, "invoices", behaviour);
  answer({ checkpoint: CHECKPOINT });
  const asked = (count) => {
    const before = world.jobManagers.requests.length;
    return t.expect.poll(() => world.jobManagers.requests.length, { timeout: 60_000 }).toBeGreaterThan(before + count);
  };
  return { world, answer, asked };
}

const LOOPING = {
  checkpoint: CHECKPOINT,
  statistics: (usual) => ({
    ...usual,
    counts: { ...usual.counts, restored: 6 },
    latest: { ...usual.latest, restored: { restore_timestamp: Date.now() } },
  }),
  exceptions: () =>
    [0, 1, 2, 3, 4, 5].map((ago) => ({
      timestamp: Date.now() - ago * MINUTE,
      stacktrace: "a.SaslAuthenticationException: refused jdbc:x://app:hunter2@db\n\tat a.B.c(B.java:1)",
    })),
};

describe.concurrent("seeing inside jobs", () => {
  test("a healthy job costs one kind of request, and a loop that the operator never sees opens an incident", async (t) => {
    const { world, answer, asked } = await runningJob(t);
    const daemon = await world.daemon(SAMPLING);
    await asked(5);
    t.expect(world.jobManagers.requests.filter(({ path }) => !path.endsWith("/checkpoints"))).toEqual([]);
    t.expect(daemon.audit()).toEqual([]);

    answer(LOOPING);
    t.expect(await daemon.announces({ rule: "restart-loop" })).toMatchObject({
      cause: "connector-auth",
      severity: "critical",
    });
    await t.expect.poll(async () => (await world.ourEvents())[0]?.message).toContain("SaslAuthenticationException");
    t.expect(JSON.stringify([daemon.lines, await world.ourEvents(), await world.ledger()])).not.toContain("hunter2");
  });

  test("failing checkpoints stay open while REST is silent, which is a blind spot, and end with a checkpoint", async (t) => {
    const { world, answer, asked } = await runningJob(t);
    // Checkpoints that fail before they begin are in no history, so only the sampler's window shows them.
    let failed = 0;
    const completedAt = Date.now() - 3 * MINUTE;
    answer({
      checkpoint: CHECKPOINT,
      statistics: ({ counts, latest }) => ({
        counts: { ...counts, failed: failed++ },
        latest: { completed: { ...latest.completed, latest_ack_timestamp: completedAt } },
      }),
    });
    const daemon = await world.daemon(SAMPLING);
    await daemon.announces({ rule: "checkpoints-failing" });

    answer(undefined);
    await t.expect.poll(() => daemon.metric("unreachable_jobs"), { timeout: 60_000 }).toBe(1);
    await asked(20);
    t.expect(daemon.lines.filter(({ message }) => message.startsWith("cannot see inside"))).toHaveLength(1);
    t.expect(daemon.audit({ transition: "resolved" })).toEqual([]);

    answer({ checkpoint: CHECKPOINT, statistics: (usual) => ({ ...usual, counts: { completed: 2, failed } }) });
    await daemon.announces({ rule: "checkpoints-failing", transition: "resolved" });
    t.expect(await daemon.metric("unreachable_jobs")).toBe(0);
  });

  test("a live scan finds the loop in one look", async (t) => {
    const { world, answer } = await runningJob(t);
    answer(LOOPING);
    const { stdout } = await world.run(["scan", "-n", world.namespace, "-o", "json"]);
    t.expect(JSON.parse(stdout).findings).toMatchObject([{ rule: "restart-loop", cause: "connector-auth" }]);
  });

  test.for([
    ["hangs", "hang", "approve"],
    ["drops the connection", undefined, "alert"],
  ])("a JobManager whose REST API %s", async ([, behaviour, verdict], t) => {
    const world = await newWorld(t);
    await world.replay("jobmanager-unresponsive");
    world.jobManagers.set(world.namespace, "ledger", behaviour);
    const daemon = await world.daemon({ rules: { "jobmanager-unresponsive": { after: "1s" } } });
    t.expect(await daemon.announces({ rule: "jobmanager-unresponsive" })).toMatchObject({ verdict });
    t.expect(world.writes().filter((write) => write.includes("pods/"))).toEqual([]);
  });
});
