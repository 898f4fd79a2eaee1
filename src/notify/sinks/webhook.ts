import { createHmac } from "node:crypto";
import { SECOND } from "../../base/duration.ts";
import { keyOf } from "../../flink/names.ts";
import type { Transition } from "../../remediate/transition.ts";
import { type Origin, payloadOf } from "../payload.ts";
import type { Credentials } from "./credentials.ts";
import type { Message } from "./delivery.ts";

/** A CloudEvent in structured mode, signed as Standard Webhooks does. */
export function webhookMessage(transition: Transition, origin: Origin, credentials: () => Credentials): Message {
  const { id, type, at, resource, severity, dryRun } = transition;
  const body = JSON.stringify({
    specversion: "1.0",
    id,
    source: `/flink-remediator/${encodeURIComponent(origin.clusterName)}`,
    type: `flink-remediator.${type}`,
    subject: resource && keyOf(resource),
    time: new Date(at).toISOString(),
    datacontenttype: "application/json",
    severity,
    dryrun: dryRun,
    data: payloadOf(transition, origin),
  });
  return () => {
    const { url, signingKey } = credentials();
    const timestamp = String(Math.floor(Date.now() / SECOND));
    const headers: Record<string, string> = {
      "content-type": "application/cloudevents+json",
      "webhook-id": id,
      "webhook-timestamp": timestamp,
    };
    if (signingKey) {
      headers["webhook-signature"] =
        `v1,${createHmac("sha256", signingKey).update(`${id}.${timestamp}.${body}`).digest("base64")}`;
    }
    return { url, headers, body };
  };
}
