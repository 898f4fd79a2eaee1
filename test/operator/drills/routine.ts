import { sleep } from "../../../tools/lab/wait.ts";
import { check, eventually } from "../expectations.ts";
import { V1_14 } from "../releases.ts";
import { createApplication } from "../stage/manifests.ts";

const NO_FAULT = { rule: "no rule", variant: "deploy, restart, suspend, resume, delete", on: [] };

export const routine = {
  name: "routine",
  about: "Everyday changes look like faults for a moment, and must be left alone",
  release: V1_14,
  faults: [NO_FAULT],
  needsRemediator: true,

  async run(stage, referee) {
    const app = await createApplication(stage, "counter", { mode: "standalone" });
    const hasNoPods = async () => (await app.pods()).length === 0;
    const isWorking = async () => (await app.isRunning()) && (await app.hasCheckpoints());
    await app.givenCheckpointed();

    const { uid } = await app.jobManager.metadata();
    await app.patch({ spec: { restartNonce: 1 } });
    await eventually(
      "the job restarts",
      async () => (await app.jobManager.metadata()).uid !== uid && (await isWorking()),
    );

    await app.suspend();
    // Longer than standalone-taskmanager-conflict waits before it acts on a missing JobManager.
    await sleep(8000);
    await app.patch({ spec: { job: { state: "running" } } });
    await eventually("the job resumes", isWorking);

    await app.delete();
    await eventually("the cluster and its pods go", async () => (await app.isGone()) && (await hasNoPods()));
    check("the job keeps its state throughout", app.freshStarts() === 1);
    referee.untouched(NO_FAULT, app);
  },
};
