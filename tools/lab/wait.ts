import { setTimeout as sleep } from "node:timers/promises";

export { sleep };

/** Returns the first truthy value of `check`, or undefined once `seconds` have passed. */
export async function until(check, seconds, everyMs = 100) {
  const deadline = Date.now() + seconds * 1000;
  do {
    const value = await check();
    if (value) return value;
    await sleep(everyMs);
  } while (Date.now() < deadline);
  return undefined;
}
