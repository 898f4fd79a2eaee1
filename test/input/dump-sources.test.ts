import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, it, onTestFinished, vi } from "vitest";
import { readDumps } from "../../src/input/parse.ts";
import { MEBIBYTE, readText } from "../../src/input/read.ts";
import { fileWith, folderWith, originsIn, refusalOf } from "./scratch.ts";

const pod = '{"kind": "Pod", "metadata": {"name": "jm"}}\n';

function pipeIn(...chunks: string[]): void {
  const stream = Readable.from(chunks.map((chunk) => Buffer.from(chunk)));
  const stdin = vi.spyOn(process, "stdin", "get").mockReturnValue(stream as typeof process.stdin);
  onTestFinished(() => stdin.mockRestore());
}

it("reads a folder's dumps in order, each once, without hidden entries", async () => {
  const folder = folderWith({ "c.YML": pod, "b/d.json": pod, "a.yaml": pod, ".git/e.yaml": "", "README.md": "Hi" });
  symlinkSync(folder, join(folder, "b/loop"));
  symlinkSync("a.yaml", join(folder, "same.yaml"));
  symlinkSync("nowhere", join(folder, "broken"));
  expect(await originsIn(folder)).toEqual(["a.yaml:1", "b/d.json:1", "c.YML:1"]);
});

it("refuses a folder with no dumps, a broken link to a dump, and a missing file", async () => {
  const folder = folderWith({ "docs/README.md": "Hi" });
  symlinkSync("nowhere", join(folder, "gone.yaml"));
  expect(await refusalOf(originsIn(join(folder, "docs")))).toBe("docs: this folder has no .yaml, .yml or .json files");
  expect(await refusalOf(originsIn(folder))).toBe("gone.yaml: no such file or folder");
  expect(await refusalOf(originsIn(join(folder, "typo")))).toBe("typo: no such file or folder");
});

it("reads standard input once, among files", async () => {
  pipeIn("\n", pod.slice(0, 9), pod.slice(9));
  expect(await originsIn("-", fileWith(pod), "-")).toEqual(["standard input:2", "file:1"]);
});

it("refuses standard input past the size limit", async () => {
  pipeIn("x".repeat(MEBIBYTE), "x");
  expect(await refusalOf(readText("-", MEBIBYTE))).toBe("standard input: larger than the limit of 1 MiB for one file");
});

it("lets the visitor's errors through", async () => {
  const error = Object.assign(new Error("mine"), { code: "ENOENT" });
  const visit = (): never => {
    throw error;
  };
  await expect(readDumps([fileWith(pod)], visit)).rejects.toBe(error);
});

it("hands over strings that do not keep the text around them alive", async () => {
  setFlagsFromString("--expose-gc");
  const collectGarbage: () => void = runInNewContext("gc");
  const usedHeap = (): number => {
    collectGarbage();
    return process.memoryUsage().heapUsed;
  };
  const item = `- uid: c4e2f1e8-43e2-4687-86b8-0abf222ca850\n  padding: ${"x".repeat(100_000)}\n`;
  const file = fileWith(Buffer.from(`apiVersion: v1\nkind: PodList\nitems:\n${item.repeat(200)}`));
  const kept: unknown[] = [];
  const before = usedHeap();
  await readDumps([file], ({ uid }) => kept.push(uid));
  expect(usedHeap() - before).toBeLessThan(5 * MEBIBYTE);
  expect(kept).toHaveLength(200);
});
