import { Recording } from "./recordings.ts";
import { replay } from "./replay.ts";

const session = new Recording("healthy-after-adoption");
const terminating = new Recording("session-jobs-terminating");

/** A session cluster whose JobManager Deployment has gone missing. */
export async function createCluster({ api, namespace }, name, metadata = {}) {
  const { apiVersion, kind, spec, status } = session.get("FlinkDeployment");
  const created = await api.create("flinkdeployments", namespace, {
    apiVersion,
    kind,
    spec,
    metadata: { name, ...metadata },
  });
  const reconciliationStatus = { ...status.reconciliationStatus, reconciliationTimestamp: Date.now() };
  const deploying = { ...status, reconciliationStatus, jobManagerDeploymentStatus: "DEPLOYING" };
  await api.patch("flinkdeployments", namespace, name, { status: deploying }, "status");
  return created;
}

/** Replaces the cluster's JobManager Deployment with one that has no owner, as operator 1.14 does. */
export async function createOrphan({ api, namespace }, name) {
  await api.delete("deployments", namespace, name).catch(() => {});
  const { metadata, spec } = session.get("Deployment");
  const labels = { ...metadata.labels, app: name };
  const template = { ...spec.template, metadata: { labels } };
  return api.create("deployments", namespace, {
    metadata: { name, labels },
    spec: { replicas: 0, selector: { matchLabels: labels }, template },
  });
}

export async function createOrphanedCluster(world, name, metadata) {
  const cluster = await createCluster(world, name, metadata);
  await createOrphan(world, name);
  return cluster;
}

export const isAdopted = async (world, name) =>
  (await world.get("deployments", name))?.metadata.ownerReferences !== undefined;

export const markReady = (world, name) =>
  world.setStatus("flinkdeployments", name, { jobManagerDeploymentStatus: "READY" });

/** A deleted session job whose cluster is gone: safe to free, and with no undo. */
export function createStuckJob({ api, namespace }, name, metadata = {}) {
  const job = structuredClone(terminating.get("FlinkSessionJob", "b"));
  Object.assign(job.metadata, { name, ...metadata });
  job.spec.deploymentName = "gone";
  // The operator's webhook refuses a job whose cluster differs from the one that it was deployed to.
  const { reconciliationStatus } = job.status;
  reconciliationStatus.lastReconciledSpec = reconciliationStatus.lastReconciledSpec.replace('"sess"', '"gone"');
  return replay(api, Object.assign(Object.create(Recording.prototype), { items: [job] }), namespace);
}
