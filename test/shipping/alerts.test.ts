import { expect, test } from "vitest";
import { ALERTS, testRules } from "./promtool.ts";

/** As a scrape labels a pod's series. */
const on = (pod) => `pod="${pod}", instance="${pod}:8080", node="node-${pod}"`;
const ORDERS = { namespace: "shop", name: "orders", kind: "FlinkDeployment" };

function incident(pod, phase, labels = {}) {
  const all = { ...ORDERS, rule: "r", severity: "critical", phase, ...labels };
  return `incident_open{${on(pod)}, ${Object.entries(all).map(([key, value]) => `${key}="${value}"`)}}`;
}

const minutes = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index);

// An approved fix fails under another rule, and later the leader changes, with two minutes of no series.
const FAILED_FIX_AND_FAILOVER = {
  [incident("a", "AwaitingApproval")]: "1x9 stale",
  [incident("a", "Verifying")]: "_x10 1x9 stale",
  [incident("a", "GaveUp", { rule: "other" })]: "_x20 1x14 stale",
  [incident("b", "GaveUp", { rule: "other" })]: "_x37 1x13 stale",
};

// Each case has its input, the minutes at which the alert is quiet, and the minutes and labels at which it fires.
const CASES = {
  FlinkRemediatorAbsent: [{ series: { [`info{${on("a")}}`]: "1x20 stale" }, quiet: [15, 25], fires: [32] }],
  FlinkRemediatorNoLeader: [
    {
      series: { [`leader{${on("a")}}`]: "1x10 0x30", [`leader{${on("b")}}`]: "0x11 1x10 0x20" },
      quiet: [9, 11, 20, 25],
      fires: [30],
    },
  ],
  FlinkRemediatorOutOfSync: [
    {
      series: { 'ready{pod="a"}': "1x30", 'ready{pod="b"}': "0x3 1x5 0x20" },
      quiet: [3, 15],
      fires: [21],
      labels: { pod: "b" },
    },
  ],
  FlinkRemediatorBlindSpot: [
    {
      series: { [`blind_spots{${on("a")}, watch="pods", namespace="shop"}`]: "1x20 stale" },
      quiet: [14, 22],
      fires: [16],
      labels: { namespace: "shop" },
    },
  ],
  FlinkRemediatorLedgerUnusable: [
    {
      series: { [`ledger_ok{${on("a")}}`]: "1x10 0x10 stale", [`ledger_ok{${on("b")}}`]: "_x24 0x5 1x5" },
      quiet: [9, 13, 31],
      fires: minutes(17, 29),
    },
  ],
  FlinkRemediatorBreakerLatched: [
    {
      series: { 'breaker_latched{pod="a", rule="r"}': "0 1 0x5", 'breaker_latched{pod="a", rule="other"}': "0x7" },
      quiet: [0, 5],
      fires: [1],
      labels: { rule: "r" },
    },
  ],
  FlinkRemediatorStorm: [{ series: { [`storm{${on("a")}}`]: "0 1 0x5" }, quiet: [0, 5], fires: [1] }],
  FlinkRemediatorLeftPaused: [
    {
      series: { [`paused{${on("a")}}`]: "1x120 stale", [`paused{${on("b")}}`]: "_x123 1x130" },
      quiet: [235],
      fires: [241],
      labels: { severity: "info" },
    },
  ],
  FlinkRemediatorAlertsLost: [
    {
      series: {
        [`deliveries_total{${on("a")}, destination="slack", result="failed"}`]: "0x10 1x30",
        [`deliveries_total{${on("a")}, destination="slack", result="retried"}`]: "0+1x40",
      },
      quiet: [9, 30],
      fires: [12],
      labels: { destination: "slack" },
    },
  ],
  FlinkRemediatorAlertsDelayed: [
    {
      series: { [`outbox_oldest_seconds{${on("a")}, destination="slack"}`]: "0+60x15 0x10" },
      quiet: [10, 20],
      fires: [11, 15],
      labels: { destination: "slack" },
    },
  ],
  FlinkRemediatorIncidentsUnlisted: [
    {
      series: { [`incidents_unlisted{${on("a")}}`]: "0x5 900x10" },
      quiet: [5, 9],
      fires: [12],
      labels: { severity: "critical" },
    },
  ],
  FlinkResourceNeedsPerson: [
    {
      series: { ...FAILED_FIX_AND_FAILOVER, [incident("a", "Verifying", { name: "being-fixed" })]: "1x60" },
      quiet: [4, 55],
      fires: minutes(6, 50),
      labels: { ...ORDERS, severity: "critical" },
    },
    {
      series: { [incident("a", "NeedsPerson", { namespace: "flink-remediator", exported_namespace: "shop" })]: "1x10" },
      quiet: [4],
      fires: [6],
      labels: { ...ORDERS, exported_namespace: "shop", severity: "critical" },
    },
  ],
  FlinkResourceStillStuck: [
    {
      series: {
        ...FAILED_FIX_AND_FAILOVER,
        [incident("a", "DryRun", { name: "preventive", severity: "info" })]: "1x60",
        [incident("a", "DryRun", { name: "twice-briefly" })]: "1x10 stale _x10 1x10 stale",
      },
      quiet: [28, 55],
      fires: minutes(31, 50),
      labels: { ...ORDERS, severity: "critical" },
    },
    {
      series: {
        [incident("a", "Blocked", { severity: "warning" })]: "1x24 stale",
        [incident("a", "Blocked")]: "_x25 1x20",
      },
      quiet: [28],
      fires: [31],
      labels: { ...ORDERS, severity: "critical" },
    },
  ],
};

test.for(ALERTS)("$alert fires when it should, and not before", async ({ alert, annotations }) => {
  const tests = CASES[alert].map(({ series, quiet, fires, labels = {} }) => {
    const filled = (text) => text.replace(/\{\{ \$labels\.(\w+) \}\}/g, (_, label) => labels[label]);
    const firing = {
      exp_labels: { severity: "warning", ...labels },
      exp_annotations: { summary: filled(annotations.summary), description: filled(annotations.description) },
    };
    const at = (alerts) => (minute) => ({
      alertname: alert,
      eval_time: `${minute}m`,
      exp_alerts: structuredClone(alerts),
    });
    return {
      input_series: Object.entries(series).map(([name, values]) => ({ series: `flink_remediator_${name}`, values })),
      alert_rule_test: [...quiet.map(at([])), ...fires.map(at([firing]))],
    };
  });
  expect(await testRules(tests)).toContain("SUCCESS");
});
