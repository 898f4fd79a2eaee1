import { GoogleAuth } from "google-auth-library";
import { Fields } from "../../base/fields.ts";
import { type OpenBucket, START_BYTES } from "./bucket.ts";

const READ_ONLY = "https://www.googleapis.com/auth/devstorage.read_only";

export const openBucket: OpenBucket = ({ endpoint = "https://storage.googleapis.com" }, { bucket }) => {
  // No request of ours needs a project, and naming one spares the search for it.
  const auth = new GoogleAuth({ scopes: READ_ONLY, projectId: "unused" });
  const objects = `${endpoint.replace(/\/$/, "")}/storage/v1/b/${bucket}/o`;

  async function list(prefix: string, maxResults: number, signal: AbortSignal, pageToken?: string): Promise<Fields> {
    const params = { prefix, delimiter: "/", maxResults, ...(pageToken ? { pageToken } : {}) };
    const page = new Fields((await auth.request({ url: objects, params, signal, responseType: "json" })).data);
    if (page.raw.kind !== "storage#objects") throw new Error("the reply is not a listing");
    return page;
  }

  return {
    async *folders(prefix, pageSize, signal) {
      let token: string | undefined;
      do {
        const page = await list(prefix, pageSize, signal, token);
        token = page.text("nextPageToken");
        yield page.texts("prefixes");
      } while (token);
    },

    async readStart(key, signal) {
      // A GET answers 404 for a missing bucket too, and a listing tells the two apart.
      const file = (await list(key, 1, signal)).list("items").find(({ raw }) => raw.name === key);
      if (!file) return undefined;
      const modifiedAt = file.time("timeCreated") ?? 0;
      if (file.number("size") === 0) return { bytes: Buffer.alloc(0), modifiedAt };
      const { data, status } = await auth.request<ArrayBuffer>({
        url: `${objects}/${encodeURIComponent(key)}`,
        params: { alt: "media" },
        headers: { range: `bytes=0-${START_BYTES - 1}` },
        responseType: "arraybuffer",
        validateStatus: (code) => [200, 206, 404].includes(code),
        signal,
      });
      return status === 404 ? undefined : { bytes: Buffer.from(data), modifiedAt };
    },
  };
};
