import { expect, test } from "vitest";
import { readAuditLog } from "../../src/status/audit-lines.ts";
import { reportOn } from "../../src/status/period-report.ts";
import { replayAudit } from "../../src/status/replay-audit.ts";
import { asLog, at, dryRun, incidentLines, START } from "./audit-lines.ts";

const DAY = 24 * 3600_000;
const report = (incidents, from = START - DAY) =>
  reportOn(replayAudit(readAuditLog(asLog(incidents.flat()).split("\n")).events), { from, to: START + DAY });
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const needed = (count, shared) => times(count, (index) => dryRun(`needed-${index}`, 30, "person", shared));
const applied = (name, then, fields) =>
  incidentLines(name, [
    [100, "opened"],
    [100, "acted", fields],
    [102, then],
    [103, "resolved", { endedBy: "fix" }],
  ]);

test("figures are per rule and namespace, from when the trouble began", () => {
  const { rows, total, days } = report([
    dryRun("a", 30, "person", { since: at(-10) }),
    dryRun("b", 5, "itself", { verdict: "approve" }),
    applied("c", "verified"),
    incidentLines("d", [[0, "opened"]], { namespace: "team-b", rule: "missing-loop", verdict: "alert" }),
  ]);
  expect(rows).toMatchObject([
    {
      rule: "missing-loop",
      namespace: "team-b",
      incidents: 1,
      wouldFix: 0,
      downSeconds: 86_400,
      outcomes: { open: 1 },
    },
    {
      ...{ rule: "orphan-deployment", namespace: "team-a", incidents: 3, wouldFix: 1, wouldAsk: 1, applied: 1 },
      ...{ downSeconds: 48 * 60, longestDownSeconds: 40 * 60, downAfterPlanSeconds: 33 * 60 },
      ...{ outcomes: { fix: 1, person: 1, itself: 1 }, instead: { fix: 0, person: 1, itself: 1 } },
    },
  ]);
  expect(total).toMatchObject({ incidents: 4, downSeconds: 86_400 + 48 * 60 });
  expect(days[1]).toEqual({ day: "2026-12-20", fix: 1, person: 1, itself: 1, other: 0, open: 1 });
});

test("only the time within the period counts", () => {
  const { total } = report([dryRun("a", 30, "person"), dryRun("b", 10, "person")], Date.parse(at(20)));
  expect(total).toMatchObject({ incidents: 1, downSeconds: 600 });
});

test("ignored resources are left out, and a risk is no outage", () => {
  const risks = [{ preventive: true }, { severity: "info" }, { kind: "FlinkStateSnapshot" }];
  const result = report([
    ...needed(3, { ignored: true }),
    ...risks.map((risk, index) => dryRun(`risk-${index}`, 5, "itself", risk)),
  ]);
  expect(result).toMatchObject({ ignored: 3, total: { incidents: 3, downSeconds: 0 }, config: undefined });
});

const refusal = { detail: "Would do this: x. It would be refused: denied" };
test.for([
  ["three needed fixes", needed(3), "ready"],
  ["trouble that outlasted the plan", times(3, (index) => dryRun(`a${index}`, 11, "recovered")), "ready"],
  [
    "three approved and verified fixes",
    times(3, (index) => applied(`a${index}`, "verified", { by: "on-call" })),
    "ready",
  ],
  ["one needless fix in ten", [...needed(9), dryRun("x", 2, "itself")], "ready"],
  ["one needless fix in nine", [...needed(8), dryRun("x", 2, "itself")], "not-ready"],
  ["two needed fixes", needed(2), "not-ready"],
  ["endings that nobody saw", times(3, (index) => dryRun(`a${index}`, 99, "unknown")), "not-ready"],
  ["a failed fix", [...needed(9), applied("x", "verification-failed", { by: "on-call" })], "not-ready"],
  ["an undone fix", [...needed(9), applied("x", "undone", { by: "on-call" })], "not-ready"],
  ["a refused dry run", [...needed(9), incidentLines("x", [[0, "would-fix", refusal]])], "not-ready"],
  ["fixes that it has since made unasked", [...needed(3), applied("x", "verified")], "enforced"],
  ["plans that always need approval", needed(3, { verdict: "approve" }), undefined],
  ["an id that this release does not know", needed(3, { rule: "gone" }), undefined],
])("a rule with %s", ([, incidents, status]) => {
  const { readiness, config } = report(incidents);
  expect(readiness[0]?.status).toBe(status);
  expect(config !== undefined).toBe(status === "ready");
});

test("the config keeps a namespace that is enforced, and leaves out one where the fix has not been needed", () => {
  const enforced = applied("x", "verified").map((line) => ({ ...line, namespace: "staging" }));
  const { config } = report([...needed(9), enforced, dryRun("y", 2, "itself", { namespace: "calm" })]);
  expect(config).toContain('namespaces: ["staging", "team-a"]');
});
