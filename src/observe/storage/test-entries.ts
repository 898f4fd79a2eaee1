import type { StorageEntry } from "./bucket.ts";
import { CheckpointStorage, Unreadable } from "./checkpoint-storage.ts";

/** Tries each entry with this process's own credentials. `problem` is undefined for one that works. */
export function testStorageEntries(
  entries: readonly StorageEntry[],
): Promise<{ url: string; problem: string | undefined }[]> {
  return Promise.all(
    entries.map(async (entry) => {
      const failure = await new CheckpointStorage([entry]).test(entry.url);
      return { url: entry.url, problem: failure instanceof Unreadable ? failure.cause : failure?.why };
    }),
  );
}
