import { Recording } from "./recordings.ts";
import { until } from "./wait.ts";

const NODE = "lab-node";
const pluralOf = ({ kind }) => `${kind.toLowerCase()}s`;
const isFlinkResource = ({ kind }) => kind.startsWith("Flink");
const iso = (ms) => new Date(ms).toISOString().replace(/\.\d+Z$/, "Z");
const unlessExists = (error) => {
  if (error.status !== 409) throw error;
};

/**
 * Rebuilds a recorded state in a live control plane. The API server picks uids and creation times, so the recorded
 * times keep only their order; run the rules with `after: 0s`. The real controllers make the ReplicaSets and pods,
 * and as no kubelet runs, a deleted pod never finishes terminating.
 */
export async function replay(api, recordingOrName, namespace) {
  const recording = typeof recordingOrName === "string" ? new Recording(recordingOrName) : recordingOrName;
  await api.create("namespaces", undefined, { metadata: { name: namespace } }).catch(unlessExists);
  await api.create("nodes", undefined, { metadata: { name: NODE } }).catch(unlessExists);
  const live = new Map();
  const create = async (item, changes = {}) => {
    const { name, labels, annotations, finalizers, ownerReferences, uid } = item.metadata;
    const owners = ownerReferences?.map((owner) => ({ ...owner, uid: live.get(owner.uid)?.metadata.uid }));
    if (owners?.some((owner) => !owner.uid)) return undefined;
    const kept = finalizers?.filter((finalizer) => finalizer !== "foregroundDeletion");
    const metadata = { name, labels, annotations, finalizers: kept, ownerReferences: owners };
    live.set(uid, await api.create(pluralOf(item), namespace, { ...item, status: undefined, ...changes, metadata }));
    return live.get(uid);
  };

  const ownerCount = ({ metadata }) => metadata.ownerReferences?.length ?? 0;
  // A blue/green parent has to exist before its children.
  const resources = recording.items.filter(isFlinkResource).sort((a, b) => ownerCount(a) - ownerCount(b));
  for (const item of resources) await create(item);
  for (const item of recording.all("Deployment")) await create(item, { spec: withoutKubelet(item.spec) });
  for (const item of recording.all("ConfigMap")) await create(item);
  for (const item of recording.all("Deployment")) await restorePods(api, namespace, item, recording);
  for (const item of resources) await restoreStatus(api, namespace, item, live.get(item.metadata.uid));
  for (const item of resources) {
    for (const [event, changes] of retimedEvents(item, live.get(item.metadata.uid), recording))
      await create(event, changes);
  }
  for (const item of [...recording.all("Deployment"), ...resources].filter(
    ({ metadata }) => metadata.deletionTimestamp,
  )) {
    const propagationPolicy = item.kind === "Deployment" ? "Foreground" : "Background";
    await api.delete(pluralOf(item), namespace, item.metadata.name, { propagationPolicy });
  }
}

function withoutKubelet(spec) {
  const pod = { ...spec.template.spec, nodeName: NODE, terminationGracePeriodSeconds: 1 };
  return { ...spec, template: { ...spec.template, spec: pod } };
}

async function restorePods(api, namespace, { metadata: { labels }, spec }, recording) {
  if (spec.replicas === 0) return;
  const isLike = ({ metadata }) => metadata.labels.app === labels.app && metadata.labels.component === labels.component;
  const pod = await until(async () => (await api.list("pods", namespace)).find(isLike), 60);
  const recorded = recording.all("Pod").find(isLike);
  if (!recorded) return;
  const { phase, conditions, containerStatuses } = recorded.status;
  await api.patch("pods", namespace, pod.metadata.name, { status: { phase, conditions, containerStatuses } }, "status");
}

async function restoreStatus(api, namespace, item, created) {
  if (!item.status) return;
  const status = structuredClone(item.status);
  const { generation, deletionTimestamp, creationTimestamp, name } = item.metadata;
  // Deleting it will raise the generation once more.
  if (status.observedGeneration) status.observedGeneration += 1 - generation + (deletionTimestamp ? 1 : 0);
  const reconciliation = status.reconciliationStatus;
  if (reconciliation?.reconciliationTimestamp) {
    const isInherited = reconciliation.reconciliationTimestamp < Date.parse(creationTimestamp);
    reconciliation.reconciliationTimestamp =
      Date.parse(created.metadata.creationTimestamp) + (isInherited ? -60_000 : 1);
  }
  await api.patch(pluralOf(item), namespace, name, { status }, "status");
}

/** Each later time moves to a second of its own after the resource's creation, and each earlier one to before it. */
function retimedEvents(item, created, recording) {
  const events = recording.all("Event").filter(({ involvedObject }) => involvedObject.uid === item.metadata.uid);
  const reconciledAt = item.status?.reconciliationStatus?.reconciliationTimestamp ?? 0;
  const times = events.flatMap(({ firstTimestamp, lastTimestamp }) => [firstTimestamp, lastTimestamp]);
  const later = [...new Set(times)].filter((time) => Date.parse(time) > reconciledAt).sort();
  const moved = (time) => iso(Date.parse(created.metadata.creationTimestamp) + (later.indexOf(time) + 1) * 1000);
  const { uid, namespace } = created.metadata;
  return events.map((event) => [
    event,
    {
      involvedObject: { ...event.involvedObject, uid, namespace },
      firstTimestamp: moved(event.firstTimestamp),
      lastTimestamp: moved(event.lastTimestamp),
    },
  ]);
}
