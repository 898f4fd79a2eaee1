import { given, together } from "../expectations.ts";
import { RELEASES, V1_14, V1_15 } from "../releases.ts";
import { createApplication, createSavepoint, createSessionCluster } from "../stage/manifests.ts";
import { promptly } from "../stage/remediator.ts";
import { deleteJobManagerAndHaData } from "../stage/sabotage.ts";
import { restoreOnApproval } from "./restore-on-approval.ts";

const NEVER_DEPLOYED = { rule: "cluster-stuck-terminating", variant: "never deployed", on: [V1_14, V1_15] };
const RESTORE_LOOP = { rule: "stateless-restore-loop", on: RELEASES, needsApproval: true };
const SNAPSHOT = { rule: "snapshot-stuck-terminating", on: RELEASES };
const FAULTS = [NEVER_DEPLOYED, RESTORE_LOOP, SNAPSHOT];

async function deleteInvalidCluster(stage, referee) {
  const cluster = await createSessionCluster(stage, "invalid", { config: { "kubernetes.cluster-id": "not-allowed" } });
  await given(`the operator rejects ${cluster}`, () => cluster.hasError(/Forbidden Flink config key/));
  await cluster.delete();
  await referee.recovery(NEVER_DEPLOYED, { isHealthy: () => cluster.isGone() });
}

async function loseJobThenDeleteItsSavepoint(stage, referee) {
  const app = await createApplication(stage, "counter", { upgradeMode: "stateless" });
  await app.givenCheckpointed();
  const savepoint = await createSavepoint(stage, "backup", app);
  await given(`${savepoint} completes`, async () => (await savepoint.status()).state === "COMPLETED");
  await restoreOnApproval(stage, referee, RESTORE_LOOP, app, () => deleteJobManagerAndHaData(app));

  await app.delete();
  await given(`${app} is gone`, () => app.isGone());
  await savepoint.delete();
  await referee.recovery(SNAPSHOT, { isHealthy: () => savepoint.isGone() });
}

export const leftovers = {
  name: "leftovers",
  about: "An invalid cluster and a savepoint never finish deleting, and a stateless job never restarts",
  release: V1_15,
  faults: FAULTS,
  createsInvalidSpec: true,
  config: { rules: promptly(...FAULTS) },

  run: (stage, referee) =>
    together(deleteInvalidCluster(stage, referee), loseJobThenDeleteItsSavepoint(stage, referee)),
};
