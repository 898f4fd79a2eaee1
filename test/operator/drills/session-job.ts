import { eventually, given, throughout } from "../expectations.ts";
import { RELEASES, V1_14 } from "../releases.ts";
import { createSessionCluster, createSessionJob } from "../stage/manifests.ts";
import { promptly } from "../stage/remediator.ts";
import { Resource } from "../stage/resources.ts";

const TERMINATING = { rule: "session-job-stuck-terminating", variant: "JobManager down", on: RELEASES };
const INHERITED = { rule: "session-job-inherited-status", on: RELEASES };

async function removeFromHa(stage, cluster, job) {
  const id = await job.jobId();
  await new Resource(stage, "ConfigMap", `${cluster.name}-cluster-config-map`).patch({
    data: { [`jobGraph-${id}`]: null, [`executionPlan-${id}`]: null },
  });
  await new Resource(stage, "ConfigMap", `${cluster.name}-${id}-config-map`).delete();
}

export const sessionJob = {
  name: "session-job",
  about: "Two session jobs are deleted while the JobManager is down, and HA would revive one (FLINK-37766)",
  release: V1_14,
  faults: [TERMINATING, INHERITED],
  config: { rules: promptly(TERMINATING, INHERITED) },

  async run(stage, referee) {
    const cluster = await createSessionCluster(stage, "shared");
    await cluster.givenReady();
    const revivable = await createSessionJob(stage, "revivable", cluster);
    const forgotten = await createSessionJob(stage, "forgotten", cluster);
    await revivable.givenCheckpointed();
    await forgotten.givenCheckpointed();

    await cluster.jobManager.patch({ spec: { replicas: 0 } });
    await given(
      "the JobManager is down",
      async () => !(await cluster.jobManagerPod()) && (await cluster.jobManagerStatus()) !== "READY",
    );
    await removeFromHa(stage, cluster, forgotten);
    await revivable.delete();
    await forgotten.delete();
    const freed = await referee.recovery(TERMINATING, { isHealthy: () => forgotten.isGone() });
    if (stage.remediator) await throughout("the job that HA holds keeps its finalizer", () => revivable.read(), 15);
    // What a person does today, and the way into the second fault.
    if (!freed) await forgotten.patch({ metadata: { finalizers: null } });

    await cluster.jobManager.patch({ spec: { replicas: 1 } });
    await cluster.givenReady();
    await eventually("the operator deletes the revived job", () => revivable.isGone());
    await eventually("no deleted job runs on", async () => (await stage.rest.liveJobs(cluster.name))?.length === 0, 30);

    const namesake = await createSessionJob(stage, forgotten.name, cluster);
    await referee.recovery(INHERITED, {
      isHealthy: async () => namesake.freshStarts() === 2 && (await namesake.isRunning()),
    });
  },
};
