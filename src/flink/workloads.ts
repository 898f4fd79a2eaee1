import { Fields } from "../base/fields.ts";
import { firstLine, truncate } from "../base/text.ts";
import { compact, type Metadata, readMetadata } from "./metadata.ts";
import { HELD_FOR_LABEL, HELD_FROM_ANNOTATION, HELD_SINCE_ANNOTATION, TYPE_LABEL } from "./names.ts";

/** A Deployment, ReplicaSet or Pod of a Flink cluster. */
export interface Workload<K = "Deployment"> extends Metadata {
  kind: K;
  cluster: string;
  component: string | undefined;
  standalone: boolean;
  ownerUids: readonly string[];
}

export interface ReplicaSet extends Workload<"ReplicaSet"> {
  /** Set while we keep its pods alive between two TaskManager Deployments. */
  held: { forUid: string; fromUid: string | undefined; since: string | undefined } | undefined;
}

export interface PodTrouble {
  type: "image-pull" | "crash-loop" | "unschedulable" | "other";
  text: string;
}

export interface Pod extends Workload<"Pod"> {
  nodeName: string | undefined;
  /** False only where the status shows that Flink's container is not running. */
  mayRunFlink: boolean;
  allTerminated: boolean;
  readySince: number | undefined;
  troubles: readonly PodTrouble[];
}

/** Undefined for an object without Flink's labels. */
function readWorkload<K>(kind: K, metadata: Fields): Workload<K> | undefined {
  const { app, type, component } = metadata.at("labels").raw;
  if (app == null || (type !== TYPE_LABEL.native && type !== TYPE_LABEL.standalone)) return undefined;
  return {
    kind,
    ...readMetadata(metadata),
    cluster: String(app),
    component: typeof component === "string" ? component : undefined,
    standalone: type === TYPE_LABEL.standalone,
    ownerUids: compact(metadata.list("ownerReferences").map((owner) => owner.text("uid") ?? "")),
  };
}

export const readDeployment = (object: unknown): Workload | undefined =>
  readWorkload("Deployment" as const, new Fields(object).at("metadata"));

export function readReplicaSet(object: unknown): ReplicaSet | undefined {
  const metadata = new Fields(object).at("metadata");
  const workload = readWorkload("ReplicaSet" as const, metadata);
  if (!workload) return undefined;
  const forUid = metadata.at("labels").text(HELD_FOR_LABEL);
  const annotations = metadata.at("annotations");
  const [fromUid, since] = [annotations.text(HELD_FROM_ANNOTATION), annotations.text(HELD_SINCE_ANNOTATION)];
  return { ...workload, held: forUid ? { forUid, fromUid, since } : undefined };
}

export function readPod(object: unknown): Pod | undefined {
  const pod = new Fields(object);
  const workload = readWorkload("Pod" as const, pod.at("metadata"));
  if (!workload) return undefined;
  const status = pod.at("status");
  const [containers, initContainers] = [status.list("containerStatuses"), status.list("initContainerStatuses")];
  const conditions = status.list("conditions");
  const ready = conditions.find(({ raw }) => raw.type === "Ready" && raw.status === "True");
  const flink = containers.find(({ raw }) => raw.name === "flink-main-container");
  const isStopped = ({ raw }: Fields): boolean =>
    ["waiting", "terminated"].some((key) => new Fields(raw.state).has(key));
  const evaluated = flink ? [flink] : containers;
  const hasEnded = ["Succeeded", "Failed"].includes(status.text("phase") ?? "");
  const everyContainer = [...containers, ...initContainers];
  return {
    ...workload,
    nodeName: pod.at("spec").text("nodeName"),
    mayRunFlink: evaluated.length > 0 ? !evaluated.every(isStopped) : !hasEnded && status.text("phase") !== "Pending",
    allTerminated:
      containers.length > 0 && everyContainer.every((container) => container.at("state").has("terminated")),
    readySince: ready?.time("lastTransitionTime"),
    troubles: compact([...everyContainer.flatMap(containerTrouble), ...conditions.flatMap(schedulingTrouble)]),
  };
}

const describe = (reason: string, detail: Fields): string =>
  truncate([reason, firstLine(detail.text("message") ?? "")].filter(Boolean).join(": "), 300);

export const IMAGE_PULL = /ImagePullBackOff|ErrImagePull|InvalidImageName|ErrImageNeverPull/;

function containerTrouble(container: Fields): PodTrouble[] {
  const waiting = container.at("state").at("waiting");
  const reason = waiting.text("reason");
  if (!reason || reason === "ContainerCreating" || reason === "PodInitializing") return [];
  const last = container.at("lastState").at("terminated");
  const lastExit = last.isEmpty ? "" : ` (last exit: ${last.text("reason") ?? "code"} ${last.number("exitCode")})`;
  const type = IMAGE_PULL.test(reason) ? "image-pull" : reason === "CrashLoopBackOff" ? "crash-loop" : "other";
  return [{ type, text: describe(reason, waiting) + lastExit }];
}

function schedulingTrouble(condition: Fields): PodTrouble[] {
  if (condition.raw.type !== "PodScheduled" || condition.raw.status !== "False") return [];
  return [{ type: "unschedulable", text: describe(condition.text("reason") ?? "Unschedulable", condition) }];
}

export interface Node {
  outOfService: boolean;
}

export function readNode(object: unknown): Node {
  const taints = new Fields(object).at("spec").list("taints");
  return { outOfService: taints.some(({ raw }) => raw.key === "node.kubernetes.io/out-of-service") };
}
