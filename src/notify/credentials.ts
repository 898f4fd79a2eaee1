import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { unescape as percentDecoded } from "node:querystring";
import { UserError } from "../base/errors.ts";
import { type Destination, isHeaderValue } from "../config/destination.ts";
import { isHttpUrl } from "../config/values.ts";

export interface Credentials {
  url: URL;
  /** With names in lower case. */
  headers: Record<string, string>;
  signingKey?: Buffer | undefined;
  routingKey?: string | undefined;
  ca?: string | undefined;
}

const PAGERDUTY_URL = "https://events.pagerduty.com/v2/enqueue";

function read(what: string, variable: string | undefined, file?: string): string | undefined {
  if (variable !== undefined) {
    const value = process.env[variable]?.trim();
    if (!value) throw new UserError(`the variable ${variable} is not set. Set it to the ${what}.`);
    return value;
  }
  try {
    return file === undefined ? undefined : readFileSync(file, "utf8").trim();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new UserError(`the file with its ${what} cannot be read (${code}). Check its path.`);
  }
}

function readUrl({ url, urlEnv, urlFile }: Destination): URL {
  const text = url ?? read("URL", urlEnv, urlFile) ?? PAGERDUTY_URL;
  if (!isHttpUrl(text)) throw new UserError("its URL is not an http or https URL.");
  return new URL(text);
}

function readHeaders(
  { headers = {}, headersEnv = {}, headersFile = {} }: Destination,
  url: URL,
): Record<string, string> {
  const result: Record<string, string> = {};
  const set = (name: string, value = ""): void => {
    if (!isHeaderValue(value)) throw new UserError(`its ${name} header must be one line of ASCII text.`);
    result[name.toLowerCase()] = value;
  };
  if (url.username || url.password) {
    set("authorization", `Basic ${Buffer.from(percentDecoded(`${url.username}:${url.password}`)).toString("base64")}`);
  }
  for (const [name, value] of Object.entries(headers)) set(name, value);
  for (const [name, variable] of Object.entries(headersEnv)) set(name, read(`${name} header`, variable));
  for (const [name, file] of Object.entries(headersFile)) set(name, read(`${name} header`, undefined, file));
  return result;
}

function readSigningKey({ secretEnv, secretFile }: Destination): Buffer | undefined {
  const key = read("signing secret", secretEnv, secretFile)?.replace(/^whsec_/, "");
  if (key === undefined) return undefined;
  if (/^[A-Za-z0-9+/]{8,}={0,2}$/.test(key)) return Buffer.from(key, "base64");
  throw new UserError(
    'its signing secret must be whsec_ and base64. Make one with: echo "whsec_$(openssl rand -base64 32)"',
  );
}

function readRoutingKey({ routingKeyEnv, routingKeyFile }: Destination): string | undefined {
  const key = read("routing key", routingKeyEnv, routingKeyFile);
  if (key === undefined || /^[\w-]+$/.test(key)) return key;
  throw new UserError("its routing key must be the integration key alone, with no spaces or quotes.");
}

function readCa({ caFile }: Destination): string | undefined {
  const pem = read("CA certificates", undefined, caFile);
  try {
    return pem !== undefined && new X509Certificate(pem) ? pem : undefined;
  } catch {
    throw new UserError("its caFile holds no certificate in PEM form.");
  }
}

/** Read for every delivery, so that a rotated Secret needs no restart. No message holds a value: the URL is a credential. */
export function readCredentials(destination: Destination, name: string): Credentials {
  try {
    const url = readUrl(destination);
    return {
      url,
      headers: readHeaders(destination, url),
      signingKey: readSigningKey(destination),
      routingKey: readRoutingKey(destination),
      ca: readCa(destination),
    };
  } catch (error) {
    throw error instanceof UserError ? new UserError(`alert destination ${name}: ${error.message}`) : error;
  }
}

/** A receiver's error may quote the request, whole or in part. */
export function withoutCredentials(text: string, { url, headers, signingKey, routingKey }: Credentials): string {
  const { href, host, hostname, pathname, search, password, searchParams } = url;
  const whole = [href, host, hostname, pathname, search, password, ...searchParams.values(), ...Object.values(headers)];
  const parts = [pathname, ...Object.values(headers)]
    .flatMap((each) => each.split(/[/ ]/))
    .filter((part) => part.length >= 8);
  return [...whole, ...parts, routingKey ?? "", signingKey?.toString("base64") ?? ""]
    .filter((secret) => secret.length >= 4)
    .flatMap((secret) => [secret, percentDecoded(secret), encodeURIComponent(secret)])
    .sort((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text);
}
