import { gunzipSync, gzipSync } from "node:zlib";

// Up to here a person can read the ledger with kubectl. Beyond, its size would show in the time of every fix.
const MAX_PLAIN_BYTES = 24 * 1024;
const MAX_UNPACKED_BYTES = 16 * 2 ** 20;

/** The version stays outside, so that any release can tell a newer ledger from a corrupt one. */
export function pack(text: string, version: number): string {
  if (text.length <= MAX_PLAIN_BYTES) return text;
  return JSON.stringify({ version, gzip: gzipSync(text, { level: 1 }).toString("base64") });
}

/** Undefined when the data is damaged. */
export function unpack(gzip: string): string | undefined {
  try {
    return gunzipSync(Buffer.from(gzip, "base64"), { maxOutputLength: MAX_UNPACKED_BYTES }).toString();
  } catch {
    return undefined;
  }
}
