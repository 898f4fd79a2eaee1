import { createReadStream } from "node:fs";
import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { explainSystemError, Refusal } from "./hints.ts";

export const MEBIBYTE = 2 ** 20;
/** Just under the longest string that Node can hold. */
export const MAX_FILE_BYTES = 511 * MEBIBYTE;

const DUMP_EXTENSION = /\.(ya?ml|json|jsonl|ndjson)$/i;

export interface TextFile {
  /** What to call it in a message. */
  file: string;
  /** A slice of this keeps all of it alive, so copy what you keep. */
  text: string;
}

/** Reads a file, or standard input for "-". It is UTF-8 unless a byte order mark says otherwise. */
export async function readText(path: string, maxBytes = MAX_FILE_BYTES): Promise<TextFile> {
  const file = path === "-" ? "standard input" : path;
  const bytes = await readBytes(path, maxBytes).catch(explainSystemError(file));
  if (!bytes) throw new Refusal({ file }, `larger than the limit of ${maxBytes / MEBIBYTE} MiB for one file`);
  return { file, text: legacyHookDecode(bytes) };
}

/** Undefined if there are more than `maxBytes`. */
async function readBytes(path: string, maxBytes: number): Promise<Buffer | undefined> {
  const stats = path === "-" ? undefined : await stat(path);
  if (stats?.isFile()) return stats.size > maxBytes ? undefined : readFile(path);
  // A pipe, as in `-f <(kubectl get ...)`, has no size until it ends.
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of (stats ? createReadStream(path) : process.stdin) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks.splice(0));
}

/** The path itself, or the dumps in and below it if it is a folder. */
export async function listDumpFiles(path: string): Promise<string[]> {
  if (path === "-" || !(await stat(path).catch(explainSystemError(path))).isDirectory()) return [path];
  const files = await findDumps(path, new Set());
  if (files.length === 0) throw new Refusal({ file: path }, "this folder has no .yaml, .yml or .json files");
  return files;
}

/** `seen` holds real paths, so that links lead to no loop and to no file twice. */
async function findDumps(path: string, seen: Set<string>): Promise<string[]> {
  const isDump = DUMP_EXTENSION.test(path);
  // A broken link matters only if it is named like a dump.
  const stats = await stat(path).catch(isDump ? explainSystemError(path) : () => undefined);
  if (!stats?.isDirectory() && !(isDump && stats?.isFile())) return [];
  const target = await realpath(path);
  if (seen.has(target)) return [];
  seen.add(target);
  if (stats.isFile()) return [path];
  const names = await readdir(path).catch(explainSystemError(path));
  const found: string[][] = [];
  for (const name of names.sort()) if (!name.startsWith(".")) found.push(await findDumps(join(path, name), seen));
  return found.flat();
}
