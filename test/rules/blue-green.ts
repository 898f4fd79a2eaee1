import { formatTime, MINUTE } from "../../src/base/duration.ts";
import { Scene } from "./scene.ts";

/** A parent whose transition to green was aborted five minutes ago, while blue runs on. */
export function abortedTransition() {
  const s = new Scene("healthy-finished", "less");
  const ownerReferences = [{ kind: "FlinkBlueGreenDeployment", name: "carts" }];
  const child = (colour, image, job, state) =>
    s.add(
      "FlinkDeployment",
      { name: `carts-${colour}`, ownerReferences },
      { spec: { image, job }, status: { jobStatus: { state } } },
    );
  s.blue = child("blue", "carts:1", {}, "RUNNING");
  s.green = child(
    "green",
    "carts:2",
    { state: "suspended", initialSavepointPath: "s3://state/savepoint-1" },
    "FINISHED",
  );
  s.spec = { template: { spec: { job: {} } } };
  s.status = {
    blueGreenState: "ACTIVE_BLUE",
    jobStatus: { state: "FAILING" },
    error: "Aborting deployment 'carts-green', rolling B/G deployment back to ACTIVE_BLUE",
    lastReconciledTimestamp: formatTime(s.now - 5 * MINUTE),
  };
  s.subject = s.add("FlinkBlueGreenDeployment", { name: "carts", uid: "parent" }, { spec: s.spec, status: s.status });
  s.metadata = s.subject.metadata;
  return s;
}

export function recover(s, blueGreenState) {
  Object.assign(s.status, { blueGreenState, jobStatus: { state: "RECONCILING" }, error: undefined });
}
