import * as z from "zod";
import { DAY } from "../base/duration.ts";
import { checked, count, duration, section, text, urlTemplate } from "./values.ts";

const withPlaceholders = urlTemplate("name", "namespace", "port");
const restUrl = checked(
  "an http or https URL, whose only placeholders are {name}, {namespace}, {port} and a leading {scheme}",
  (template) => withPlaceholders.safeParse(template.replace(/^\{scheme\}/, "http")).success,
);

// Templates often put every value in quotes.
const onOrOff = z.preprocess(
  (value) => (value === "true" || value === "false" ? value === "true" : value),
  z.boolean("must be true or false"),
);

const restTls = section({
  caFile: text.optional(),
  certFile: text.optional(),
  keyFile: text.optional(),
  serverName: text.optional(),
}).refine(({ certFile, keyFile }) => (certFile === undefined) === (keyFile === undefined), {
  error: "must have both certFile and keyFile, or neither",
});

/** The keys that say how to see inside jobs. */
export const samplingShape = {
  flinkRestUrl: restUrl.optional(),
  flinkRestTls: restTls.optional(),
  readLogs: onOrOff.default(true),
  checkpoints: section({ every: duration(100, DAY).prefault("1m"), concurrency: count(0).default(16) }).prefault({}),
};
