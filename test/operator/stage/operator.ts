import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hasExited, spawnLogged, stopChild } from "../../../tools/lab/processes.ts";
import { given, SetupFailure } from "../expectations.ts";
import { asFlinkConfig, jvmArguments } from "./jvm.ts";

const SETTINGS = {
  "taskmanager.numberOfTaskSlots": 2,
  // Its port is fixed, and drills run side by side.
  "kubernetes.operator.health.probe.enabled": false,
  "kubernetes.operator.user.artifacts.allowed-schemes": "file",
  // The defaults are 60, 10 and 10 seconds.
  "kubernetes.operator.reconcile.interval": "5 s",
  "kubernetes.operator.observer.progress-check.interval": "3 s",
  "kubernetes.operator.observer.rest-ready.delay": "3 s",
};

/** A real release of the Flink Kubernetes Operator, as a local JVM. */
export class Operator {
  #process;

  constructor(plane, network, release, settings) {
    Object.assign(this, { plane, release, folder: join(plane.home, "operator") });
    const artifacts = { "kubernetes.operator.user.artifacts.base.dir": join(this.folder, "artifacts") };
    mkdirSync(this.folder);
    writeFileSync(join(this.folder, "flink-conf.yaml"), asFlinkConfig({ ...SETTINGS, ...artifacts, ...settings }));
    network.serveNames(this.folder, "127.0.0.1");
  }

  async start() {
    const { plane, folder } = this;
    const startedAt = Date.now();
    const args = [
      ...jvmArguments(folder, this.release.classpath),
      "org.apache.flink.kubernetes.operator.FlinkOperator",
    ];
    const env = {
      PATH: process.env.PATH,
      KUBECONFIG: plane.kubeconfig("operator"),
      FLINK_CONF_DIR: folder,
      OPERATOR_NAME: "flink-kubernetes-operator",
      OPERATOR_NAMESPACE: "default",
      // An operator that believes itself outside a cluster looks for each JobManager on localhost.
      KUBERNETES_SERVICE_HOST: "127.0.0.1",
      KUBERNETES_SERVICE_PORT: String(plane.port),
    };
    this.#process = spawnLogged("java", args, `${folder}.log`, { cwd: folder, env });
    const isWatching = () => plane.requestsBy("operator").some(({ verb, at }) => verb === "watch" && at > startedAt);
    await given("the operator starts", () => hasExited(this.#process) || isWatching());
    if (hasExited(this.#process)) {
      const cause = plane.log("operator").match(/^Exception in thread.*/m) ?? "see operator.log";
      throw new SetupFailure(`set-up: the operator exited; its folder may lack a library: ${cause}`);
    }
  }

  stop() {
    return stopChild(this.#process);
  }

  /** How often the API server has refused it a Deployment that already existed. */
  conflicts() {
    const requests = this.plane.requestsBy("operator");
    return requests.filter(
      ({ verb, resource, status }) => verb === "create" && resource === "deployments" && status === 409,
    ).length;
  }
}
