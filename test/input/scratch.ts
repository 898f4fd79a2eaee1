import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { UserError } from "../../src/base/errors.ts";
import { readDumps } from "../../src/input/parse.ts";

export type Content = string | Buffer;

export function folderWith(files: Record<string, Content>): string {
  const folder = mkdtempSync(join(tmpdir(), "flink-remediator-input-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export function fileWith(content: Content): string {
  return join(folderWith({ file: content }), "file");
}

function withoutFolder(text: string): string {
  return text.replace(/^.*?flink-remediator-input-\w+\//, "");
}

export async function objectsIn(content: Content): Promise<Record<string, unknown>[]> {
  const objects: Record<string, unknown>[] = [];
  await readDumps([fileWith(content)], (object) => objects.push(object));
  return objects;
}

export async function originsIn(...paths: string[]): Promise<string[]> {
  const origins: string[] = [];
  await readDumps(paths, (_object, origin) => origins.push(withoutFolder(origin)));
  return origins;
}

export async function refusalOf(reading: Promise<unknown>): Promise<string> {
  try {
    await reading;
  } catch (error) {
    if (error instanceof UserError) return withoutFolder(error.message);
    throw error;
  }
  return "accepted";
}

export function indented(text: string, margin: string): string {
  return text.replace(/^(?=.)/gm, margin);
}

/** Nine short lines that stand for a billion strings. */
export const ALIAS_BOMB = Array.from({ length: 9 }, (_, level) => {
  const entries = Array(10).fill(level === 0 ? "x" : `*a${level - 1}`);
  return `a${level}: &a${level} [${entries.join(", ")}]\n`;
}).join("");
