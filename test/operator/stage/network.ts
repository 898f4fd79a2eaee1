import { randomInt } from "node:crypto";
import { renameSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";

export const NAMESPACE = "flink";

/** Stands in for the pod network and DNS: Flink's ports are fixed, so every pod gets a loopback address of its own. */
export class Network {
  // Random, so that drills can run side by side.
  #subnet = `127.${randomInt(2, 255)}.${randomInt(256)}`;
  #lastHost = 0;
  #jobManagers = new Map();
  #resolvers = new Map();
  #hidden = new Map();

  newAddress() {
    return `${this.#subnet}.${++this.#lastHost}`;
  }

  /** Each JobManager of a cluster takes the same address, which thereby serves as that of its Services. */
  jobManagerAddress(cluster) {
    if (!this.#jobManagers.has(cluster)) {
      this.#jobManagers.set(cluster, this.newAddress());
      for (const folder of this.#resolvers.keys()) this.#writeHosts(folder);
    }
    return this.#jobManagers.get(cluster);
  }

  /** Keeps `folder`/hosts current for a JVM that lives at `address`. */
  serveNames(folder, address) {
    this.#resolvers.set(folder, address);
    this.#writeHosts(folder);
  }

  /** The JVM in `folder` will not find this cluster, which must not have started yet. */
  hide(cluster, folder) {
    this.#hidden.set(cluster, folder);
  }

  #writeHosts(folder) {
    const lines = [`${this.#resolvers.get(folder)} localhost ${hostname()}\n`];
    for (const [cluster, address] of this.#jobManagers) {
      if (this.#hidden.get(cluster) === folder) continue;
      lines.push(`${address} ${cluster}.${NAMESPACE} ${cluster}-rest.${NAMESPACE}\n`);
    }
    // The JVM reads the file at each look-up, and must never see half of it.
    writeFileSync(join(folder, "hosts.new"), lines.join(""));
    renameSync(join(folder, "hosts.new"), join(folder, "hosts"));
  }
}
