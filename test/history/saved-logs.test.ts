import { expect, test } from "vitest";
import { readAuditLog } from "../../src/status/audit-lines.ts";
import { replayAudit } from "../../src/status/replay-audit.ts";
import { remediator } from "../../tools/lab/remediator.ts";
import { asLog, at, dryRun, incidentLines, NOW, useFiles } from "./audit-lines.ts";

const save = useFiles();
const replay = (text) => replayAudit(readAuditLog(text.split("\n")).events);
const json = async (args, options) => JSON.parse((await remediator([...args, "-o", "json"], options)).stdout);

const FIXED = incidentLines(
  "orders",
  [
    [5, "opened", { since: at(2), cause: "no-owner", evidence: ["seen {twice}"] }],
    [6, "approval-needed", { steps: [{ description: "Add the owner" }] }],
    [9, "approved", { by: "on-call" }],
    [9, "acted", { by: "on-call" }],
    [11, "verified"],
    [12, "resolved", { endedBy: "fix" }],
    [30, "undone", { incident: undefined, by: "on-call" }],
  ],
  { mode: "approve" },
);
const LINES = [...dryRun("clicks", 40, "person"), ...FIXED];
const LOG = asLog(LINES);
const eachLine = (change) => LOG.replace(/^.+$/gm, change);

test("history shows when the trouble began, who approved, how it ended, and a later undo", async () => {
  const { stdout, code } = await remediator(["history", "flinkdep/orders", "-f", save(LOG)]);
  expect(code).toBe(0);
  expect(stdout).toBe(`FlinkDeployment team-a/orders: orphan-deployment, ended by our fix after 10m
  It has no owner.
  Cause: no-owner
  - seen {twice}
  2026-12-20T10:02:00Z  +0s   began            The trouble began.
  2026-12-20T10:05:00Z  +3m   opened           It opened.
  2026-12-20T10:06:00Z  +4m   approval-needed  It approval-needed.
  2026-12-20T10:09:00Z  +7m   approved         It approved. (by on-call)
  2026-12-20T10:09:00Z  +7m   acted            It acted. (by on-call)
  2026-12-20T10:11:00Z  +9m   verified         It verified.
  2026-12-20T10:12:00Z  +10m  resolved         It resolved.
  2026-12-20T10:30:00Z  +28m  undone           It undone. (by on-call)

1 incident, 0 still open.
`);
});

test.for(
  Object.entries({
    "--timestamps": eachLine((line) => `2026-12-20T10:00:00.123456789Z ${line}`),
    "--prefix": eachLine((line) => `[pod/flink-remediator-7d9/remediator] ${line}`),
    "a container runtime's file": eachLine((line) => `2026-12-20T10:00:00.1Z stdout F ${line}`),
    "stern's colours": eachLine((line) => `\u001b[32mpod\u001b[0m ${line}\u001b[0m`),
    "logcli's labels": eachLine((line) => `2026-12-20T10:00:00Z {app="remediator"} ${line}`),
    "other lines between": eachLine((line) => `(node:1) Warning: {x}\n{"message":"leading"}\n\n[1]\n${line}`),
    "a log store's times and key": LOG.replace(/T([\d:.]+)Z/g, " $1+0000").replaceAll('"message"', '"msg"'),
    repeats: LOG + LOG,
    "one replica after another": asLog([...LINES.slice(7), ...LINES.slice(0, 7)]),
    "sorted keys": asLog(LINES.map((line) => Object.fromEntries(Object.entries(line).sort()))),
  }),
)("a log with %s gives the same incidents", ([, text]) => {
  expect(replay(LOG)).toHaveLength(2);
  expect(replay(text)).toEqual(replay(LOG));
});

test("overlapping files, one of them from PowerShell, and standard input make one history", async () => {
  const utf16 = Buffer.from(`\ufeff${asLog(LINES.slice(0, 6)).replaceAll("\n", "\r\n")}`, "utf16le");
  const { incidents, notes } = await json(["history", "-f", save(utf16), "-f", "-"], { input: asLog(LINES.slice(4)) });
  expect(notes).toEqual([]);
  expect(incidents).toMatchObject([
    { namespace: "team-a", name: "clicks", rule: "orphan-deployment", phase: "Resolved", endedBy: "person" },
    { name: "orders", plan: ["Add the owner"], timeline: FIXED.map(({ transition }) => ({ type: transition })) },
  ]);
});

test.for([
  [[[1, "would-fix"]], { phase: "DryRun" }],
  [[[1, "changed", { verdict: "alert", rule: "missing-loop" }]], { phase: "NeedsPerson", rule: "missing-loop" }],
  [[[1, "blocked", { gate: "ignore", detail: "Not fixing it: the resource is annotated x." }]], { ignored: true }],
  [[[1, "resolved", { detail: "[dry run] The resource is healthy again." }]], { endedBy: "recovered" }],
  [[[1, "resolved", { detail: "The resource is gone." }]], { endedBy: "deleted" }],
  [
    [[1, "resolved", { detail: "No rule has matched for 10m, though the resource is not healthy." }]],
    { endedBy: "unknown" },
  ],
  [
    [
      [1, "acted"],
      [2, "verified"],
      [3, "resolved"],
    ],
    { endedBy: "fix" },
  ],
  [
    [
      [1, "acted"],
      [2, "verification-failed"],
      [3, "resolved", { detail: "The resource is healthy again.", repairSeconds: 9 }],
    ],
    { endedBy: "recovered" },
  ],
])("what release 0.1.0 did not log is inferred: %# %j", ([entries, expected]) => {
  expect(replay(asLog(incidentLines("a", [[0, "opened"], ...entries])))).toMatchObject([expected]);
});

test("an incident whose beginning or end the log lacks is kept, and no ending is made up", () => {
  const first = incidentLines("a", [[3, "would-fix"]]);
  const second = incidentLines("a", [[60, "opened"]], { incident: "second" });
  expect(replay(asLog([...first, ...second]))).toMatchObject([
    { openedAt: at(3), endedAt: at(60), endedBy: "unknown" },
    { openedAt: at(60), phase: "Detected" },
  ]);
});

test("--now shows an incident as it stood then, and -n and --since narrow the list", async () => {
  const file = save(LOG + asLog(dryRun("other", 50, "itself", { namespace: "team-b" })));
  const [then, lately, elsewhere] = await Promise.all([
    json(["history", "flinkdeployment/orders", "-f", file, "--now", at(7)]),
    json(["history", "-f", file, "-n", "team-a", "--now", at(60), "--since", "30m"]),
    json(["history", "-f", file, "--now", NOW, "--since", "1h"]),
  ]);
  expect(then.incidents).toMatchObject([{ phase: "AwaitingApproval", timeline: { length: 2 } }]);
  expect(then.incidents[0]).not.toHaveProperty("endedBy");
  expect(lately.incidents.map(({ name }) => name)).toEqual(["clicks"]);
  expect(elsewhere).toEqual({ incidents: [], notes: [expect.stringContaining("3 incidents outside this period")] });
});

test("a line that was cut short is named, and an open incident counts only until the log ends", async () => {
  const text = asLog(dryRun("clicks", 40, "person")).slice(0, -30);
  const { total, notes } = await json(["report", "-f", save(text), "--now", NOW]);
  expect(total).toMatchObject({ outcomes: { open: 1 }, downSeconds: 60 });
  expect(notes).toEqual([expect.stringContaining("1 audit line (line 3)"), expect.stringContaining("the logs end at")]);
});

test.concurrent.for([
  ["a pretty-printed log", ["-f", save(JSON.stringify(LINES, null, 2))], "JSON object on each line"],
  ["another kind of file", ["-f", save("kind: List\n")], "holds no line of flink-remediator's log"],
  ["a missing file", ["-f", "no-such.log"], "no-such.log"],
  ["--since with no unit", ["--since", "7"], "--since must be a duration"],
])("%s is an error that names the cause", async ([, args, message], { expect }) => {
  expect(await remediator(["report", ...args])).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});

test("text from the cluster stays text in a terminal and in Markdown", async () => {
  const odd = { namespace: "a|<b>[x](y)", rule: "`r`\n# @all", reason: "\u001b[2Jgone\nforged" };
  const file = save(asLog(dryRun("a", 40, "person", odd)));
  const [history, report] = await Promise.all([
    remediator(["history", "-f", file]),
    remediator(["report", "-f", file, "--now", NOW, "-o", "markdown"]),
  ]);
  expect(history.stdout).toContain("  \\u001b[2Jgone\\u000aforged\n");
  expect(report.stdout).toContain("\n| \\`r\\`\\u000a\\# @\u200ball | a\\|\\<b\\>\\[x\\](y) | 1 | 1 |");
});

test("the config that report prints is one that validate accepts", async () => {
  const lines = ["no", "123", "team-a"].flatMap((namespace) => dryRun(`job-${namespace}`, 31, "person", { namespace }));
  const { stdout } = await remediator(["report", "-f", save(asLog(lines)), "--now", NOW]);
  expect(stdout.replaceAll("\n", " ")).toContain(
    "would have fixed 3 and asked for approval of 0. Instead: 3 ended by a person. They were down for 1h30m",
  );
  const config = stdout.slice(stdout.indexOf("\nrules:\n"));
  expect(config).toContain(
    'orphan-deployment:\n    mode: enforce\n    enforceOn:\n      namespaces: ["123", "no", "team-a"]',
  );
  expect(await remediator(["validate", save(config, "config.yaml")])).toMatchObject({ code: 0 });
});
