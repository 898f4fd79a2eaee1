import type { StorageLocation } from "../../flink/storage-location.ts";

/** One item of `storage` in the configuration. */
export interface StorageEntry {
  url: string;
  endpoint?: string | undefined;
  region?: string | undefined;
  mountedAt?: string | undefined;
}

export interface FileStart {
  /** The first START_BYTES, or fewer if the file is shorter. */
  bytes: Buffer;
  modifiedAt: number;
}

export const START_BYTES = 4;

/** All that we ever do in storage. A key is a path from the top of the bucket. Whatever is not a clear answer rejects. */
export interface Bucket {
  /** Page by page, the keys of the folders in a folder, without what lies inside them. */
  folders(prefix: string, pageSize: number, signal: AbortSignal): AsyncIterable<string[]>;
  /** Undefined when there is no such file. */
  readStart(key: string, signal: AbortSignal): Promise<FileStart | undefined>;
}

export type OpenBucket = (entry: StorageEntry, location: StorageLocation) => Bucket;
