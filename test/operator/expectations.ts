import { sleep, until } from "../../tools/lab/wait.ts";

const POLL_MS = 500;

/** Stretches each wait for something that should happen, for a slow or busy machine. */
export const timeout = (seconds) => seconds * Number(process.env.DRILL_TIMEOUT_FACTOR || 1);

/** The drill did not reach the state that it means to test, so the run says nothing about the fault. */
export class SetupFailure extends Error {}

export class UnmetExpectation extends Error {}

export async function given(what, condition, seconds = 180) {
  if (!(await until(condition, timeout(seconds), POLL_MS)))
    throw new SetupFailure(`set-up: waited ${timeout(seconds)} s until ${what}`);
}

export function check(what, holds) {
  if (!holds) throw new UnmetExpectation(`expected: ${what}`);
}

export async function eventually(what, condition, seconds = 120) {
  check(`${what} within ${timeout(seconds)} s`, await until(condition, timeout(seconds), POLL_MS));
}

export async function throughout(what, condition, seconds) {
  check(`${what} for ${seconds} s`, !(await until(async () => !(await condition()), seconds, POLL_MS)));
}

export const secondsSince = (time) => Math.round((Date.now() - time) / 1000);

export const nextPoll = () => sleep(POLL_MS);

/** Like Promise.all, but no branch is still running when the failures are thrown. */
export async function together(...branches) {
  const results = await Promise.allSettled(branches);
  const failures = results.filter(({ status }) => status === "rejected").map(({ reason }) => reason);
  if (failures.length > 0) throw new AggregateError(failures);
  return results.map(({ value }) => value);
}
