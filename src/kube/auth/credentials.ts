import { readFileSync } from "node:fs";
import type { OutgoingHttpHeaders } from "node:http";
import { SECOND } from "../../base/duration.ts";
import type { ClusterAccess, Entry } from "../kubeconfig.ts";

/** What a plugin or an identity provider hands out. */
export interface Issued {
  token?: string | undefined;
  cert?: string | undefined;
  key?: string | undefined;
  /** Infinite if it is good until the API server refuses it. */
  expiresAt: number;
}

export interface Identity {
  headers: OutgoingHttpHeaders;
  cert: string | undefined;
  key: string | undefined;
}

/** How long a failed login stands before the next is tried. */
const LOGIN_BACKOFF = 5 * SECOND;

/** A kubeconfig user's credentials. Files are read at each call, as they rotate; a login is kept until it expires. */
export class Credentials {
  #login: { result: Promise<Issued | undefined>; expiresAt: number } | undefined;

  constructor(
    private readonly access: ClusterAccess,
    private readonly signal: AbortSignal,
  ) {}

  async current(): Promise<Identity> {
    const { user } = this.access;
    const [cert, key] = [user.pem("client-certificate"), user.pem("client-key")];
    const stored = storedAuthorization(user);
    // As in kubectl, credentials that are written down win over a plugin.
    const issued = stored || (cert && user.fields.has("exec")) ? undefined : await this.#issued();
    const authorization = stored ?? (issued?.token && `Bearer ${issued.token}`);
    return {
      headers: { ...(authorization && { authorization }), ...impersonation(user) },
      cert: issued?.cert ?? cert,
      key: issued?.key ?? key,
    };
  }

  #issued(): Promise<Issued | undefined> {
    if (this.#login && Date.now() < this.#login.expiresAt) return this.#login.result;
    const login = { result: this.#logIn(), expiresAt: Number.POSITIVE_INFINITY };
    this.#login = login;
    login.result.then(
      (issued) => Object.assign(login, { expiresAt: issued?.expiresAt ?? login.expiresAt }),
      () => Object.assign(login, { expiresAt: Date.now() + LOGIN_BACKOFF }),
    );
    return login.result;
  }

  async #logIn(): Promise<Issued | undefined> {
    const { user } = this.access;
    if (user.fields.has("exec")) return (await import("./exec-plugin.ts")).runPlugin(this.access, this.signal);
    const provider = user.fields.at("auth-provider").text("name");
    if (provider === "oidc") return (await import("./oidc.ts")).oidcToken(user, this.signal);
    if (provider) throw new Error(`the auth-provider ${provider} was removed from kubectl; use its exec plugin`);
    return undefined;
  }
}

function storedAuthorization(user: Entry): string | undefined {
  const { fields } = user;
  const tokenFile = fields.text("tokenFile") ?? fields.text("token-file");
  const token = tokenFile ? readFileSync(user.resolve(tokenFile), "utf8") : fields.text("token");
  if (token) return `Bearer ${token.trim()}`;
  const name = fields.text("username");
  return name && `Basic ${Buffer.from(`${name}:${fields.text("password") ?? ""}`).toString("base64")}`;
}

function impersonation({ fields }: Entry): OutgoingHttpHeaders {
  const extra = fields.at("as-user-extra");
  const headers: [string, string[]][] = [
    ["user", [fields.text("as") ?? []].flat()],
    ["uid", [fields.text("as-uid") ?? []].flat()],
    ["group", fields.texts("as-groups")],
    ...Object.keys(extra.raw).map((key): [string, string[]] => [`extra-${encodeURIComponent(key)}`, extra.texts(key)]),
  ];
  const present = headers.filter(([, values]) => values.length > 0);
  return Object.fromEntries(present.map(([name, values]) => [`impersonate-${name}`, values]));
}
