import { Agent, request } from "node:https";
import { text } from "node:stream/consumers";

const FLINK = "/apis/flink.apache.org/v1beta1";
const RBAC = "/apis/rbac.authorization.k8s.io/v1";
const ADMISSION = "/apis/admissionregistration.k8s.io/v1";
const ROOTS = {
  deployments: "/apis/apps/v1",
  replicasets: "/apis/apps/v1",
  leases: "/apis/coordination.k8s.io/v1",
  customresourcedefinitions: "/apis/apiextensions.k8s.io/v1",
  roles: RBAC,
  rolebindings: RBAC,
  clusterroles: RBAC,
  clusterrolebindings: RBAC,
  validatingadmissionpolicies: ADMISSION,
  validatingadmissionpolicybindings: ADMISSION,
  flinkdeployments: FLINK,
  flinksessionjobs: FLINK,
  flinkstatesnapshots: FLINK,
  flinkbluegreendeployments: FLINK,
};

export const pathOf = (plural, namespace, name, subresource) =>
  [ROOTS[plural] ?? "/api/v1", namespace && `namespaces/${namespace}`, plural, name, subresource]
    .filter(Boolean)
    .join("/");

/** The tests' own client. It shares no code with the product, so it can judge what the product did. */
export class Api {
  #agent = new Agent({ keepAlive: true, maxSockets: 32, rejectUnauthorized: false });

  constructor(port, token) {
    Object.assign(this, { port, token });
  }

  async call(method, path, body, contentType = "application/json") {
    const payload = body === undefined ? "" : JSON.stringify(body);
    const headers = {
      authorization: `Bearer ${this.token}`,
      "content-type": contentType,
      "content-length": Buffer.byteLength(payload),
    };
    const response = await new Promise((resolve, reject) => {
      request({ host: "127.0.0.1", port: this.port, agent: this.#agent, method, path, headers }, resolve)
        .on("error", reject)
        .end(payload);
    });
    const reply = await text(response);
    if (response.statusCode >= 400) {
      const error = new Error(`${method} ${path}: ${response.statusCode} ${reply.slice(0, 500)}`);
      throw Object.assign(error, { status: response.statusCode });
    }
    return reply.startsWith("{") ? JSON.parse(reply) : reply;
  }

  /** Undefined when the object does not exist. */
  get(plural, namespace, name) {
    return this.call("GET", pathOf(plural, namespace, name)).catch((error) => {
      if (error.status !== 404) throw error;
    });
  }

  async list(plural, namespace, query = {}) {
    return (await this.call("GET", `${pathOf(plural, namespace)}?${new URLSearchParams(query)}`)).items;
  }

  create(plural, namespace, body) {
    return this.call("POST", pathOf(plural, namespace), body);
  }

  patch(plural, namespace, name, body, subresource) {
    return this.call("PATCH", pathOf(plural, namespace, name, subresource), body, "application/merge-patch+json");
  }

  delete(plural, namespace, name, options = {}) {
    return this.call("DELETE", pathOf(plural, namespace, name), options);
  }

  close() {
    this.#agent.destroy();
  }
}
