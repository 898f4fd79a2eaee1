import { constants } from "node:fs";
import { open, opendir, realpath } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { type OpenBucket, START_BYTES } from "./bucket.ts";

function undefinedIfAbsent(error: NodeJS.ErrnoException): undefined {
  if (error.code === "ENOENT" || error.code === "ENOTDIR") return undefined;
  throw error;
}

export const openBucket: OpenBucket = ({ mountedAt }, { segments }) => {
  const mount = mountedAt ?? `/${segments.join("/")}`;

  /** Where a key really is, with links followed. Undefined when nothing is there. */
  async function resolve(key: string): Promise<string | undefined> {
    const root = await realpath(mount);
    let path: string | undefined = root;
    // One segment at a time, so that no answer tells what exists beyond a link that leads outside.
    for (const segment of key.split("/").slice(segments.length)) {
      path = await realpath(join(path, segment)).catch(undefinedIfAbsent);
      if (path === undefined) return requireMounted(root);
      if (relative(root, path).split(sep)[0] === "..") throw new Error(`a link leads outside ${mount}`);
    }
    return path;
  }

  /** A mount point without its volume is an empty folder, and proves nothing. */
  async function requireMounted(root: string): Promise<undefined> {
    for await (const _ of await opendir(root)) return undefined;
    throw new Error(`${mount} is empty. Is the volume mounted?`);
  }

  return {
    async *folders(prefix, pageSize) {
      const path = await resolve(prefix);
      let page: string[] = [];
      const entries = path === undefined ? undefined : await opendir(path).catch(undefinedIfAbsent);
      for await (const entry of entries ?? []) {
        if (!entry.isFile()) page.push(`${prefix}${entry.name}/`);
        if (page.length < pageSize) continue;
        yield page;
        page = [];
      }
      if (page.length === 0) await requireMounted(mount);
      yield page;
    },

    async readStart(key) {
      const path = await resolve(key);
      // Opening a named pipe would otherwise block a thread for good.
      const flags = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW;
      const file = path === undefined ? undefined : await open(path, flags).catch(undefinedIfAbsent);
      if (!file) return undefined;
      try {
        const stats = await file.stat();
        if (!stats.isFile()) return undefined;
        const { buffer, bytesRead } = await file.read(Buffer.alloc(START_BYTES), 0, START_BYTES, 0);
        return { bytes: buffer.subarray(0, bytesRead), modifiedAt: Math.floor(stats.mtimeMs) };
      } finally {
        await file.close();
      }
    },
  };
};
