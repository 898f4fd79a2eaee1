import { sleep } from "../../../tools/lab/wait.ts";
import { check, eventually, given, together } from "../expectations.ts";
import { watch } from "../referee.ts";
import { V1_10 } from "../releases.ts";
import { createApplication } from "../stage/manifests.ts";
import { deleteJobManager } from "../stage/sabotage.ts";

const STATEFUL = { rule: "finished-job-reconciling", variant: "stateful", on: [V1_10] };
const STATELESS = { rule: "finished-job-reconciling", variant: "stateless", on: [V1_10] };

const SHORT_TTL = { "kubernetes.operator.jm-deployment.shutdown-ttl": "20 s" };

const staysFinished = (app) => ({
  // Three reconciliations: the flip comes with the first.
  holdSeconds: 15,
  async isHealthy() {
    const { jobStatus, error } = await app.status();
    return jobStatus.state === "FINISHED" && !error;
  },
  harm: () => app.freshStarts() > 1 && "job run again",
});

async function outliveJobManager(app, fault, referee) {
  await given(`${app} finishes`, async () => (await app.jobState()) === "FINISHED");
  const { uid } = await app.jobManager.metadata();
  await given(`the operator shuts ${app} down`, async () => (await app.jobManager.metadata()).uid !== uid);
  await referee.recovery(fault, staysFinished(app));
}

async function checkStillFinished(app) {
  const { outcome } = await watch(Date.now(), 60, staysFinished(app));
  check(`${app} stays FINISHED after an operator restart, but it is ${outcome}`, outcome === "recovered");
}

/** The fix switches the operator's recovery off, which must not outlast the run that it was meant for. */
async function checkNextRunIsRecovered(app) {
  await app.patch({ spec: { restartNonce: 1, job: { args: app.jobArguments() } } });
  await eventually("the next run starts", async () => app.freshStarts() === 2 && (await app.isRunning()));
  await sleep(5000);
  await deleteJobManager(app);
  await eventually("the operator recovers the next run", () => app.freshStarts() === 3);
}

export const finished = {
  name: "finished",
  about: "Finished jobs flip to RECONCILING when their JobManager is shut down (FLINK-37320)",
  release: V1_10,
  faults: [STATEFUL, STATELESS],

  async run(stage, referee) {
    const stateful = await createApplication(stage, "stateful", { records: 15, config: SHORT_TTL });
    const stateless = await createApplication(stage, "stateless", {
      records: 15,
      upgradeMode: "stateless",
      ha: false,
      // With this on, the operator's validator refuses a fix that switches off recovery alone.
      config: { ...SHORT_TTL, "kubernetes.operator.cluster.health-check.enabled": "true" },
    });
    await together(outliveJobManager(stateful, STATEFUL, referee), outliveJobManager(stateless, STATELESS, referee));
    if (!stage.remediator) return;

    await stage.operator.stop();
    await stage.operator.start();
    await together(checkStillFinished(stateful), checkStillFinished(stateless));
    await checkNextRunIsRecovered(stateless);
  },
};
