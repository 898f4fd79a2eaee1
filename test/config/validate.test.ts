import { expect, test } from "vitest";
import { remediator } from "../../tools/lab/remediator.ts";
import { SIGNING_SECRET, shown, startReceiver, TOKEN } from "../alerts/receiver.ts";
import { fileWith, folderWith } from "../input/scratch.ts";

const validate = (config, args = [], env = {}) =>
  remediator(["validate", fileWith(JSON.stringify(config)), ...args], { env });

test("validate says what may write and when a freeze holds, and passes without the secrets", async () => {
  const { code, stdout, stderr } = await validate({
    rules: { "orphan-deployment": { mode: "enforce", enforceOn: { namespaces: ["shop"] } } },
    freezes: [{ from: "2020-11-27", until: "2020-11-30", reason: "sale" }],
    alerts: [
      { type: "slack", urlEnv: "NO_SUCH_VARIABLE" },
      { type: "webhook", url: "http://127.0.0.1/" },
    ],
  });
  expect(code).toBe(0);
  expect(stdout.split("\n")).toEqual([
    expect.stringMatching(/ is valid\. These rules may write:$/),
    "  orphan-deployment (enforce, within enforceOn)",
    "Freeze from 2020-11-27T00:00:00Z until 2020-12-01T00:00:00Z (over): sale",
    "",
  ]);
  expect(stderr).toMatch(/slack-1: the variable NO_SUCH_VARIABLE is not set.*\n.*webhook-2: its events are not signed/);
});

test("a wrong key gets one line, and exit code 2", async () => {
  expect(await validate({ mod: "enforce" })).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringMatching(/^error: .*:1: mod is not a known key\. Did you mean mode\?\n$/),
  });
});

test("--send-test reaches each destination, whatever its filters", async (t) => {
  const [slack, webhook] = [await startReceiver(t), await startReceiver(t)];
  const alerts = [
    { type: "slack", urlEnv: "SLACK_URL", minSeverity: "critical" },
    { type: "webhook", url: webhook.url, secretEnv: "SECRET", namespaces: ["shop"] },
  ];
  const env = { SLACK_URL: slack.url, SECRET: SIGNING_SECRET };
  expect(await validate({ alerts, clusterName: "prod-eu" }, ["--send-test"], env)).toMatchObject({ code: 0 });
  expect(slack.messages().map(shown)).toEqual([expect.stringMatching(/^Test message .*prod-eu/)]);
  expect(webhook.messages()).toMatchObject([{ type: "flink-remediator.test" }]);
});

test("--send-test reports on every destination when some fail, and shows no URL", async (t) => {
  const [missing, good] = [await startReceiver(t, [404, {}, `no_service ${TOKEN}`]), await startReceiver(t)];
  const alerts = [{ urlEnv: "NO_SUCH_VARIABLE" }, { url: missing.url }, { url: good.url }];
  const { code, stdout, stderr } = await validate({ alerts: alerts.map((each) => ({ type: "slack", ...each })) }, [
    "--send-test",
  ]);
  expect(code).toBe(1);
  expect(stdout).toContain("slack-1: the variable NO_SUCH_VARIABLE is not set");
  expect(stdout).toContain("slack-2: not delivered, because it answered 404 (no_service [redacted])");
  expect(stdout).toContain("slack-3: sent a test message");
  expect(stdout + stderr).not.toContain(TOKEN);
});

test("--test-storage reports on each entry, and fails unless all can be read", async () => {
  const good = { url: "file:///flink-data", mountedAt: folderWith({ "job/chk-1/_metadata": "x" }) };
  const missing = { url: "file:///other-data", mountedAt: `${good.mountedAt}/not-mounted` };
  const [all, some, none] = await Promise.all(
    [[good], [good, missing], []].map((storage) => validate({ storage }, ["--test-storage"])),
  );
  expect([all.code, some.code, none.code]).toEqual([0, 1, 1]);
  expect(some.stdout).toMatch(/flink-data\S* can be read\.\n.*other-data\S* cannot be read: \S/);
  expect(none.stderr).toContain("no storage to test");
});
