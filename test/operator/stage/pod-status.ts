/** What a kubelet, or the scheduler, would report of a pod with one container. */

const now = () => new Date().toISOString();

function statusOf(pod, phase, containerStatus) {
  const [{ name, image }] = pod.spec.containers;
  const ready = "running" in containerStatus.state;
  const readiness = (type) => ({ type, status: ready ? "True" : "False", lastTransitionTime: now() });
  return {
    phase,
    startTime: pod.status.startTime ?? now(),
    conditions: [
      { type: "PodScheduled", status: "True", lastTransitionTime: pod.metadata.creationTimestamp },
      readiness("ContainersReady"),
      readiness("Ready"),
    ],
    containerStatuses: [{ name, image, imageID: image, ready, started: ready, restartCount: 0, ...containerStatus }],
  };
}

export function runningStatus(pod, { address, restartCount, startedAt }) {
  const lastState = pod.status.containerStatuses?.[0].lastState;
  const status = statusOf(pod, "Running", { restartCount, state: { running: { startedAt } }, lastState });
  return { ...status, podIP: address, podIPs: [{ ip: address }] };
}

export function crashLoopStatus(pod, { process, restartCount, startedAt }, backOffSeconds) {
  const exitCode = process.exitCode ?? 137;
  const message = `back-off ${backOffSeconds}s restarting failed container=${pod.spec.containers[0].name} pod=${pod.metadata.name}`;
  return statusOf(pod, "Running", {
    restartCount,
    state: { waiting: { reason: "CrashLoopBackOff", message } },
    lastState: { terminated: { exitCode, reason: exitCode ? "Error" : "Completed", startedAt, finishedAt: now() } },
  });
}

export function imagePullStatus(pod) {
  const message = `Back-off pulling image "${pod.spec.containers[0].image}"`;
  return statusOf(pod, "Pending", { state: { waiting: { reason: "ImagePullBackOff", message } } });
}

export function unschedulableStatus() {
  const message = "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector.";
  return {
    conditions: [
      { type: "PodScheduled", status: "False", reason: "Unschedulable", message, lastTransitionTime: now() },
    ],
  };
}
