import { readFileSync } from "node:fs";
import { UserError } from "../../base/errors.ts";
import type { Destination } from "../../config/destination.ts";
import { isHttpUrl } from "../../config/values.ts";

export interface Credentials {
  url: URL;
  signingKey: Buffer | undefined;
}

export { nameOf } from "../../config/destination.ts";

/** Read for every delivery, so that a rotated Secret needs no restart. No message holds a value: the URL is a credential. */
export function readCredentials(destination: Destination, name: string): Credentials {
  const read = (what: string, variable: string | undefined, file: string | undefined): string | undefined => {
    if (variable !== undefined) {
      return process.env[variable]?.trim() || fail(`the variable ${variable} is not set. Set it to the ${what}.`);
    }
    try {
      return file === undefined ? undefined : readFileSync(file, "utf8").trim();
    } catch (error) {
      return fail(
        `the file with its ${what} cannot be read (${(error as NodeJS.ErrnoException).code}). Check its path.`,
      );
    }
  };
  const fail = (problem: string): never => {
    throw new UserError(`alert destination ${name}: ${problem}`);
  };

  const url = destination.url ?? read("URL", destination.urlEnv, destination.urlFile) ?? "";
  if (!isHttpUrl(url)) fail("its URL is not an http or https URL.");
  const key = read("signing secret", destination.secretEnv, destination.secretFile)?.replace(/^whsec_/, "");
  if (key !== undefined && !/^[A-Za-z0-9+/]{8,}={0,2}$/.test(key)) {
    fail('its signing secret must be whsec_ and base64. Make one with: echo "whsec_$(openssl rand -base64 32)"');
  }
  return { url: new URL(url), signingKey: key === undefined ? undefined : Buffer.from(key, "base64") };
}
