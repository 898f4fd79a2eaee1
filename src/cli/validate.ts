import { formatDuration, formatTime, SECOND } from "../base/duration.ts";
import { messageOf } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { sleep } from "../base/sleep.ts";
import { type Destination, nameOf } from "../config/destination.ts";
import type { Freeze } from "../config/freeze.ts";
import { loadConfig } from "../config/load.ts";
import { widestModeOf, writingRules } from "../config/policy.ts";
import type { Config } from "../config/schema.ts";
import { Channel } from "../notify/channel.ts";
import { readCredentials } from "../notify/credentials.ts";
import { noticeOf } from "../notify/sinks/sink.ts";
import { DECLINED, OK } from "./exit-codes.ts";
import { print, printAside } from "./terminal.ts";

/** Checks the file alone, without the variables, and says how it was understood. */
export async function validate(
  file: string,
  { sendTest, testStorage }: { sendTest?: boolean; testStorage?: boolean },
): Promise<number> {
  const config = await loadConfig({ config: file }, {});
  const writers = describeWriters(config);
  const outlook = writers.length > 0 ? "These rules may write:" : "No rule may write: it is a dry run.";
  print(`${file} is valid. ${outlook}`, ...writers, ...config.freezes.map(describeFreeze));

  if (!sendTest) for (const [index, each] of config.alerts.entries()) noteDoubts(each, nameOf(each, index));
  const results = [
    ...(sendTest ? [await testDestinations(config)] : []),
    ...(testStorage ? [await testEntries(config)] : []),
  ];
  return results.every(Boolean) ? OK : DECLINED;
}

async function testDestinations(config: Config): Promise<boolean> {
  if (config.alerts.length === 0) printAside("There is no alert destination to test. Add one under alerts.");
  const results = await Promise.all(config.alerts.map((each, index) => sendTestTo(each, nameOf(each, index), config)));
  return results.length > 0 && results.every(Boolean);
}

async function testEntries({ storage }: Config): Promise<boolean> {
  if (storage.length === 0) printAside("There is no storage to test. Add an entry under storage.");
  const { testStorageEntries } = await import("../observe/storage/test-entries.ts");
  const results = await testStorageEntries(storage);
  for (const { url, problem } of results)
    print(problem ? `${url}: cannot be read: ${problem}` : `${url}: can be read.`);
  return results.length > 0 && results.every(({ problem }) => !problem);
}

function describeWriters(config: Config): string[] {
  return writingRules(config).map((rule) => {
    const mode = widestModeOf(config, rule);
    const isLimited = config.rules[rule.id]?.enforceOn ?? config.enforceOn;
    return `  ${rule.id} (${mode}${isLimited ? ", within enforceOn" : ""})`;
  });
}

function describeFreeze(freeze: Freeze): string {
  if (freeze.cron !== undefined) {
    return `Freeze at "${freeze.cron}" (${freeze.timezone}) for ${formatDuration(freeze.lengthMs)}: ${freeze.reason}`;
  }
  const isOver = freeze.end <= Date.now() ? " (over)" : "";
  return `Freeze from ${formatTime(freeze.start)} until ${formatTime(freeze.end)}${isOver}: ${freeze.reason}`;
}

/** Not errors: a config is usually checked where its secrets are not. */
function noteDoubts(destination: Destination, name: string): void {
  try {
    const { signingKey } = readCredentials(destination, name);
    if (destination.type === "webhook" && !signingKey) {
      printAside(`note: alert destination ${name}: its events are not signed. Set secretEnv or secretFile.`);
    }
  } catch (error) {
    printAside(`note: ${messageOf(error)}`);
  }
}

async function sendTestTo(destination: Destination, name: string, config: Config): Promise<boolean> {
  const { clusterName = "this cluster", runbookUrl, stateNamespace, mode } = config;
  let channel: Channel;
  try {
    channel = new Channel(name, destination, { clusterName, runbookUrl, stateNamespace });
  } catch (error) {
    print(messageOf(error));
    return false;
  }
  const detail = "This is a test. Alerts arrive here.";
  const dryRun = mode === "dry-run";
  const notice = noticeOf({ id: newId(), type: "test", at: Date.now(), severity: "info", mode, dryRun, detail });
  let failure = await channel.send(notice);
  if (failure?.kind === "unavailable" || failure?.kind === "error") {
    await sleep(SECOND);
    failure = await channel.send(notice);
  }
  await channel.close();
  print(
    failure
      ? `${name}: not delivered, because ${failure.cause}. Check its URL and the receiver.`
      : `${name}: sent a test message.`,
  );
  return !failure;
}
