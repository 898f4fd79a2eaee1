/** A job is back when it runs and takes checkpoints, having started from one of those that were `left` in storage. */
export const resumesFrom = (job, left) => ({
  resource: job,
  isHealthy: async () => (await job.isRunning()) && (await job.hasCheckpoints()),
  harm() {
    if (job.freshStarts() > 1) return "state lost";
    const restored = job.restoredCheckpoint();
    if (restored < left.at(-1).id) return `restored checkpoint ${restored}, but ${left[0].id} was in storage`;
  },
});

/** The course of every drill in which `sabotage` stops a job, and only an approved plan brings it back with its state. */
export async function restoreOnApproval({ remediator }, referee, fault, job, sabotage) {
  await job.givenCheckpointed();
  await remediator?.checkNothingToApprove(job);

  const since = Date.now();
  await sabotage();
  const left = await job.storedCheckpoints();
  await remediator?.approve(job);
  await referee.recovery(fault, { since, ...resumesFrom(job, left) });
}
