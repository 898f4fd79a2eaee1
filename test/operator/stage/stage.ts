import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathOf } from "../../../tools/lab/api.ts";
import { ControlPlane } from "../../../tools/lab/control-plane.ts";
import { FlinkRest } from "./flink-rest.ts";
import { Kubelet } from "./kubelet.ts";
import { NAMESPACE, Network } from "./network.ts";
import { Operator } from "./operator.ts";
import { Remediator } from "./remediator.ts";

const KINDS_TO_KEEP = [
  "flinkdeployments",
  "flinksessionjobs",
  "flinkstatesnapshots",
  "deployments",
  "pods",
  "configmaps",
  "events",
];

/** Everything that one run of a drill needs, fresh. `remediator` is undefined in a run without it. */
export class Stage {
  #removeFiles = () => rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });

  async start({ drill, flink, release, withRemediator }) {
    const plane = await ControlPlane.start({ crds: release.crds });
    Object.assign(this, { plane, api: plane.api, home: plane.home, flink });
    // For Ctrl-C, which skips `stop`.
    process.once("exit", this.#removeFiles);
    const network = new Network();
    this.rest = new FlinkRest(network);
    this.kubelet = new Kubelet(plane, network, flink.classpath);
    this.operator = new Operator(plane, network, release, drill.operatorSettings);
    await this.api.create("namespaces", undefined, { metadata: { name: NAMESPACE } });
    await this.rest.start();
    await this.kubelet.start();
    await this.operator.start();
    if (withRemediator) {
      this.remediator = new Remediator(plane, this.rest.urlTemplate, drill.config ?? {});
      await this.remediator.start(release.version);
    }
  }

  async stop({ keepFiles }) {
    process.off("exit", this.#removeFiles);
    if (keepFiles && this.plane) await this.#saveObjects().catch(() => {});
    await Promise.all([this.remediator?.stop(), this.operator?.stop(), this.kubelet?.stop()]);
    this.rest?.stop();
    await this.plane?.stop({ keepFiles });
  }

  /** In a form that `scan -f` reads. */
  async #saveObjects() {
    const items = [];
    for (const plural of KINDS_TO_KEEP) {
      const { apiVersion, kind, items: found } = await this.api.call("GET", pathOf(plural, NAMESPACE));
      items.push(...found.map((item) => ({ apiVersion, kind: kind.replace(/List$/, ""), ...item })));
    }
    writeFileSync(join(this.home, "objects.json"), JSON.stringify({ apiVersion: "v1", kind: "List", items }, null, 1));
  }
}
