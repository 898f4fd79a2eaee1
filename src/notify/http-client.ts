import { rootCertificates } from "node:tls";
import { setFlagsFromString } from "node:v8";
import { EnvHttpProxyAgent } from "undici";

// undici parses HTTP in WebAssembly. Optimizing that code takes 35 MiB for a moment, and gains nothing at our rates.
setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering");

const MAX_REPLY_BYTES = 8192;

export interface Reply {
  status: number;
  retryAfter: string | undefined;
  isHtml: boolean;
  /** The start of the body. */
  text: string;
}

/** Keeps connections open, goes by HTTPS_PROXY, HTTP_PROXY and NO_PROXY, and follows no redirect. */
export class HttpClient {
  readonly #agent: EnvHttpProxyAgent;

  constructor(readonly ca: string | undefined) {
    const tls = ca ? { ca: [...rootCertificates, ca] } : {};
    // Many proxies allow a tunnel only to port 443, so plain HTTP is forwarded instead.
    this.#agent = new EnvHttpProxyAgent({ connect: tls, requestTls: tls, proxyTls: tls, proxyTunnel: false });
  }

  async post(url: URL, headers: Record<string, string>, body: string, signal: AbortSignal): Promise<Reply> {
    const path = url.pathname + url.search;
    const reply = await this.#agent.request({ origin: url.origin, path, method: "POST", headers, body, signal });
    let start = Buffer.alloc(0);
    try {
      for await (const chunk of reply.body as AsyncIterable<Buffer>) {
        start = Buffer.concat([start, chunk]);
        if (start.length >= MAX_REPLY_BYTES) break;
      }
    } catch {
      // The status decides, even when the body is cut short.
      start = Buffer.alloc(0);
    }
    return {
      status: reply.statusCode,
      retryAfter: reply.headers["retry-after"]?.toString(),
      isHtml: String(reply.headers["content-type"]).includes("html"),
      text: start.toString("utf8", 0, MAX_REPLY_BYTES),
    };
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }
}
