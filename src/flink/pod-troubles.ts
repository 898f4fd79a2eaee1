import type { Fields } from "../base/fields.ts";
import { firstLine } from "../base/text.ts";
import type { LogRequest } from "./insight.ts";
import { excerpt } from "./redact.ts";

/** Something in a pod's status that is wrong. */
export interface PodTrouble {
  text: string;
  /** Set when the trouble is past: the container ended then, and has been started again. */
  endedAt?: number | undefined;
  /** The log that would say why. */
  log?: LogRequest | undefined;
}

const ORDINARY_WAITS = ["ContainerCreating", "PodInitializing"];

const describe = (reason: string, detail: Fields): string =>
  [reason, firstLine(detail.text("message") ?? "")].filter(Boolean).join(": ");

/** Undefined for a container that has not ended, or ended well. */
function describeExit(terminated: Fields): string | undefined {
  const [reason = "Error", code] = [terminated.text("reason"), terminated.number("exitCode")];
  if (terminated.isEmpty || (code === 0 && reason !== "OOMKilled")) return undefined;
  return describe(`${reason}, exit code ${code}`, terminated);
}

function containerTrouble(status: Fields): PodTrouble[] {
  const container = excerpt(status.text("name") ?? "", 64);
  const [state, last] = [status.at("state"), status.at("lastState").at("terminated")];
  const [waiting, exit, lastExit] = [state.at("waiting"), describeExit(state.at("terminated")), describeExit(last)];
  const trouble = (what: string, previous?: boolean, endedAt?: number): PodTrouble[] => [
    {
      text: excerpt(`container ${container} ${what}`),
      log: previous === undefined ? undefined : { container, previous },
      endedAt,
    },
  ];
  const reason = waiting.text("reason");
  if (reason === "CrashLoopBackOff") return trouble(`ended with ${lastExit ?? "no error"}, and is in ${reason}`, true);
  if (reason && !ORDINARY_WAITS.includes(reason)) {
    const [text, image = ""] = [describe(reason, waiting), status.text("image")];
    return trouble(`waits with ${text}${reason.includes("Image") && !text.includes(image) ? ` (${image})` : ""}`);
  }
  if (exit) return trouble(`ended with ${exit}`, false);
  return lastExit ? trouble(`last ended with ${lastExit}`, true, last.time("finishedAt") ?? 0) : [];
}

/** From any pod's `status`. */
export function readPodTroubles(status: Fields): PodTrouble[] {
  const reason = status.text("reason");
  const unscheduled = status
    .list("conditions")
    .find(({ raw }) => raw.type === "PodScheduled" && raw.status === "False");
  const ofPod = [
    reason && describe(reason, status),
    unscheduled && describe(unscheduled.text("reason") ?? "Unschedulable", unscheduled),
  ];
  return [
    ...ofPod.flatMap((text) => (text ? { text: excerpt(text) } : [])),
    ...[...status.list("initContainerStatuses"), ...status.list("containerStatuses")].flatMap(containerTrouble),
  ];
}
