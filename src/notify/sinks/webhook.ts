import { createHmac } from "node:crypto";
import { SECOND } from "../../base/duration.ts";
import { keyOf } from "../../flink/names.ts";
import { isoTime, payloadOf } from "../payload.ts";
import type { Sink } from "./sink.ts";

/** A CloudEvent in structured mode, signed as Standard Webhooks does. */
export const webhook: Sink = {
  feed: "transitions",
  pace: { concurrency: 8 },
  takes: () => true,
  request({ subject }, origin, { signingKey }) {
    const { id, type, at, resource, severity, dryRun } = subject;
    const body = JSON.stringify({
      specversion: "1.0",
      id,
      source: `/flink-remediator/${encodeURIComponent(origin.clusterName)}`,
      type: `flink-remediator.${type}`,
      subject: resource && keyOf(resource),
      time: isoTime(at),
      datacontenttype: "application/json",
      severity,
      dryrun: dryRun,
      data: payloadOf(subject, origin),
    });
    const timestamp = String(Math.floor(Date.now() / SECOND));
    const headers: Record<string, string> = {
      "content-type": "application/cloudevents+json",
      "webhook-id": id,
      "webhook-timestamp": timestamp,
    };
    if (signingKey) {
      const signature = createHmac("sha256", signingKey).update(`${id}.${timestamp}.${body}`).digest("base64");
      headers["webhook-signature"] = `v1,${signature}`;
    }
    return { headers, body };
  },
};
