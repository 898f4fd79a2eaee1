import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { asFlinkConfig } from "./jvm.ts";
import { JvmService } from "./jvm-service.ts";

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
export class Operator extends JvmService {
  constructor(plane, network, release, settings) {
    super(plane, network, "operator", release.classpath);
    this.release = release;
    const artifacts = { "kubernetes.operator.user.artifacts.base.dir": join(this.folder, "artifacts") };
    writeFileSync(join(this.folder, "flink-conf.yaml"), asFlinkConfig({ ...SETTINGS, ...artifacts, ...settings }));
  }

  get environment() {
    return {
      KUBECONFIG: this.plane.kubeconfig("operator"),
      FLINK_CONF_DIR: this.folder,
      OPERATOR_NAME: "flink-kubernetes-operator",
      OPERATOR_NAMESPACE: "default",
      // An operator that believes itself outside a cluster looks for each JobManager on localhost.
      KUBERNETES_SERVICE_HOST: "127.0.0.1",
      KUBERNETES_SERVICE_PORT: String(this.plane.port),
    };
  }

  start() {
    const startedAt = Date.now();
    const isWatching = () =>
      this.plane.requestsBy("operator").some(({ verb, at }) => verb === "watch" && at > startedAt);
    return this.launch(["org.apache.flink.kubernetes.operator.FlinkOperator"], this.environment, isWatching);
  }

  /** How often the API server has refused it a Deployment that already existed. */
  conflicts() {
    const requests = this.plane.requestsBy("operator");
    return requests.filter(
      ({ verb, resource, status }) => verb === "create" && resource === "deployments" && status === 409,
    ).length;
  }
}
