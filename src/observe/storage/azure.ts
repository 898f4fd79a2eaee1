import { buffer } from "node:stream/consumers";
import { DefaultAzureCredential } from "@azure/identity";
import { ContainerClient, RestError, StorageSharedKeyCredential } from "@azure/storage-blob";
import { azureAddress } from "../../flink/storage-location.ts";
import { type OpenBucket, START_BYTES } from "./bucket.ts";

export const openBucket: OpenBucket = ({ endpoint }, location) => {
  const { container, account, host } = azureAddress(location);
  const { AZURE_STORAGE_ACCOUNT: keyAccount = account, AZURE_STORAGE_KEY: accountKey } = process.env;
  const credential =
    accountKey && keyAccount === account
      ? new StorageSharedKeyCredential(account, accountKey)
      : new DefaultAzureCredential();
  const url = `${endpoint?.replace(/\/$/, "") ?? `https://${host}`}/${container}`;
  const client = new ContainerClient(url, credential, { retryOptions: { maxTries: 2, retryDelayInMs: 200 } });

  return {
    async *folders(prefix, pageSize, abortSignal) {
      const pages = client.listBlobsByHierarchy("/", { prefix, abortSignal }).byPage({ maxPageSize: pageSize });
      for await (const { segment } of pages) yield (segment.blobPrefixes ?? []).map(({ name }) => name);
    },

    async readStart(key, abortSignal) {
      try {
        const file = await client.getBlobClient(key).download(0, START_BYTES, { abortSignal });
        const bytes = file.readableStreamBody ? await buffer(file.readableStreamBody) : Buffer.alloc(0);
        return { bytes, modifiedAt: file.lastModified?.getTime() ?? 0 };
      } catch (error) {
        if (!(error instanceof RestError)) throw error;
        if (error.code === "BlobNotFound") return undefined;
        // An empty file has no first byte.
        if (error.statusCode === 416) return { bytes: Buffer.alloc(0), modifiedAt: 0 };
        throw error;
      }
    },
  };
};
