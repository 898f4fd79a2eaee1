import { existsSync, readFileSync } from "node:fs";
import { isIPv6 } from "node:net";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { parse, YAMLParseError } from "yaml";
import { messageOf, UserError } from "../base/errors.ts";
import { Fields } from "../base/fields.ts";
import { firstLine } from "../base/text.ts";

const SERVICE_ACCOUNT_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount";

export interface ClusterChoice {
  kubeconfig?: string | undefined;
  context?: string | undefined;
  serviceAccountFolder?: string;
}

/** A cluster, user or context of a kubeconfig. */
export class Entry {
  constructor(
    readonly name: string,
    readonly fields: Fields,
    readonly file: string,
  ) {}

  /** Paths count from the file that holds them. */
  resolve(path: string): string {
    return resolve(dirname(this.file), path);
  }

  /** A certificate or key, from `KEY-data` or from the file that `KEY` names. */
  pem(key: string, fields = this.fields): string | undefined {
    const [data, path] = [fields.text(`${key}-data`), fields.text(key)];
    return data ? Buffer.from(data, "base64").toString() : path && readFileSync(this.resolve(path), "utf8");
  }
}

export interface ClusterAccess {
  server: string;
  /** The context's namespace, or the pod's own. */
  namespace: string;
  clusterName: string;
  inCluster: boolean;
  context: string | undefined;
  cluster: Entry;
  user: Entry;
}

/** Finds the cluster as kubectl does, but never falls back to localhost. */
export function findCluster(choice: ClusterChoice): ClusterAccess {
  const { kubeconfig, context, serviceAccountFolder = SERVICE_ACCOUNT_FOLDER } = choice;
  if (kubeconfig && !existsSync(kubeconfig)) {
    throw new UserError(`the kubeconfig ${kubeconfig} does not exist. Check --kubeconfig.`);
  }
  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const candidates = kubeconfig ? [kubeconfig] : listed.length > 0 ? listed : [join(homedir(), ".kube", "config")];
  const files = candidates.filter((file) => existsSync(file));
  if (files.length > 0) return fromFiles(files, context);
  const host = process.env.KUBERNETES_SERVICE_HOST;
  if (!context && host && existsSync(join(serviceAccountFolder, "token"))) return fromPod(host, serviceAccountFolder);
  throw new UserError(
    `no cluster is configured: there is no kubeconfig at ${candidates.join(" or ")}. Pass --kubeconfig, or set KUBECONFIG.`,
  );
}

function fromPod(host: string, folder: string): ClusterAccess {
  const entry = (settings: object): Entry => new Entry("in-cluster", new Fields(settings), join(folder, "token"));
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${process.env.KUBERNETES_SERVICE_PORT ?? 443}`,
    namespace: readFileSync(join(folder, "namespace"), "utf8").trim(),
    clusterName: "in-cluster",
    inCluster: true,
    context: undefined,
    cluster: entry({ "certificate-authority": "ca.crt" }),
    user: entry({ tokenFile: "token" }),
  };
}

/** Only the chosen context, its cluster and its user have to be sound. */
function fromFiles(files: string[], wanted: string | undefined): ClusterAccess {
  const parts = files.map(loadFile);
  // The first file that has a name decides, which is how kubectl merges files.
  const find = (section: "clusters" | "contexts" | "users", name: unknown): Entry | undefined =>
    parts.flatMap((part) => part[section]).find((entry) => entry.name === name);
  const contextName = wanted ?? parts.find(({ current }) => current)?.current;
  const context = find("contexts", contextName);
  if (!context) {
    const problem = contextName ? `no context "${contextName}"` : "no current context";
    const known = [...new Set(parts.flatMap(({ contexts }) => contexts.map(({ name }) => name)))].join(", ");
    throw new UserError(`${files.join(", ")} has ${problem}. Pass --context with one of: ${known || "(none)"}.`);
  }
  const { raw } = context.fields;
  const cluster = find("clusters", raw.cluster);
  const server = String(cluster?.fields.raw.server);
  if (!cluster || !/^https?:\/\//.test(server) || !URL.canParse(server)) {
    throw new UserError(`the context "${context.name}" has no cluster with a server URL. Check ${files.join(", ")}.`);
  }
  return {
    server,
    namespace: String(raw.namespace || "default"),
    clusterName: cluster.name,
    inCluster: false,
    context: context.name,
    cluster,
    user: find("users", raw.user) ?? new Entry("", new Fields({}), context.file),
  };
}

export const readKubeconfig = (file: string): string => legacyHookDecode(readFileSync(file));

function loadFile(file: string) {
  try {
    const root = new Fields(parse(readKubeconfig(file), { merge: true, uniqueKeys: false, logLevel: "error" }));
    const entries = (key: string): Entry[] =>
      root.list(`${key}s`).map((item) => new Entry(String(item.raw.name ?? ""), item.at(key), file));
    const current = root.text("current-context");
    return { current, clusters: entries("cluster"), contexts: entries("context"), users: entries("user") };
  } catch (error) {
    // The parser's message may quote the file, which holds credentials.
    const cause =
      error instanceof YAMLParseError ? `invalid YAML on line ${error.linePos?.[0].line}` : messageOf(error);
    throw new UserError(`the kubeconfig ${file} cannot be read: ${firstLine(cause)}`);
  }
}
