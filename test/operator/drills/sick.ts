import { existsSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { together } from "../expectations.ts";
import { V1_15 } from "../releases.ts";
import { createSessionCluster, createSessionJob, NO_RESTARTS } from "../stage/manifests.ts";
import { promptly } from "../stage/remediator.ts";

const RESTART_LOOP = { rule: "restart-loop" };
const CHECKPOINTS = { rule: "checkpoints-failing" };
const SAVEPOINTS = { rule: "savepoints-failing" };
const UPGRADE = { rule: "upgrade-blocked", variant: "its savepoint fails" };
const FAILED = { rule: "job-down", variant: "failed for good" };
const FAULTS = [RESTART_LOOP, CHECKPOINTS, SAVEPOINTS, UPGRADE, FAILED];

const JOBS_OWN_EXCEPTION = /The drill asked for a failure/;

/** Renamed, since a running job fills a folder again while it is being emptied. */
function replaceWithFile(folder) {
  if (existsSync(folder)) renameSync(folder, `${folder}.away`);
  writeFileSync(folder, "");
}

async function failEveryRecord(startJob, referee) {
  const job = await startJob("looping");
  job.failAlways();
  await referee.diagnosis(RESTART_LOOP, job, JOBS_OWN_EXCEPTION);
}

async function failForGood(startJob, referee) {
  const job = await startJob("failed", NO_RESTARTS);
  job.failOnce();
  await referee.diagnosis(FAILED, job, JOBS_OWN_EXCEPTION);
}

async function blockCheckpoints(startJob, referee) {
  const job = await startJob("unsaved", { "execution.checkpointing.tolerable-failed-checkpoints": "100000" });
  replaceWithFile(await job.checkpointFolder());
  await referee.diagnosis(CHECKPOINTS, job, /IO-problem/);
}

async function blockSavepoints(startJob, referee, { storage }) {
  const job = await startJob("blocked", { "kubernetes.operator.periodic.savepoint.interval": "20 s" });
  replaceWithFile(join(storage, "savepoints"));
  await referee.diagnosis(SAVEPOINTS, job, /IO-problem|savepoint directory/);
  await job.patch({ spec: { job: { parallelism: 2 } } });
  await referee.diagnosis(UPGRADE, job, /IO-problem|savepoint directory/);
}

export const sick = {
  name: "sick",
  about: "Four jobs on one session cluster fail in everyday ways, and each owner is told the cause",
  release: V1_15,
  faults: FAULTS,
  needsRemediator: true,
  config: { rules: promptly(...FAULTS) },

  async run(stage, referee) {
    const cluster = await createSessionCluster(stage, "shared", { config: { "taskmanager.numberOfTaskSlots": "4" } });
    await cluster.givenReady();
    async function startJob(name, config) {
      const job = await createSessionJob(stage, name, cluster, config);
      await job.givenCheckpointed();
      return job;
    }
    const causes = [failEveryRecord, failForGood, blockCheckpoints, blockSavepoints];
    await together(...causes.map((cause) => cause(startJob, referee, stage)));
  },
};
