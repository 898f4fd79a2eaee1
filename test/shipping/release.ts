import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { parseConfig } from "../../src/config/load.ts";
import { findMissingPermissions, neededPermissions } from "../../src/daemon/permissions.ts";
import { KubeClient } from "../../src/kube/client.ts";
import { Api, pathOf } from "../../tools/lab/api.ts";
import { program } from "../../tools/lab/programs.ts";
import { RunningDaemon } from "../../tools/lab/remediator.ts";
import { helm, outputOf } from "../../tools/manifests/helm.ts";

/** The chart, installed by Helm in a restricted namespace beside a world's. */
export class Release {
  constructor(world) {
    Object.assign(this, { world, api: world.api, namespace: `${world.namespace}-system` });
    this.user = `system:serviceaccount:${this.namespace}:flink-remediator`;
  }

  static async install(world, values) {
    const release = new Release(world);
    const { api, namespace } = release;
    const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
    await api.create("namespaces", undefined, { metadata: { name: namespace, labels } });
    await api.create("serviceaccounts", namespace, { metadata: { name: "approver" } });
    await release.upgrade({
      approvers: [{ kind: "ServiceAccount", name: "approver", namespace }],
      ...values,
      config: { flinkRestUrl: world.jobManagers.url, ...values.config },
    });
    release.daemonAccess = await release.#accessOf("flink-remediator", namespace);
    release.approverAccess = await release.#accessOf("approver", world.namespace);
    return release;
  }

  upgrade(values) {
    return helm(["upgrade", "--install", "--reset-values", ...this.#cluster], values);
  }

  uninstall() {
    return outputOf(program("helm"), ["uninstall", "flink-remediator", ...this.#cluster]);
  }

  get #cluster() {
    return ["--kubeconfig", this.world.kubeconfig, "--namespace", this.namespace];
  }

  async #accessOf(account, contextNamespace) {
    const { plane } = this.world;
    const path = pathOf("serviceaccounts", this.namespace, account, "token");
    const { token } = (await this.api.call("POST", path, { spec: {} })).status;
    const api = new Api(plane.port, token);
    this.world.onEnd(() => api.close());
    const file = `${this.namespace}-${account}`;
    return { api, kubeconfig: plane.kubeconfig(file, { namespace: contextNamespace, credentials: { token } }) };
  }

  async #configText() {
    return (await this.api.get("configmaps", this.namespace, "flink-remediator")).data["config.yaml"];
  }

  /** What a pod would run: the installed config file, and no credential but the ServiceAccount's token. */
  async daemon() {
    const { home } = this.world.plane;
    const file = join(home, `${this.namespace}.yaml`);
    writeFileSync(file, await this.#configText());
    const { kubeconfig } = this.daemonAccess;
    const daemon = await RunningDaemon.start({ home, kubeconfig, config: {}, args: ["--config", file] });
    this.world.onEnd(() => daemon.stop("SIGKILL"));
    return daemon;
  }

  /** The daemon's own check at start, run to its end: a log without warnings could also mean that it is not done. */
  async missingPermissions() {
    const client = new KubeClient({ kubeconfig: this.daemonAccess.kubeconfig });
    const needs = neededPermissions(parseConfig(parse(await this.#configText())), this.namespace);
    return findMissingPermissions(client, needs).finally(() => client.close());
  }

  /** Someone with only these ClusterRoles, in only the world's namespace. */
  async tenant(name, roles = [`flink-remediator:${this.namespace}:tenant`], world = this.world) {
    const { api, namespace } = this;
    await api.create("serviceaccounts", namespace, { metadata: { name } });
    for (const [index, role] of roles.entries()) {
      await api.create("rolebindings", world.namespace, {
        metadata: { name: `${name}-${index}` },
        roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: role },
        subjects: [{ kind: "ServiceAccount", name, namespace }],
      });
    }
    const access = await this.#accessOf(name, world.namespace);
    const env = { KUBECONFIG: access.kubeconfig, FLINK_REMEDIATOR_STATE_NAMESPACE: "" };
    return {
      ...access,
      user: `system:serviceaccount:${namespace}:${name}`,
      run: (...args) => world.run(args, { env }),
    };
  }

  asApprover(...args) {
    return this.world.run([...args, "--state-namespace", this.namespace], {
      env: { KUBECONFIG: this.approverAccess.kubeconfig },
    });
  }
}
