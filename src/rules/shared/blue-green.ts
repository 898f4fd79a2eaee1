import type { FlinkResource } from "../../flink/resource.ts";
import { rootCause } from "../../flink/root-cause.ts";
import { isDeleting, isSuspended, isWanted } from "../../flink/state.ts";
import { isUnknown, type OrUnknown } from "../../flink/unknown.ts";
import { unknown } from "./diagnoses.ts";

/** The operator marks a parent FAILING when it aborts a transition or cannot start one, and then waits for an edit. */
export const hasGivenUp = (parent: FlinkResource): boolean => parent.jobState === "FAILING";

export const isRunning = (child: FlinkResource): boolean => isWanted(child) && child.jobState === "RUNNING";

export function blueGreenEvidence(parent: FlinkResource, children: OrUnknown<FlinkResource[]>): string[] {
  const error = parent.error ? `: ${rootCause(parent.error)}` : "";
  const state = `The parent is ${parent.jobState ?? "without a job state"} in ${parent.blueGreen?.state}${error}`;
  if (isUnknown(children)) return [state, unknown(children)];
  return [state, ...(children.length > 0 ? children.map(describeChild) : ["It has no FlinkDeployment"])];
}

function describeChild(child: FlinkResource): string {
  const state = isDeleting(child)
    ? "being deleted"
    : isSuspended(child)
      ? "suspended"
      : (child.jobState ?? "not started");
  const error = child.error ? `: ${rootCause(child.error)}` : "";
  return `FlinkDeployment ${child.name}${child.image ? `, with image ${child.image},` : ""} is ${state}${error}`;
}
