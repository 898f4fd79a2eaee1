import { timeout, together } from "../expectations.ts";
import { V1_15 } from "../releases.ts";
import { createApplication, createSessionCluster } from "../stage/manifests.ts";
import { promptly } from "../stage/remediator.ts";

const CRASH_LOOP = { rule: "jobmanager-not-starting", variant: "crash loop" };
const BAD_IMAGE = { rule: "jobmanager-not-starting", variant: "image pull" };
const NO_TASKMANAGERS = { rule: "taskmanagers-missing", variant: "unschedulable" };
const REDEPLOY_LOOP = { rule: "redeploy-loop", variant: "too little memory" };
const UNREACHABLE = { rule: "jobmanager-unreachable" };
const FAULTS = [CRASH_LOOP, BAD_IMAGE, NO_TASKMANAGERS, REDEPLOY_LOOP, UNREACHABLE];

/** Each of these faults is in a spec, from its first deployment. */
const BAD_SPECS = [
  {
    fault: CRASH_LOOP,
    name: "crashing",
    options: { config: { "high-availability.storageDir": "s3://flink-state/ha" } },
    cause: /file system implementation for scheme 's3'/,
  },
  {
    fault: BAD_IMAGE,
    name: "mistyped",
    options: { spec: { image: "registry.example.com/app:1.0" } },
    cause: /registry\.example\.com\/app:1\.0/,
  },
  {
    fault: NO_TASKMANAGERS,
    name: "unscheduled",
    options: { config: { "kubernetes.taskmanager.node-selector": "pool:gpu" } },
    cause: /node affinity\/selector/,
  },
  {
    fault: REDEPLOY_LOOP,
    name: "cramped",
    options: { config: { "jobmanager.memory.heap.size": "1000m" } },
    cause: /Total Process Memory|JVM Overhead/,
  },
];

async function submitBadSpec(stage, referee, { fault, name, options, cause }) {
  const app = await createApplication(stage, name, options);
  await referee.diagnosis(fault, app, cause);
  await app.delete();
}

async function hideFromOperator(stage, referee) {
  stage.network.hide("hidden", stage.operator.folder);
  await referee.diagnosis(UNREACHABLE, await createSessionCluster(stage, "hidden"), /REST answers us/);
}

export const unborn = {
  name: "unborn",
  about: "Five clusters never come up, and each owner is told the cause",
  release: V1_15,
  faults: FAULTS,
  needsRemediator: true,
  // A pod here is Ready at once, so each JobManager is unreachable for as long as it takes to start.
  config: { rules: { ...promptly(...FAULTS), [UNREACHABLE.rule]: { after: `${timeout(60)}s` } } },

  run: (stage, referee) =>
    together(hideFromOperator(stage, referee), ...BAD_SPECS.map((spec) => submitBadSpec(stage, referee, spec))),
};
