import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { freePort } from "../../../tools/lab/processes.ts";
import { isListening, JvmService } from "./jvm-service.ts";

const MAIN_CLASS = "org.apache.flink.kubernetes.operator.admission.FlinkOperatorWebhook";
const PASSWORD = "drill";

// As in the operator's chart.
const HOOKS = [
  {
    plural: "mutatingwebhookconfigurations",
    name: "mutationwebhook.flink.apache.org",
    path: "mutate",
    resources: ["flinkdeployments", "flinksessionjobs"],
  },
  {
    plural: "validatingwebhookconfigurations",
    name: "validationwebhook.flink.apache.org",
    path: "validate",
    resources: ["flinkdeployments", "flinksessionjobs", "flinkstatesnapshots"],
  },
];

/** The operator's real admission webhook. Once it is registered, no Flink resource can be changed while it is down. */
export class Webhook extends JvmService {
  constructor(plane, network, operator) {
    super(plane, network, "webhook", operator.release.webhookClasspath);
    this.operator = operator;
    // The API server's own certificate is valid for 127.0.0.1, so it serves here too.
    this.certificate = join(plane.home, "certs/apiserver.crt");
    this.keystore = join(this.folder, "keystore.p12");
    const source = ["-in", this.certificate, "-inkey", join(plane.home, "certs/apiserver.key")];
    execFileSync("openssl", ["pkcs12", "-export", ...source, "-out", this.keystore, "-passout", `pass:${PASSWORD}`]);
  }

  async start() {
    this.port ??= await freePort();
    const env = {
      ...this.operator.environment,
      KUBECONFIG: this.plane.kubeconfig("admin"),
      WEBHOOK_SERVER_PORT: String(this.port),
      WEBHOOK_KEYSTORE_FILE: this.keystore,
      WEBHOOK_KEYSTORE_TYPE: "pkcs12",
      WEBHOOK_KEYSTORE_PASSWORD: PASSWORD,
    };
    await this.launch([MAIN_CLASS], env, () => isListening(this.port));
  }

  async register() {
    const caBundle = readFileSync(this.certificate, "base64");
    for (const { plural, name, path, resources } of HOOKS) {
      const webhook = {
        name,
        clientConfig: { url: `https://127.0.0.1:${this.port}/${path}`, caBundle },
        rules: [{ apiGroups: ["flink.apache.org"], apiVersions: ["*"], operations: ["CREATE", "UPDATE"], resources }],
        failurePolicy: "Fail",
        // The first request loads most of its classes.
        timeoutSeconds: 30,
        sideEffects: "None",
        admissionReviewVersions: ["v1"],
      };
      const body = { metadata: { name: "flink-operator-webhook-configuration" }, webhooks: [webhook] };
      await this.plane.api.call("POST", `/apis/admissionregistration.k8s.io/v1/${plural}`, body);
    }
  }
}
