import { given, together } from "../expectations.ts";
import { V1_10, V1_15 } from "../releases.ts";
import { createApplication, createBlueGreen } from "../stage/manifests.ts";
import { promptly } from "../stage/remediator.ts";

const ROLLED_BACK = { rule: "upgrade-rolled-back" };
const ABORTED = { rule: "blue-green-aborted" };
const NO_CHILD = { rule: "blue-green-down", variant: "first deployment aborted" };
const FAULTS = [ROLLED_BACK, ABORTED, NO_CHILD];

const image = "registry.example.com/app:2.0";
const ABORT_SOON = { "kubernetes.operator.bluegreen.abort.grace-period": "30 s" };

async function rollBack(stage, referee) {
  const config = { "kubernetes.operator.deployment.rollback.enabled": "true" };
  const app = await createApplication(stage, "reverted", { config });
  await app.givenCheckpointed();
  await given(`${app} is stable`, async () => (await app.status()).lifecycleState === "STABLE");
  const flinkConfiguration = { "kubernetes.operator.deployment.readiness.timeout": "30 s" };
  await app.patch({ spec: { image, flinkConfiguration } });
  await referee.diagnosis(ROLLED_BACK, app, /registry\.example\.com/);
}

async function abortTransition(stage, referee) {
  const { parent, blue } = await createBlueGreen(stage, "switching");
  await blue.givenCheckpointed();
  await given(`${blue} is active`, async () => (await parent.status()).blueGreenState === "ACTIVE_BLUE");
  await parent.patch({ spec: { configuration: ABORT_SOON, template: { spec: { image } } } });
  await referee.diagnosis(ABORTED, parent, /switching-blue still runs/);
}

async function abortFirstDeployment(stage, referee) {
  const { parent } = await createBlueGreen(stage, "childless", { configuration: ABORT_SOON, spec: { image } });
  await referee.diagnosis(NO_CHILD, parent, /No child/);
}

export const upgrades = {
  name: "upgrades",
  about: "An image that cannot be pulled makes the operator roll an upgrade back, and abort two blue/green deployments",
  release: V1_15,
  // 1.10 has no FlinkBlueGreenDeployment.
  notOn: [V1_10],
  faults: FAULTS,
  needsRemediator: true,
  config: { rules: promptly(...FAULTS) },

  run: (stage, referee) =>
    together(...[rollBack, abortTransition, abortFirstDeployment].map((cause) => cause(stage, referee))),
};
