import { HOUR, MINUTE } from "../../base/duration.ts";
import { printable } from "../../base/text.ts";
import type { Transition } from "../../remediate/transition.ts";
import { abridge } from "../abridge.ts";
import { nextCommand } from "../commands.ts";
import { isoTime, type Origin, runbookFor } from "../payload.ts";
import { isEnd, OWN_ALERTS, summaryOf } from "./paging.ts";
import { jsonRequest, type Sink } from "./sink.ts";

const PATH = "/api/v2/alerts";
// Far longer than a restart, so that a daemon that is down does not make jobs look resolved. Ends are sent explicitly.
const VALID_FOR = HOUR;
const TEST_VALID_FOR = 5 * MINUTE;

function annotationsOf(transition: Transition, origin: Origin): Record<string, string | undefined> {
  const { incident, rule, phase, cause, causeText, reason, detail, advice = [] } = transition;
  const command = nextCommand(transition, origin);
  const lines = [causeText ?? reason ?? detail, ...advice].map((line) => printable(abridge(line, 1200)));
  return {
    summary: summaryOf(transition, 400),
    description: [...lines, `Run: ${command}`].join("\n"),
    runbook_url: runbookFor(origin, rule),
    ...{ incident, rule, phase, cause, command },
  };
}

/** The rule and the phase are annotations, so that the alert stays the same one while they change. */
function alertOf(transition: Transition, origin: Origin): object {
  const { type, at, resource, severity } = transition;
  const own = OWN_ALERTS[type];
  const now = Date.now();
  return {
    labels: {
      alertname: own?.name ?? "FlinkIncident",
      namespace: resource?.namespace,
      name: resource?.name,
      kind: resource?.kind,
      severity: own?.severity ?? severity,
      cluster: origin.clusterName,
    },
    annotations: annotationsOf(transition, origin),
    startsAt: isoTime(Math.min(at, now)),
    endsAt: isoTime(isEnd(transition) ? now : now + (type === "test" ? TEST_VALID_FOR : VALID_FOR)),
  };
}

export const alertmanager: Sink = {
  feed: "state",
  pace: {},
  takes: ({ type }) => type in OWN_ALERTS,
  request({ transitions }, origin, credentials) {
    const url = new URL(credentials.url);
    url.pathname = url.pathname.replace(/(\/api\/v2(\/alerts)?)?\/?$/, PATH);
    return { url, ...jsonRequest(transitions.map((transition) => alertOf(transition, origin))) };
  },
};
