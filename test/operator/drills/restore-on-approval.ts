import { sleep } from "../../../tools/lab/wait.ts";

export const WATCH_CHECKPOINTS = { checkpoints: { every: "1s" } };

/** The course of every drill in which `sabotage` stops a job, and only an approved plan brings it back with its state. */
export async function restoreOnApproval({ remediator }, referee, fault, job, sabotage) {
  await job.givenCheckpointed();
  if (remediator) {
    await remediator.checkNothingToApprove(job);
    // It can only offer a checkpoint that it has seen.
    await sleep(4000);
  }

  const since = Date.now();
  await sabotage();
  await remediator?.approve(job);
  await referee.recovery(fault, {
    since,
    isHealthy: async () => (await job.isRunning()) && (await job.hasCheckpoints()),
    harm: () => job.freshStarts() > 1 && "state lost",
  });
}
