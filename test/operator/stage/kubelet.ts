import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathOf } from "../../../tools/lab/api.ts";
import { hasExited, stopChild } from "../../../tools/lab/processes.ts";
import { sleep } from "../../../tools/lab/wait.ts";
import { startContainer } from "./container.ts";
import { NAMESPACE } from "./network.ts";

const NODE = "node-1";
const KILL_AFTER_MS = 5000;

function runningStatus(pod, address, restartCount) {
  const [{ name, image }] = pod.spec.containers;
  const now = new Date().toISOString();
  const state = { running: { startedAt: now } };
  return {
    phase: "Running",
    podIP: address,
    podIPs: [{ ip: address }],
    startTime: pod.status.startTime ?? now,
    conditions: ["ContainersReady", "Ready"].map((type) => ({ type, status: "True", lastTransitionTime: now })),
    containerStatuses: [{ name, image, imageID: image, ready: true, started: true, restartCount, state }],
  };
}

/** Stands in for the scheduler and for the kubelet of one node. It runs no probes: a pod is Ready once it starts. */
export class Kubelet {
  #containers = new Map();
  #abandoned = new Set();
  #stopped = false;
  #loop;

  constructor(plane, network, classpath) {
    Object.assign(this, {
      api: plane.api,
      home: plane.home,
      kubeconfig: plane.kubeconfig("admin"),
      network,
      classpath,
    });
  }

  async start() {
    await this.api.create("nodes", undefined, { metadata: { name: NODE } });
    this.#loop = this.#syncUntilStopped();
  }

  async stop() {
    this.#stopped = true;
    await this.#loop;
    await Promise.all([...this.#containers.keys()].map((uid) => this.#remove(uid)));
  }

  /** The pod runs on and never finishes deleting, as on a node that has lost contact. */
  abandon(pod) {
    this.#abandoned.add(pod.metadata.uid);
  }

  /** The pod stays Ready and its ports accept connections, but nothing answers. */
  freeze(pod) {
    this.#containers.get(pod.metadata.uid).process.kill("SIGSTOP");
  }

  async #syncUntilStopped() {
    const log = (error) => appendFileSync(join(this.home, "kubelet.log"), `${new Date().toISOString()} ${error}\n`);
    while (!this.#stopped) {
      const pods = await this.api.list("pods", NAMESPACE).catch(log);
      for (const uid of this.#containers.keys()) {
        if (pods?.every((pod) => pod.metadata.uid !== uid)) await this.#remove(uid);
      }
      for (const pod of pods ?? []) await this.#sync(pod).catch(log);
      await sleep(400);
    }
  }

  async #sync(pod) {
    const { name, uid, deletionTimestamp } = pod.metadata;
    const container = this.#containers.get(uid);
    if (this.#abandoned.has(uid)) return;
    if (container && !hasExited(container.process)) {
      if (deletionTimestamp) this.#terminate(container);
    } else if (deletionTimestamp || (container && pod.spec.restartPolicy === "Never")) {
      await this.api.delete("pods", NAMESPACE, name, { gracePeriodSeconds: 0, preconditions: { uid } });
    } else if (!pod.spec.nodeName) {
      const binding = { metadata: { name }, target: { name: NODE } };
      await this.api.call("POST", pathOf("pods", NAMESPACE, name, "binding"), binding);
    } else {
      await this.#run(pod, container ? container.restartCount + 1 : 0);
    }
  }

  async #run(pod, restartCount) {
    const { name, uid, labels } = pod.metadata;
    const { network, classpath, kubeconfig } = this;
    const address = labels.component === "jobmanager" ? network.jobManagerAddress(labels.app) : network.newAddress();
    const isTaken = [...this.#containers.values()].some(
      (other) => other.address === address && !hasExited(other.process),
    );
    const volume = pod.spec.volumes.find((volume) => volume.name === "flink-config-volume");
    const configMap = await this.api.get("configmaps", NAMESPACE, volume.configMap.name);
    if (isTaken || !configMap) return;
    const folder = join(this.home, "pods", name);
    const process = startContainer({ pod, configMap, address, folder, network, classpath, kubeconfig });
    this.#containers.set(uid, { process, address, folder, restartCount });
    await this.api.patch("pods", NAMESPACE, name, { status: runningStatus(pod, address, restartCount) }, "status");
  }

  #terminate(container) {
    if (container.killAt === undefined) container.process.kill("SIGTERM");
    container.killAt ??= Date.now() + KILL_AFTER_MS;
    if (Date.now() > container.killAt) container.process.kill("SIGKILL");
  }

  async #remove(uid) {
    const { process, folder } = this.#containers.get(uid);
    await stopChild(process);
    this.#containers.delete(uid);
    // Flink unpacks some 20 MB there.
    rmSync(join(folder, "tmp"), { recursive: true, force: true });
  }
}
