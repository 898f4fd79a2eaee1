import { given, together } from "../expectations.ts";
import { RELEASES, V1_15 } from "../releases.ts";
import { createApplication } from "../stage/manifests.ts";
import { promptly } from "../stage/remediator.ts";
import { restoreOnApproval } from "./restore-on-approval.ts";

const UNRESPONSIVE = { rule: "jobmanager-unresponsive", on: RELEASES, needsApproval: true };
const NO_SAVEPOINT = {
  rule: "cluster-stuck-terminating",
  variant: "savepoint on deletion",
  on: RELEASES,
  needsApproval: true,
};
const FAULTS = [UNRESPONSIVE, NO_SAVEPOINT];

async function freezeJobManager(stage, referee) {
  const app = await createApplication(stage, "frozen");
  await restoreOnApproval(stage, referee, UNRESPONSIVE, app, async () => {
    stage.kubelet.freeze(await app.jobManagerPod());
    await given(`${app} stops answering`, async () => (await app.jobManagerStatus()) === "DEPLOYED_NOT_READY");
  });
}

async function deleteJobThatCannotTakeSavepoint(stage, referee) {
  const app = await createApplication(stage, "restarting", {
    upgradeMode: "savepoint",
    config: {
      "kubernetes.operator.job.savepoint-on-deletion": "true",
      "restart-strategy.type": "fixed-delay",
      "restart-strategy.fixed-delay.delay": "1 h",
    },
  });
  await app.givenCheckpointed();
  app.failOnce();
  await given(`${app} waits to restart`, async () => (await app.jobState()) === "RESTARTING");

  const since = Date.now();
  await app.delete();
  await stage.remediator?.approve(app);
  await referee.recovery(NO_SAVEPOINT, {
    since,
    isHealthy: async () => (await app.isGone()) && (await app.pods()).length === 0,
    harm: async () => (await app.isGone()) && (await app.haConfigMaps()).length > 0 && "HA data left behind",
  });
}

export const approvals = {
  name: "approvals",
  about: "A frozen JobManager and a savepoint that cannot be taken each need a person's yes",
  release: V1_15,
  faults: FAULTS,
  config: { rules: promptly(...FAULTS) },

  run: (stage, referee) => together(freezeJobManager(stage, referee), deleteJobThatCannotTakeSavepoint(stage, referee)),
};
