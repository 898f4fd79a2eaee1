import { type Settings, settingText } from "./settings.ts";

export interface Endpoint {
  scheme: "http" | "https";
  port: string;
}

/** Where a JobManager with these settings serves its REST API. */
export const endpointOf = (settings: Settings): Endpoint => ({
  scheme: settingText(settings, "restTls", "legacyTls")?.toLowerCase() === "true" ? "https" : "http",
  port: /^\d{1,5}$/.exec(settingText(settings, "restPort") ?? "")?.[0] ?? "8081",
});
