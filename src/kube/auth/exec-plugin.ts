import { spawn } from "node:child_process";
import { once } from "node:events";
import { basename } from "node:path";
import { MINUTE } from "../../base/duration.ts";
import { Fields, parseJson } from "../../base/fields.ts";
import type { ClusterAccess } from "../kubeconfig.ts";
import type { Issued } from "./credentials.ts";

/** A person may have to sign in with a browser first. */
const TIMEOUT = (process.stderr.isTTY ? 15 : 2) * MINUTE;

/** Runs a client-go credential plugin. It shares our standard error, where it may prompt. */
export async function runPlugin(access: ClusterAccess, signal: AbortSignal): Promise<Issued> {
  const exec = access.user.fields.at("exec");
  const command = exec.requiredText("command");
  const mode = exec.text("interactiveMode");
  const interactive = mode !== "Never" && process.stdin.isTTY === true;
  if (mode === "Always" && !interactive) throw new Error(`the plugin ${command} needs a terminal`);
  const cluster = exec.flag("provideClusterInfo") ? clusterInfo(access) : undefined;
  const request = { kind: "ExecCredential", apiVersion: exec.text("apiVersion"), spec: { cluster, interactive } };
  const variables = Object.fromEntries(exec.list("env").map((each) => [each.text("name"), each.text("value") ?? ""]));

  const plugin = spawn(basename(command) === command ? command : access.user.resolve(command), exec.texts("args"), {
    env: { ...process.env, ...variables, KUBERNETES_EXEC_INFO: JSON.stringify(request) },
    stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"],
    signal,
  });
  let output = "";
  plugin.stdout.setEncoding("utf8").on("data", (text: string) => {
    output += text;
  });
  const [code] = await once(plugin, "close", { signal: AbortSignal.timeout(TIMEOUT) }).catch(
    ({ code }: NodeJS.ErrnoException) => {
      plugin.kill();
      plugin.stdout.destroy();
      if (code === "ABORT_ERR") throw new Error(`the plugin ${command} did not finish`);
      const hint = exec.text("installHint")?.trim().replace(/\s+/g, " ");
      throw new Error(`the plugin ${command} cannot be started: ${code}${hint ? `. ${hint}` : ""}`);
    },
  );
  if (code !== 0) throw new Error(`the plugin ${command} failed with exit code ${code}`);

  const status = new Fields(parseJson(output)).at("status");
  const [token, cert, key] = ["token", "clientCertificateData", "clientKeyData"].map((name) => status.text(name));
  if (!token && !(cert && key)) throw new Error(`the plugin ${command} printed no ExecCredential with a token or key`);
  return { token, cert, key, expiresAt: status.time("expirationTimestamp") ?? Number.POSITIVE_INFINITY };
}

function clusterInfo({ server, cluster }: ClusterAccess): object {
  const { raw } = cluster.fields;
  const authority = cluster.pem("certificate-authority");
  const extensions = cluster.fields.list("extensions");
  return {
    server,
    "tls-server-name": raw["tls-server-name"],
    "insecure-skip-tls-verify": raw["insecure-skip-tls-verify"] || undefined,
    "certificate-authority-data": authority && Buffer.from(authority).toString("base64"),
    "proxy-url": raw["proxy-url"],
    config: extensions.find((each) => each.raw.name === "client.authentication.k8s.io/exec")?.raw.extension ?? null,
  };
}
