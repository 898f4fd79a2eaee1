import { check, SetupFailure, secondsSince, UnmetExpectation } from "./expectations.ts";
import { describe, Referee } from "./referee.ts";
import { Stage } from "./stage/stage.ts";

function explain(error) {
  if (error instanceof AggregateError) return error.errors.map(explain).join("; ");
  return error instanceof SetupFailure || error instanceof UnmetExpectation ? error.message : `error: ${error.stack}`;
}

/** Runs one drill once, on one release, with or without the remediator. A failure is a result, not an exception. */
export async function runDrill({ drill, flink, release, withRemediator, withWebhook }) {
  const startedAt = Date.now();
  const stage = new Stage();
  let referee;
  let failure;
  try {
    await stage.start({ drill, flink, release, withRemediator, withWebhook });
    referee = new Referee(release.version, stage.remediator);
    await drill.run(stage, referee);
    stage.remediator?.checkAlive();
    check(`Flink's REST API is only read, but saw ${stage.rest.refusedWrites}`, stage.rest.refusedWrites.length === 0);
    for (const seen of referee.observations)
      check(`another outcome for ${seen.rule} than: ${describe(seen)}`, seen.expected);
  } catch (error) {
    failure = explain(error);
  }
  await stage.stop({ keepFiles: Boolean(failure) });
  return {
    drill: drill.name,
    operator: release.version,
    flink: flink.version,
    withRemediator,
    withWebhook,
    passed: !failure,
    observations: referee?.observations ?? [],
    startedAt: new Date(startedAt).toISOString(),
    seconds: secondsSince(startedAt),
    ...(failure && { failure, logs: stage.home }),
  };
}
