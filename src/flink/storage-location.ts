import { shellCommand } from "../base/text.ts";
import { normalizePath } from "./checkpoint.ts";

export type StorageService = "s3" | "gcs" | "azure" | "file";

/** A place in storage, whichever of Flink's schemes named it. */
export interface StorageLocation {
  service: StorageService;
  /** The bucket, CONTAINER@ACCOUNT.blob.SUFFIX on Azure, or nothing for a file. */
  bucket: string;
  segments: string[];
}

const SERVICES = new Map<string, StorageService>([
  ["s3", "s3"],
  ["s3a", "s3"],
  ["s3p", "s3"],
  ["gs", "gcs"],
  ["abfs", "azure"],
  ["abfss", "azure"],
  ["wasb", "azure"],
  ["wasbs", "azure"],
  ["file", "file"],
]);

const BUCKETS: Record<StorageService, RegExp> = {
  s3: /^[a-z0-9][\w.-]{1,254}$/i,
  gcs: /^[a-z0-9][\w.-]{1,221}$/,
  azure: /^[a-z0-9$][a-z0-9-]{1,62}@[a-z0-9]{3,24}\.blob\.[a-z0-9.-]+$/,
  file: /^$/,
};

/** A client or a server could read these as a step up, or as more than one segment. */
const isAmbiguous = (segment: string): boolean => /^(?:\.|%2e){1,2}$|%2f|%5c|[\\\p{Cc}]/iu.test(segment);

/** Undefined for a scheme that we cannot read, and for a path that could lead somewhere other than it seems to. */
export function parseLocation(path: string): StorageLocation | undefined {
  const [, scheme = "", authority = "", rest = ""] = /^([a-z0-9]+):\/\/([^/]*)(.*)$/is.exec(normalizePath(path)) ?? [];
  const service = SERVICES.get(scheme.toLowerCase());
  // A Data Lake account serves the same files over the Blob API.
  const bucket = service === "azure" ? authority.toLowerCase().replace(".dfs.", ".blob.") : authority;
  const segments = rest.split("/").filter(Boolean);
  if (!service || !BUCKETS[service].test(bucket) || segments.some(isAmbiguous)) return undefined;
  return { service, bucket, segments };
}

/** By whole segments, so that s3://b/team-a does not contain s3://b/team-ab. */
export const contains = (outer: StorageLocation, inner: StorageLocation): boolean =>
  outer.service === inner.service &&
  outer.bucket === inner.bucket &&
  outer.segments.every((segment, index) => segment === inner.segments[index]);

export function azureAddress({ bucket }: StorageLocation): { container: string; account: string; host: string } {
  const [container = "", host = ""] = bucket.split("@");
  return { container, host, account: host.split(".")[0] ?? "" };
}

/** The command with which a person lists a folder. */
export function listCommand(folder: string): string {
  const location = parseLocation(folder);
  if (!location) return shellCommand("hadoop", "fs", "-ls", folder);
  const prefix = location.segments.map((segment) => `${segment}/`).join("");
  if (location.service === "s3") return shellCommand("aws", "s3", "ls", `s3://${location.bucket}/${prefix}`);
  if (location.service === "gcs") return shellCommand("gcloud", "storage", "ls", `gs://${location.bucket}/${prefix}`);
  if (location.service === "file") return shellCommand("ls", "-lt", `/${prefix}`);
  const { account, container } = azureAddress(location);
  const where = ["--account-name", account, "--container-name", container, "--prefix", `${prefix}chk-`];
  return shellCommand("az", "storage", "blob", "list", "--auth-mode", "login", ...where, "--output", "table");
}
