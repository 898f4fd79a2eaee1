import { describe } from "../referee.ts";

export const titleOf = ({ rule, variant }) => (variant ? `${rule} (${variant})` : rule);

export function summarize({
  drill,
  operator,
  flink,
  withRemediator,
  withWebhook,
  passed,
  observations,
  seconds,
  failure,
  logs,
}) {
  const setting = `operator ${operator}${withWebhook ? " and its webhook" : ""}, Flink ${flink},`;
  return [
    `${passed ? "PASS" : "FAIL"} ${drill} on ${setting} ${withRemediator ? "with" : "without"} the remediator (${seconds} s)`,
    ...observations.map(
      (seen) => `${titleOf(seen)}: ${seen.outcome === "recovered" ? "recovered in " : ""}${describe(seen)}`,
    ),
    ...(passed ? [] : [failure, `logs: ${logs}`]),
  ].join("\n     ");
}
