import { GetObjectCommand, ListObjectsV2Command, S3Client, S3ServiceException } from "@aws-sdk/client-s3";
import { type OpenBucket, START_BYTES } from "./bucket.ts";

export const openBucket: OpenBucket = ({ endpoint, region }, { bucket }) => {
  // The SDK's notice about Node 20 is no JSON, and would land in the middle of our log.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  const client = new S3Client({
    region: region ?? process.env.AWS_REGION ?? "us-east-1",
    ...(endpoint ? { endpoint, forcePathStyle: true } : { followRegionRedirects: true }),
    maxAttempts: 2,
    responseChecksumValidation: "WHEN_REQUIRED",
  });

  async function list(Prefix: string, MaxKeys: number, abortSignal: AbortSignal, ContinuationToken?: string) {
    const command = new ListObjectsV2Command({ Bucket: bucket, Prefix, Delimiter: "/", MaxKeys, ContinuationToken });
    const page = await client.send(command, { abortSignal });
    if (page.IsTruncated === undefined) throw new Error("the reply is not a listing");
    return page;
  }

  return {
    async *folders(prefix, pageSize, signal) {
      let token: string | undefined;
      do {
        const page = await list(prefix, pageSize, signal, token);
        token = page.IsTruncated ? page.NextContinuationToken : undefined;
        if (page.IsTruncated && !token) throw new Error("the listing was cut short");
        yield (page.CommonPrefixes ?? []).flatMap(({ Prefix }) => Prefix ?? []);
      } while (token);
    },

    async readStart(key, signal) {
      // A policy that allows listing only one prefix makes S3 answer a GET of a missing key with 403.
      const file = (await list(key, 1, signal)).Contents?.find(({ Key }) => Key === key);
      if (!file) return undefined;
      const modifiedAt = file.LastModified?.getTime() ?? 0;
      if (file.Size === 0) return { bytes: Buffer.alloc(0), modifiedAt };
      try {
        const command = new GetObjectCommand({ Bucket: bucket, Key: key, Range: `bytes=0-${START_BYTES - 1}` });
        const { Body } = await client.send(command, { abortSignal: signal });
        return { bytes: Buffer.from((await Body?.transformToByteArray()) ?? []), modifiedAt };
      } catch (error) {
        if (error instanceof S3ServiceException && error.name === "NoSuchKey") return undefined;
        throw error;
      }
    },
  };
};
