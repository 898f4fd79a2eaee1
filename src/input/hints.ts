// Recognises what people save in place of a dump, or along with one, and words the refusals.
import { UserError } from "../base/errors.ts";
import { isRecord } from "../base/fields.ts";

/** The command whose output `scan --complete` needs. */
export const DUMP_COMMAND =
  "kubectl get flinkdeployments,flinksessionjobs,flinkstatesnapshots,deployments,replicasets,pods,configmaps,events,namespaces,nodes -A -o yaml";

export interface Place {
  file: string;
  line?: number;
}

export const formatPlace = ({ file, line }: Place): string => (line === undefined ? file : `${file}:${line}`);

/** `cause` must never quote the file, which may hold secrets. */
export class Refusal extends UserError {
  constructor(place: Place, cause: string) {
    super(`${formatPlace(place)}: ${cause}`);
  }
}

export const withDumpAdvice = (cause: string): string => `${cause}. Save the output of: ${DUMP_COMMAND}`;

const SYSTEM_CAUSES: Record<string, string> = {
  EACCES: "permission denied",
  EISDIR: "this is a folder, not a file",
  ELOOP: "a symbolic link that leads back to itself",
  ENOENT: "no such file or folder",
  ENOTDIR: "no such file or folder",
};

export const explainSystemError =
  (file: string) =>
  ({ code = "unknown error" }: NodeJS.ErrnoException): never => {
    throw new Refusal({ file }, SYSTEM_CAUSES[code] ?? `cannot be read (${code})`);
  };

/** Refuses what is not plain text. YAML takes a lone carriage return for a line break, so it becomes one. */
export function plainText(file: string, text: string): string {
  if (text.includes("\0")) {
    throw new Refusal({ file }, "compressed or binary data, or UTF-16 with no byte order mark; save it as UTF-8 text");
  }
  if (text.includes("\u001b")) throw new Refusal({ file }, "terminal colour codes; save the output without colour");
  return text.replace(/\r\r\n|\r(?!\n)/g, "\n");
}

// The patterns below take one line, without its indentation.

export const FENCE = /^(`{3,}|~{3,})[^`]*$/;

const PROMPTS = [
  /^(\(\S+\) )?[$%❯➜λ](\s|$)/,
  /^(\(\S+\) )?\[?[\w.-]+@[\w.-]+(:\S[^$#%]*| [^$#%:]*)?[$#%](\s|$)/, // user@host:~$
  /^(\(\S+\) )?(PS( [^>]*)?|[A-Z]:\\[^>]*)>/, // PS C:\>
  /^([~/][^\s:]* ?|\w*sh-[\d.]+)[$#%](\s|$)/, // ~/flink $, bash-5.2$
  /^([>+] )?(kubectl|oc) [a-z-]/,
  /^(Warning: |[IW]\d{4} \d\d:\d\d:\d\d)/, // what kubectl logs even when it succeeds
];

export const isPrompt = (line: string): boolean => PROMPTS.some((prompt) => prompt.test(line));

const OTHER_KUBECTL_OUTPUT: [RegExp, string][] = [
  [/^Name:\s+\S+$/, "this is the output of kubectl describe, which leaves out fields that are needed"],
  [/^(NAMESPACE|NAME|LAST SEEN)(\s+[A-Z][A-Z()/-]*)+$/, "this is a table from kubectl, not the objects themselves"],
  [/^\/\//, "JSON does not allow comments"],
  [/^No resources found/, "kubectl found no resources, and was not asked for YAML or JSON"],
  [
    /^(kubectl(\.exe)? : )?(Error from server|error: |The connection to the server |Unable to connect to the server|E\d{4} \d\d:\d\d:\d\d)/,
    "kubectl reported an error here, so objects may be missing",
  ],
  [/["'](apiVersion|kind)["']\s*:(?<!^["'[{-].*)/, "an object that does not start at the beginning of its line"],
];

/** Says what the line is, if it shows that kubectl printed something other than a whole dump. */
export const describeOtherOutput = (line: string): string | undefined =>
  OTHER_KUBECTL_OUTPUT.find(([pattern]) => pattern.test(line))?.[1];

export const NO_KIND = "not a Kubernetes object: it has no kind";

/** Why a parsed value is not the state of an object, if it is not. */
export function describeNonObject(value: unknown): string | undefined {
  if (!isRecord(value) || typeof value.kind !== "string" || value.kind === "") return NO_KIND;
  if (!value.apiVersion && !value.metadata) return "not a Kubernetes object: it has no apiVersion";
  if (value.kind === "List") return "this List has no items field";
  if (value.kind === "Status" && value.status === "Failure") return "an error from the API server";
  if (value.kind === "Table" && "rows" in value) return "a table from the API server, not the objects";
  const isBare = Object.entries(value).every(([key, field]) => ["apiVersion", "kind"].includes(key) || field === null);
  return isBare ? "cut off: this object has nothing but its kind" : undefined;
}

export const YAML_MISTAKES = {
  alias: "a YAML alias with no anchor; put quotes around a value that starts with *",
  aliasGrowth: "YAML aliases expand to too much data",
  duplicate: "duplicate key",
  noBreakSpace: "no-break spaces before or after a key; replace them with spaces",
  tag: "an unsupported YAML tag; put quotes around a value that starts with !",
  unclosed: "a quote or bracket is still open here; the text may be cut off",
};

/** Rewords js-yaml's reasons where they are obscure, or quote the text. */
export function describeYamlMistake(reason: string): string {
  if (reason.startsWith("unidentified alias")) return YAML_MISTAKES.alias;
  if (reason.startsWith("duplicated mapping key")) return YAML_MISTAKES.duplicate;
  if (reason.startsWith("unexpected end")) return YAML_MISTAKES.unclosed;
  return /\btag\b/.test(reason) ? YAML_MISTAKES.tag : `invalid YAML: ${reason}`;
}
