import { type ErrorCode, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments } from "yaml";
import { FENCE, isPrompt, plainText, Refusal, YAML_MISTAKES } from "./hints.ts";
import { MEBIBYTE, readText } from "./read.ts";

export interface ConfigFile {
  value: unknown;
  /** The line of a key, or of its nearest ancestor that exists. */
  lineOf(keyPath: readonly PropertyKey[]): number | undefined;
}

const MAX_ALIASES = 1000;

/** The parser's own messages may quote the file. */
const MISTAKES: Partial<Record<ErrorCode, string>> = {
  DUPLICATE_KEY: YAML_MISTAKES.duplicate,
  MISSING_CHAR: "invalid YAML: a quote, bracket, comma, colon or space is missing",
  RESOURCE_EXHAUSTION: "nested too deeply",
  TAB_AS_INDENT: "invalid YAML: indent with spaces, not tabs",
  TAG_RESOLVE_FAILED: YAML_MISTAKES.tag,
};
const OTHER_MISTAKE = "invalid YAML: check the indentation, and put quotes around a value that holds a colon";

/** Reads YAML or JSON, as large as a ConfigMap can hold. No line is skipped: it might have been meant as a setting. */
export async function readConfigFile(path: string): Promise<ConfigFile> {
  const { file, text: written } = await readText(path, MEBIBYTE);
  const text = plainText(file, written);
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(text, { lineCounter, merge: true, prettyErrors: false, logLevel: "error" });
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  const refusal = (offset: number, cause: string): Refusal => new Refusal({ file, line: lineAt(offset) }, cause);

  if (text.includes("\ufffd")) throw refusal(text.indexOf("\ufffd"), "not UTF-8 text; save the file as UTF-8");
  const pasted = [...text.matchAll(/^\S.{0,200}/gm)].find(([line]) => FENCE.test(line) || isPrompt(line));
  if (pasted) throw refusal(pasted.index, "a shell prompt or a Markdown fence; keep only the settings");
  const noBreakSpace = text.search(/^[ -]{0,80}([\w./-]{1,80}:)?\u00a0/m);
  if (noBreakSpace !== -1) throw refusal(noBreakSpace, YAML_MISTAKES.noBreakSpace);
  const [mistake] = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
  if (mistake) throw refusal(mistake.pos[0], MISTAKES[mistake.code] ?? OTHER_MISTAKE);
  const [document, second] = documents.filter(({ contents }) => !isScalar(contents) || contents.value !== null);
  if (second) throw refusal(second.range[0], "several YAML documents; a config file holds one");

  const lineOf = (keyPath: readonly PropertyKey[]): number | undefined => {
    const offset = offsetOf(document?.contents, keyPath);
    return offset === undefined ? undefined : lineAt(offset);
  };
  try {
    return { value: document?.toJS({ maxAliasCount: MAX_ALIASES }) ?? {}, lineOf };
  } catch (error) {
    throw new Refusal({ file }, /Excessive/.test(String(error)) ? YAML_MISTAKES.aliasGrowth : YAML_MISTAKES.alias);
  }
}

function offsetOf(node: unknown, [key, ...deeper]: readonly PropertyKey[]): number | undefined {
  if (key === undefined) return undefined;
  const pair = isMap(node) ? node.items.find((item) => String(item.key) === String(key)) : undefined;
  const label: unknown = isSeq(node) ? node.items[Number(key)] : pair?.key;
  return isNode(label) ? (offsetOf(pair ? pair.value : label, deeper) ?? label.range?.[0]) : undefined;
}
