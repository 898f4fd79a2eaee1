import { check, given, together } from "../expectations.ts";
import { V1_15 } from "../releases.ts";
import { createApplication, createSessionCluster, createSessionJob } from "../stage/manifests.ts";
import { promptly } from "../stage/remediator.ts";

const LIVE_JOBMANAGER = { rule: "standalone-taskmanager-conflict", variant: "the JobManager's pod runs on" };
const ZOOKEEPER = { rule: "session-job-stuck-terminating", variant: "ZooKeeper HA, and REST omits a live job" };

async function orphanJobManagerPod(stage, referee) {
  const app = await createApplication(stage, "orphaned", { mode: "standalone" });
  await app.givenCheckpointed();
  await app.jobManager.delete({ propagationPolicy: "Orphan" });
  await stage.remediator.checkReports(app, { rule: LIVE_JOBMANAGER.rule, verdict: "alert", mention: /runs on/ });
  check(`${app} still runs`, await app.isRunning());
  referee.untouched(LIVE_JOBMANAGER, app);
}

async function startJobUnderZooKeeper(stage) {
  const cluster = await createSessionCluster(stage, "shared", { ha: "zookeeper" });
  await cluster.givenReady();
  const job = await createSessionJob(stage, "omitted", cluster);
  await given(`${job} runs`, () => job.isRunning());
  return job;
}

async function deleteJobThatRestOmits(stage, referee, job) {
  // A running operator would cancel the job and finish the deletion.
  await stage.operator.stop();
  stage.rest.omitJob(await job.jobId());
  await job.delete();
  await stage.remediator.checkReports(job, { rule: ZOOKEEPER.rule, verdict: "approve", mention: /zookeeper/i });
  check(`${job} keeps its finalizer, and still runs`, await job.isRunning());
  referee.untouched(ZOOKEEPER, job);
}

export const guards = {
  name: "guards",
  about: "Two live jobs look like faults that have a fix, and that fix would harm them",
  release: V1_15,
  faults: [LIVE_JOBMANAGER, ZOOKEEPER],
  needsRemediator: true,
  needsZooKeeper: true,
  config: { rules: promptly(ZOOKEEPER) },

  async run(stage, referee) {
    const [job] = await together(startJobUnderZooKeeper(stage), orphanJobManagerPod(stage, referee));
    await deleteJobThatRestOmits(stage, referee, job);
  },
};
