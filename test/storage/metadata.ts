import { mkdirSync, mkdtempSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** How Flink's _metadata begins: its magic number and a version. */
export const METADATA = Buffer.from("4960672d00000004", "hex");

/** A temporary folder that stands for `url`, with the storage entry that says so. */
export function volume(url = "file:///data", onEnd = onTestFinished) {
  const mountedAt = mkdtempSync(join(tmpdir(), "flink-remediator-volume-"));
  onEnd(() => rmSync(mountedAt, { recursive: true }));
  mkdirSync(join(mountedAt, "lost+found"));
  return {
    entry: { url, mountedAt },
    local: (path) => join(mountedAt, path),
    /** Writes a checkpoint, and returns its URL. */
    add(path, { at = Date.now(), content = METADATA } = {}) {
      const file = join(mountedAt, path, "_metadata");
      mkdirSync(join(mountedAt, path), { recursive: true });
      writeFileSync(file, content);
      utimesSync(file, at / 1000, at / 1000);
      return `${url}/${path}`;
    },
    remove: (path) => rmSync(join(mountedAt, path), { recursive: true }),
  };
}
