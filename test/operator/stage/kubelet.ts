import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathOf } from "../../../tools/lab/api.ts";
import { hasExited, stopChild } from "../../../tools/lab/processes.ts";
import { sleep } from "../../../tools/lab/wait.ts";
import { startContainer } from "./container.ts";
import { serveContainerLogs } from "./container-logs.ts";
import { NAMESPACE } from "./network.ts";
import { crashLoopStatus, imagePullStatus, runningStatus, unschedulableStatus } from "./pod-status.ts";

const NODE = "node-1";
const KILL_AFTER_MS = 5000;

const backOffSeconds = (restartCount) => Math.min(10 * 2 ** restartCount, 300);
const logFileOf = (folder, restartCount) => `${folder}.${restartCount}.log`;

/**
 * Stands in for the scheduler and for the kubelet of one node, which has no labels and can pull only `flink:*`.
 * It runs no probes: a pod is Ready once it starts.
 */
export class Kubelet {
  #containers = new Map();
  #abandoned = new Set();
  #stopped = false;
  #loop;
  #logServer;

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
    this.#logServer = await serveContainerLogs(this.home, (pod, previous) => this.#logOf(pod, previous));
    const status = {
      addresses: [{ type: "InternalIP", address: "127.0.0.1" }],
      daemonEndpoints: { kubeletEndpoint: { Port: this.#logServer.address().port } },
      conditions: [{ type: "Ready", status: "True" }],
    };
    await this.api.create("nodes", undefined, { metadata: { name: NODE }, status });
    this.#loop = this.#syncUntilStopped();
  }

  async stop() {
    this.#stopped = true;
    await this.#loop;
    this.#logServer?.close();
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
      await this.#schedule(pod);
    } else if (!pod.spec.containers[0].image.startsWith("flink:")) {
      if (!pod.status.containerStatuses) await this.#report(pod, imagePullStatus(pod));
    } else if (!container) {
      await this.#run(pod, 0);
    } else {
      await this.#restartAfterBackOff(pod, container);
    }
  }

  async #schedule(pod) {
    const { name } = pod.metadata;
    if (!pod.spec.nodeSelector) {
      const binding = { metadata: { name }, target: { name: NODE } };
      await this.api.call("POST", pathOf("pods", NAMESPACE, name, "binding"), binding);
    } else if (!pod.status.conditions) {
      await this.#report(pod, unschedulableStatus());
    }
  }

  async #restartAfterBackOff(pod, container) {
    if (container.restartAt === undefined) {
      const seconds = backOffSeconds(container.restartCount);
      await this.#report(pod, crashLoopStatus(pod, container, seconds));
      container.restartAt = Date.now() + seconds * 1000;
    } else if (Date.now() > container.restartAt) {
      await this.#run(pod, container.restartCount + 1);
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
    const logFile = logFileOf(folder, restartCount);
    const process = startContainer({ pod, configMap, address, folder, logFile, network, classpath, kubeconfig });
    const container = { name, process, address, folder, restartCount, startedAt: new Date().toISOString() };
    this.#containers.set(uid, container);
    await this.#report(pod, runningStatus(pod, container));
  }

  #report(pod, status) {
    return this.api.patch("pods", NAMESPACE, pod.metadata.name, { status }, "status");
  }

  /** While a container waits to restart, the run that has just ended counts as the previous one. */
  #logOf(podName, previous) {
    const container = [...this.#containers.values()].find(({ name }) => name === podName);
    if (!container) return undefined;
    const run = container.restartCount - (previous && container.restartAt === undefined ? 1 : 0);
    return run < 0 ? undefined : logFileOf(container.folder, run);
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
