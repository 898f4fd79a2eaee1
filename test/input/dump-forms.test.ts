import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { type Content, fileWith, indented, objectsIn, originsIn, refusalOf } from "./scratch.ts";

const script = '```yaml\n$ kubectl get pods\n---\nWarning: no\nerror: no\napiVersion: v1\n- "x"\n{\n```\n';
const configMap = { apiVersion: "v1", data: { script }, kind: "ConfigMap", metadata: { name: "größe" } };
const pod = { apiVersion: "v1", kind: "Pod", metadata: { name: "jm" }, spec: { items: [1, "]}\\"] } };
const objects = [configMap, pod];

const listOf = (items: unknown[]) => ({ apiVersion: "v1", items, kind: "List", metadata: { resourceVersion: "" } });
const toYaml = (value: unknown): string => stringify(value, { indentSeq: false, aliasDuplicateObjects: false });
const toJson = (value: unknown): string => `${JSON.stringify(value, null, 4)}\n`;
const yaml = toYaml(listOf(objects));
const json = toJson(listOf(objects));

const PROMPTS = [
  "$ kubectl get pods -o yaml",
  "$ kubectl get pods \\\n    -A -o yaml",
  "kubectl get pods -o yaml",
  "ana@host:~/flink$",
  "root@host:/# kubectl get pods",
  "[ana@host ~]$ kubectl get pods",
  "(venv) ana@mac flink % k get pods",
  "bash-5.2$ cat dump",
  "❯ k get pods",
  "PS C:\\Users\\Ana> kubectl get pods",
  "C:\\>kubectl get pods",
  "Warning: v1 Endpoints is deprecated",
  "I1225 07:00:00.000000 1 request.go:665] Waited for 1s",
];

describe.each([
  ["YAML", yaml, toYaml],
  ["JSON", json, toJson],
])("%s", (_format, text, write) => {
  const forms: Record<string, Content> = {
    "a List": text,
    "no last line break": text.trimEnd(),
    "an array": write(objects),
    "a List in a List": write(listOf([listOf(objects)])),
    "documents with separators": `---\n${write(configMap)}--- # next\n---\n${write(pod)}...\n`,
    "appended objects": write(configMap) + write(pod),
    "appended Lists": write(listOf([configMap])) + write(listOf([])) + write(listOf([pod])),
    "byte order marks": `\ufeff${write(configMap)}\ufeff${write(pod)}`,
    CRLF: text.replaceAll("\n", "\r\n"),
    "CRLF converted twice": text.replaceAll("\n", "\r\r\n"),
    CR: text.replaceAll("\n", "\r"),
    "UTF-16 LE": Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le"),
    "UTF-16 BE": Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
    "a margin of spaces": indented(text, "    "),
    "a fence in prose": `Hi, it's stuck: see below.\n\n\`\`\`yaml\n${text}\`\`\`\n\nAny idea?\n- Ana\n`,
    "a fence in a numbered list": `1. The dump:\n${indented(`~~~\n${text}~~~\n`, "   ")}2. Thanks`,
    "several fences": `\`\`\`sh\nkubectl get cm\n\`\`\`\n\`\`\`\n${write(configMap)}\`\`\`\nAnd:\n\`\`\`\n${write(pod)}\`\`\``,
    "an object outside the fence": `\`\`\`\n${write(configMap)}\`\`\`\n${write(pod)}`,
  };
  it.each(Object.entries(forms))("reads %s", async (_form, content) => {
    expect(await objectsIn(content)).toEqual(objects);
  });

  it.each(PROMPTS)("skips %j before, between and after objects", async (prompt) => {
    expect(await objectsIn([prompt, write(configMap), prompt, write(pod), prompt].join("\n"))).toEqual(objects);
  });

  it("gives the items of a typed list its type", async () => {
    const list = { apiVersion: "v1", items: [{ metadata: { name: "jm" } }], kind: "PodList" };
    expect(await objectsIn(write(list))).toEqual([{ apiVersion: "v1", kind: "Pod", metadata: { name: "jm" } }]);
  });

  it("leaves the items of an object that is no List alone", async () => {
    const cart = { apiVersion: "shop/v1", items: [{ size: 1 }], kind: "Cart", metadata: { name: "mine" } };
    expect(await objectsIn(write(cart))).toEqual([cart]);
  });

  it.each([[[]], [null]])("finds nothing in a List whose items are %j", async (items) => {
    expect(await objectsIn(write({ ...listOf([]), items }))).toEqual([]);
  });

  it("reads any values back as they were written", async () => {
    const awkward = fc.constantFrom("```", "$ ", "\n", "- ", "---", "items:", '"', "\\", " ", "#", "]", ",", "é", ": ");
    const value = fc.oneof(
      fc.string({ unit: awkward }).map((part) => `x${part}x`),
      fc.integer(),
    );
    const data = fc.dictionary(fc.stringMatching(/^[a-z"]{1,5}$/), value, { noNullPrototype: true });
    const property = fc.asyncProperty(fc.array(data, { maxLength: 3 }), async (samples) => {
      const items = samples.map((sample) => ({ ...configMap, data: sample }));
      expect(await objectsIn(`\`\`\`\n${write(listOf(items))}\`\`\`\n`)).toEqual(items);
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });

  it("refuses a List that is cut off anywhere, unless every item is there", async () => {
    for (let length = 0; length < text.length; length += 3) {
      const reading = objectsIn(text.slice(0, length));
      if ((await refusalOf(reading)) === "accepted") expect(await reading).toEqual(objects);
      else expect(await refusalOf(reading)).toMatch(/^file(:\d+)?: /);
    }
  });
});

it.each([
  ["JSON lines", objects.map((object) => JSON.stringify(object)).join("\n")],
  ["JSON documents on one line", objects.map((object) => JSON.stringify(object)).join("")],
  ["a List on one line", `${JSON.stringify(listOf(objects))}ana@host:~$ `],
  ["indented items", stringify(listOf(objects))],
  ["comments among the items", yaml.replaceAll("\n- apiVersion", "\n# next\n\n- apiVersion")],
  ["YAML in flow style", `---\n${stringify(listOf(objects), { collectionStyle: "flow" })}`],
  ["a YAML directive", `%YAML 1.2\n---\n${yaml}`],
])("reads %s", async (_form, content) => {
  expect(await objectsIn(content)).toEqual(objects);
});

it.each(["1".repeat(32), "0".repeat(32), `123e${"0".repeat(27)}5`, `9e${"9".repeat(30)}`])(
  "keeps the unquoted job id %s a string",
  async (jobId) => {
    const [read] = await objectsIn(`${toYaml(pod)}status: { jobId: ${jobId}, timestamp: 1798175719288 }`);
    expect(read?.status).toEqual({ jobId, timestamp: 1798175719288 });
  },
);

it("keeps unquoted timestamps strings", async () => {
  const [read] = await objectsIn("kind: Pod\nmetadata:\n  creationTimestamp: 2026-12-25T05:15:18Z\n");
  expect(read?.metadata).toEqual({ creationTimestamp: "2026-12-25T05:15:18Z" });
});

it("keeps no-break spaces in values", async () => {
  const [read] = await objectsIn("kind: Pod\nmetadata:\n  a: Error:\u00a0x\n  b: |\n    \u00a0key:\u00a0x\n");
  expect(read?.metadata).toEqual({ a: "Error:\u00a0x", b: "\u00a0key:\u00a0x\n" });
});

it("follows an alias from one item to another", async () => {
  const text = "kind: PodList\nitems:\n- metadata: &m {name: a, namespace: n}\n- metadata: {<<: *m, name: b}\n";
  expect((await objectsIn(text)).map(({ metadata }) => metadata)).toEqual([
    { name: "a", namespace: "n" },
    { name: "b", namespace: "n" },
  ]);
});

it("tells the line on which each object starts", async () => {
  expect(await originsIn(fileWith(`$ kubectl get\n${yaml}${toYaml(pod)}`))).toEqual(["file:4", "file:19", "file:30"]);
  expect(await originsIn(fileWith(json + toJson(pod)))).toEqual(["file:4", "file:14", "file:33"]);
});

const recordings = new URL("../fixtures/recordings/", import.meta.url);

it.each(readdirSync(recordings).filter((name) => name.endsWith(".yaml")))(
  "agrees with another parser on %s",
  async (name) => {
    const text = readFileSync(new URL(name, recordings), "utf8");
    const list = parse(text);
    expect(await objectsIn(text)).toEqual(list.items);
    expect(await objectsIn(toJson(list))).toEqual(list.items);
  },
);
