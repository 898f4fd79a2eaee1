import { join } from "node:path";
import { parse, parseAllDocuments } from "yaml";
import { runToEnd } from "../lab/processes.ts";
import { program, ROOT } from "../lab/programs.ts";
import { environment } from "../lab/remediator.ts";

export const CHART = join(ROOT, "manifests/chart");
export const CRDS = join(ROOT, "manifests/crds");
/** The generated copy of `CRDS`. */
export const CHART_CRDS = join(CHART, "files/crds");

/** Runs a program that must succeed, and returns its output. It knows no cluster unless its arguments name one. */
export async function outputOf(command, args, options = {}) {
  const { code, stdout, stderr } = await runToEnd(command, args, { env: environment(), ...options });
  if (code !== 0) throw new Error(`${command} ${args.join(" ")} exited with ${code}:\n${stderr}${stdout}`);
  return stdout;
}

/** `values` is an object, or YAML as a person would write it. */
export function helm(args, values = {}) {
  const input = typeof values === "string" ? values : JSON.stringify(values);
  return outputOf(program("helm"), [...args, "flink-remediator", CHART, "--values", "-"], { input });
}

const parseObjects = (text) => parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);

export const render = async (values = {}, namespace = "flink-remediator") =>
  parseObjects(await helm(["template", "--namespace", namespace], values));

export const ofKind = (objects, kind) => objects.find((object) => object.kind === kind);
export const configTextOf = (objects) => ofKind(objects, "ConfigMap").data["config.yaml"];
export const configOf = (objects) => parse(configTextOf(objects));

/** What a role or a binding is for: a rule's id, or a word such as `read`. */
export const purposeOf = ({ metadata }) => metadata.name.split(":")[2];
