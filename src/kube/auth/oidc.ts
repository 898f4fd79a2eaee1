import { realpathSync, renameSync, statSync, writeFileSync } from "node:fs";
import { parseDocument } from "yaml";
import { SECOND } from "../../base/duration.ts";
import { messageOf } from "../../base/errors.ts";
import { Fields, parseJson, valueAt } from "../../base/fields.ts";
import { type Exchange, readBody, send } from "../../base/http.ts";
import { createAgent } from "../agent.ts";
import { type Entry, readKubeconfig } from "../kubeconfig.ts";
import { proxyFromEnvironment } from "../proxy.ts";
import type { Issued } from "./credentials.ts";

const EXPIRY_MARGIN = 10 * SECOND;

type Ask = (url: string, exchange?: Partial<Exchange>) => Promise<Fields>;

/** The token of the `oidc` auth-provider, refreshed if it has expired. */
export async function oidcToken(user: Entry, signal: AbortSignal): Promise<Issued> {
  const settings = user.fields.at("auth-provider").at("config");
  const stored = issued(settings.text("id-token"));
  if (Date.now() < stored.expiresAt) return stored;
  const refreshToken = settings.text("refresh-token");
  if (!refreshToken) throw new Error("the OIDC token has expired, and there is no refresh-token; log in again");

  const ca = user.pem("idp-certificate-authority", settings);
  const reply = await refresh(settings, refreshToken, async (address, exchange) => {
    const url = new URL(address);
    const agent = await createAgent(url, proxyFromEnvironment(url));
    try {
      const response = await send(url, { timeoutMs: 30 * SECOND, ca, agent, signal, ...exchange });
      return new Fields(parseJson(await readBody(response, 2 ** 20)));
    } finally {
      agent.destroy();
    }
  });
  const token = reply.text("id_token");
  if (!token) throw new Error(`the OIDC token cannot be refreshed: ${reply.text("error") ?? "no id_token came back"}`);
  const tokens = { "id-token": token, "refresh-token": reply.text("refresh_token") ?? refreshToken };
  Object.assign(settings.raw, tokens);
  try {
    save(user, tokens);
  } catch (error) {
    process.stderr.write(`warning: the refreshed OIDC token cannot be saved in ${user.file}: ${messageOf(error)}\n`);
  }
  return issued(token);
}

function issued(token = ""): Issued {
  const claims = parseJson(Buffer.from(token.split(".")[1] ?? "", "base64url").toString());
  return { token, expiresAt: Number(valueAt(claims, ["exp"]) ?? 0) * SECOND - EXPIRY_MARGIN };
}

async function refresh(settings: Fields, refreshToken: string, ask: Ask): Promise<Fields> {
  const issuer = settings.requiredText("idp-issuer-url").replace(/\/$/, "");
  const endpoint = (await ask(`${issuer}/.well-known/openid-configuration`)).text("token_endpoint");
  if (!endpoint) throw new Error(`the OIDC issuer ${issuer} names no token_endpoint`);
  const [id, secret = ""] = [settings.requiredText("client-id"), settings.text("client-secret")];
  const post = (form: Record<string, string>, auth?: string): Promise<Fields> =>
    ask(endpoint, {
      method: "POST",
      auth,
      headers: { "content-type": "application/x-www-form-urlencoded" },
      body: String(new URLSearchParams({ grant_type: "refresh_token", refresh_token: refreshToken, ...form })),
    });
  // Providers take the client's secret in one of two places, and kubectl tries them in this order.
  const reply = await post({}, `${encodeURIComponent(id)}:${encodeURIComponent(secret)}`);
  return reply.has("id_token") ? reply : post({ client_id: id, ...(secret && { client_secret: secret }) });
}

/** A refresh token may be good only once, so keeping the new one to ourselves would log kubectl out. */
function save(user: Entry, tokens: Record<string, string>): void {
  const file = realpathSync(user.file);
  const text = readKubeconfig(file);
  const document = parseDocument(text, { uniqueKeys: false });
  const index = new Fields(document.toJS()).list("users").findIndex(({ raw }) => raw.name === user.name);
  if (index === -1) throw new Error("its user is gone");
  for (const [key, value] of Object.entries(tokens)) {
    document.setIn(["users", index, "user", "auth-provider", "config", key], value);
  }
  const isJson = text.trimStart().startsWith("{");
  const draft = `${file}.${process.pid}`;
  const content = isJson ? JSON.stringify(document, null, 2) : document.toString({ lineWidth: 0, indentSeq: false });
  writeFileSync(draft, content, { mode: statSync(file).mode });
  renameSync(draft, file);
}
