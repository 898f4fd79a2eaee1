import { check, given } from "../expectations.ts";
import { RELEASES, V1_14 } from "../releases.ts";
import { createApplication, NO_RESTARTS } from "../stage/manifests.ts";
import { promptly } from "../stage/remediator.ts";

const STUCK_DELETING = { rule: "deployment-stuck-deleting", on: RELEASES };

export const deleting = {
  name: "deleting",
  about: "A failed job cannot restart, because its old JobManager pod never goes (FLINK-39970)",
  release: V1_14,
  faults: [STUCK_DELETING],
  operatorSettings: { "kubernetes.operator.resource.cleanup.timeout": "10 s" },
  config: { rules: promptly(STUCK_DELETING) },

  async run(stage, referee) {
    const app = await createApplication(stage, "counter", {
      mode: "standalone",
      config: { ...NO_RESTARTS, "kubernetes.operator.job.restart.failed": "true" },
      spec: { podTemplate: { spec: { terminationGracePeriodSeconds: 15 } } },
    });
    await app.givenCheckpointed();
    const oldDeployment = await app.jobManager.metadata();

    stage.kubelet.abandon(await app.jobManagerPod());
    app.failOnce();
    await given("the operator begins the restart", async () => (await app.jobManagerPod()).metadata.deletionTimestamp);
    const oldPod = (await app.jobManagerPod()).metadata;
    await referee.recovery(STUCK_DELETING, {
      isHealthy: async () => (await app.jobManager.metadata()).uid !== oldDeployment.uid && (await app.isRunning()),
    });

    const forced = stage.plane.writesBy("remediator").filter(({ name }) => name === oldPod.name);
    check(
      "the pod gets its whole grace period",
      forced.every(({ at }) => at >= Date.parse(oldPod.deletionTimestamp)),
    );
  },
};
