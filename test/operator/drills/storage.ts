import { given, together } from "../expectations.ts";
import { RELEASES, V1_15 } from "../releases.ts";
import { createApplication, createSessionCluster, createSessionJob, NO_RESTARTS } from "../stage/manifests.ts";
import { promptly } from "../stage/remediator.ts";
import { deleteJobManager, deleteJobManagerPod, makeJobManagerForget } from "../stage/sabotage.ts";
import { restoreOnApproval } from "./restore-on-approval.ts";

const EVERYWHERE = { on: RELEASES, needsApproval: true };
const SESSION_JOB = { rule: "session-job-lost", ...EVERYWHERE };
const WITHOUT_HA = { rule: "job-lost-without-ha", ...EVERYWHERE };
const ZOOKEEPER = { rule: "ha-metadata-lost", variant: "ZooKeeper HA", ...EVERYWHERE };
const APPLICATION = { rule: "application-job-lost", ...EVERYWHERE };
const FAULTS = [SESSION_JOB, WITHOUT_HA, ZOOKEEPER, APPLICATION];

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

/** The job fails and its JobManager restarts while the operator is away, so the operator never learns how it ended. */
async function failUnobserved(stage, referee) {
  const app = await createApplication(stage, "unobserved", { config: NO_RESTARTS });
  await restoreOnApproval(stage, referee, APPLICATION, app, async () => {
    await stage.operator.stop();
    app.failOnce();
    await given(`Flink drops ${app} from HA`, async () => (await app.haConfigMaps()).length === 1);
    const { uid } = (await app.jobManagerPod()).metadata;
    await deleteJobManagerPod(app);
    await given("the JobManager stops", async () => (await app.pods()).every(({ metadata }) => metadata.uid !== uid));
    await stage.operator.start();
    await given(`the operator misses ${app}`, () => app.hasEvent(/Job Not Found/));
  });
}

export const storage = {
  name: "storage",
  about: "Four jobs are lost in different ways, and resume from the newest checkpoint in storage",
  release: V1_15,
  faults: FAULTS,
  needsZooKeeper: true,
  readsStorage: true,
  config: { rules: promptly(...FAULTS) },

  async run(stage, referee) {
    await together(
      ...[loseSessionJob, loseJobManagerWithoutHa, loseZooKeeperData].map((cause) => cause(stage, referee)),
    );
    await failUnobserved(stage, referee);
  },
};
