import { given, together } from "../expectations.ts";
import { RELEASES, V1_15 } from "../releases.ts";
import { createApplication, createSessionCluster, createSessionJob } from "../stage/manifests.ts";
import { promptly } from "../stage/remediator.ts";
import { deleteJobManager, makeJobManagerForget } from "../stage/sabotage.ts";
import { restoreOnApproval } from "./restore-on-approval.ts";

const EVERYWHERE = { on: RELEASES, needsApproval: true };
const SESSION_JOB = { rule: "session-job-lost", ...EVERYWHERE };
const WITHOUT_HA = { rule: "job-lost-without-ha", ...EVERYWHERE };
const ZOOKEEPER = { rule: "ha-metadata-lost", variant: "ZooKeeper HA", ...EVERYWHERE };
const FAULTS = [SESSION_JOB, WITHOUT_HA, ZOOKEEPER];

async function loseSessionJob(stage, referee) {
  const cluster = await createSessionCluster(stage, "shared", { ha: false });
  await cluster.givenReady();
  const job = await createSessionJob(stage, "forgotten", cluster);
  await restoreOnApproval(stage, referee, SESSION_JOB, job, () => makeJobManagerForget(cluster, job));
}

async function loseJobManagerWithoutHa(stage, referee) {
  const app = await createApplication(stage, "unprotected", { ha: false, upgradeMode: "savepoint" });
  await restoreOnApproval(stage, referee, WITHOUT_HA, app, () => deleteJobManager(app));
}

async function loseZooKeeperData(stage, referee) {
  const app = await createApplication(stage, "kept-in-zookeeper", { ha: "zookeeper" });
  await restoreOnApproval(stage, referee, ZOOKEEPER, app, async () => {
    await stage.zooKeeper.stop();
    await deleteJobManager(app);
    await stage.zooKeeper.restartEmpty();
    await given("the operator finds no HA data", () => app.hasError(/HA metadata/));
  });
}

export const storage = {
  name: "storage",
  about: "Three jobs are lost whose newest checkpoint only storage can name, and resume from it",
  release: V1_15,
  faults: FAULTS,
  needsZooKeeper: true,
  readsStorage: true,
  config: { rules: promptly(...FAULTS) },

  run: (stage, referee) =>
    together(...[loseSessionJob, loseJobManagerWithoutHa, loseZooKeeperData].map((cause) => cause(stage, referee))),
};
