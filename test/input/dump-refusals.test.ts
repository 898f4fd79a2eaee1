import { truncateSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { DUMP_COMMAND } from "../../src/input/hints.ts";
import { MAX_OBJECT_BYTES } from "../../src/input/parse.ts";
import { MAX_FILE_BYTES } from "../../src/input/read.ts";
import { ALIAS_BOMB, type Content, fileWith, objectsIn, originsIn, refusalOf } from "./scratch.ts";

const pod = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: SECRET\n";
const items = "apiVersion: v1\nitems:\n- kind: Pod\n  metadata:\n    name: SECRET\n";
const jsonList = (item: string): string => `{"kind": "List", "items": [\n{"kind": "Pod",\n${item}}\n]}`;

const WRONG_INPUT: [string, string, string][] = [
  ["an empty file", "", "file: empty"],
  ["only comments and prompts", "# SECRET\n$ kubectl get pods\n---\n", "file: empty"],
  ["describe", "$ k describe\nName:         SECRET\nKind:  Pod\n", "file:2: this is the output of kubectl describe"],
  ["a table", "NAME   JOB STATUS   LIFECYCLE STATE\nSECRET   RUNNING   STABLE\n", "file:1: this is a table"],
  ["no resources", "No resources found in SECRET namespace.\n", "file:1: kubectl found no resources"],
  ["an error", 'error: the server doesn\'t have a resource type "SECRET"\n', "file:1: kubectl reported an error"],
  ["an error after a List", `${items}kind: List\nError from server (Forbidden): SECRET`, "file:7: kubectl reported"],
  ["an error in PowerShell", "kubectl : error: SECRET\nAt line:1 char:1\n", "file:1: kubectl reported"],
  ["a refused connection", "The connection to the server SECRET was refused\n", "file:1: kubectl reported"],
  ["a Status", '{"apiVersion":"v1","kind":"Status","status":"Failure"}', "file:1: an error from the API server"],
  ["a Table", '{"apiVersion":"v1","kind":"Table","rows":[]}', "file:1: a table from the API server"],
  ["plain text", "SECRET words\n", "file:1: not a Kubernetes object: it has no kind"],
  ["other YAML", `${pod}---\nreplicas: SECRET\n`, "file:6: not a Kubernetes object: it has no kind"],
  ["a kind alone", "kind: SECRET\nsize: 1\n", "file:1: not a Kubernetes object: it has no apiVersion"],
  ["an item with no kind", `${items}- metadata: {}\nkind: List\n`, "file:6: not a Kubernetes object"],
  ["a List with no items", "apiVersion: v1\nkind: List\n", "file:1: this List has no items field"],
  ["items that are a mapping", "kind: List\nitems: {a: SECRET}\n", "file:1: the items of this List are not a"],
  ["one page", `${items}kind: List\nmetadata:\n  continue: SECRET\n`, "file:1: this List is only one page"],
  ["a cut List", items, "file:5: cut off: the List that starts on line 1"],
  ["a cut object", `${pod}---\napiVersion: v1\nkind: Po`, "file:6: cut off"],
];

const BROKEN_INPUT: [string, Content, string][] = [
  ["bad indentation", `${items}   uid: SECRET\nkind: List\n`, "file:6: invalid YAML: bad indentation"],
  ["an open quote", `${pod}  uid: "SECRET\n`, "file:5: a quote or bracket is still open"],
  ["a tag", `${pod}  uid: !SECRET x\n`, "file:5: an unsupported YAML tag"],
  ["an alias with no anchor", `${items}    uid: *SECRET\nkind: List\n`, "file:6: a YAML alias with no anchor"],
  ["no-break spaces", `${pod}\u00a0\u00a0uid: SECRET\n`, "file:5: no-break spaces"],
  ["a no-break space after a key", `${pod}status:\n  phase:\u00a0SECRET\n`, "file:6: no-break spaces"],
  ["a comment before JSON", `// SECRET\n${jsonList('"metadata": {}')}`, "file:1: JSON does not allow comments"],
  ["an open fence", `Look:\n\`\`\`\n${pod}`, "file:2: this Markdown fence is never closed"],
  ["a duplicate key in an item", `${items}    name: b\nkind: List\n`, "file:6: duplicate key"],
  ["a duplicate key after the items", `${items}kind: List\nkind: List\n`, "file:7: duplicate key"],
  ["a List appended to a cut one", `${items}${items}kind: List\n`, "file:6: duplicate key"],
  ["a bare word in JSON", jsonList('"a": SECRET,\n"b": 1'), "file:2: invalid JSON from here on"],
  ["a comment in JSON", jsonList('"a": 1,\n// SECRET\n"b": 1'), "file:4: invalid JSON"],
  ["a comma after the last item", '[{"kind": "Pod", "metadata": {}},\n]', "file:1: invalid JSON"],
  ["a missing comma between items", jsonList('"a": 1}\n{"b": 1'), "file:4: invalid JSON"],
  ["the wrong bracket", jsonList('"a": [1'), "file:3: invalid JSON: the brackets do not match"],
  ["an open string", jsonList('"a": "SECRET'), "file:3: invalid JSON: a string is cut off"],
  ["cut JSON", '{"items": [\n{"a": 1},\n', "file:2: cut off: the JSON that starts on line 1"],
  ["gzip", gzipSync(pod), "file: compressed or binary"],
  ["binary data", Buffer.from([0x7f, 0x45, 0x4c, 0x46, 0, 0]), "file: compressed or binary"],
  ["UTF-16 after UTF-8", Buffer.concat([Buffer.from(pod), Buffer.from(pod, "utf16le")]), "file: compressed or binary"],
  ["UTF-16 with no byte order mark", Buffer.from(pod, "utf16le"), "file: compressed or binary data, or UTF-16 with no"],
  [
    "an object behind prose",
    '```\nSECRET {"kind": "Pod", "metadata": {}}\n```',
    "file:2: an object that does not start",
  ],
  ["colours", `${pod}\u001b[36mspec\u001b[0m: {}\n`, "file: terminal colour codes"],
  ["deep YAML", `${pod}spec: ${"[".repeat(10_000)}`, "file:5: nested more than 100 levels deep"],
  ["deep JSON", jsonList(`"a": ${"[".repeat(10_000)}`), "file:3: nested more than 100 levels deep"],
  ["an alias inside its anchor", `${pod}spec: &a [*a]\n`, "file:1: nested more than 100 levels deep"],
  ["an alias bomb", pod + ALIAS_BOMB, "file:1: YAML aliases expand to too much data"],
  ["a huge object", `${pod}a: ${"x".repeat(MAX_OBJECT_BYTES)}`, "file:1: larger than the limit of 16 MiB"],
];

it.each([...WRONG_INPUT, ...BROKEN_INPUT])("refuses %s, and does not quote it", async (_name, content, start) => {
  const message = await refusalOf(objectsIn(content));
  expect(message.slice(0, start.length)).toBe(start);
  expect(message).not.toMatch(/SECRET|\n/);
});

it.each(WRONG_INPUT)("says what to run instead of %s", async (_name, content) => {
  expect(await refusalOf(objectsIn(content))).toContain(DUMP_COMMAND);
});

it("accepts many aliases", async () => {
  const [read] = await objectsIn(`${pod}a: &a 1\nb:\n${"- *a\n".repeat(1000)}`);
  expect(read?.b).toEqual(Array(1000).fill(1));
});

it("refuses a file past the size limit", async () => {
  const file = fileWith(pod);
  truncateSync(file, MAX_FILE_BYTES + 1);
  expect(await refusalOf(originsIn(file))).toBe("file: larger than the limit of 511 MiB for one file");
});
