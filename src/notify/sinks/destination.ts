import { SECOND } from "../../base/duration.ts";
import type { Destination } from "../../config/destination.ts";
import type { Reporter, Transition } from "../../remediate/transition.ts";
import { SEVERITIES, type Severity } from "../../rules/rule.ts";
import type { Origin } from "../payload.ts";
import { readCredentials } from "./credentials.ts";
import { Delivery, type DeliveryOptions } from "./delivery.ts";
import { SlackComposer } from "./slack.ts";
import { webhookMessage } from "./webhook.ts";

/** The part of a transition that is for this destination, if any. */
export function select(
  transition: Transition,
  { namespaces, rules, minSeverity }: Destination,
): Transition | undefined {
  const { type, items, resource, rule, severity, ignored } = transition;
  const wants = (namespace: string | undefined, rule: string | undefined, severity: Severity): boolean =>
    (!namespaces || namespaces.includes(namespace ?? "")) &&
    (!rules || rules.includes(rule ?? "")) &&
    SEVERITIES.indexOf(severity) >= SEVERITIES.indexOf(minSeverity);
  if (type === "test") return transition;
  if (!items) return !ignored && wants(resource?.namespace, rule, severity) ? transition : undefined;
  // A storm is critical whatever its parts are, and whoever hears of its start needs to hear of its end.
  const weigh = (own: Severity): Severity => (type === "digest" ? own : "critical");
  const wanted = items.filter((item) => wants(item.namespace, item.rule, weigh(item.severity)));
  const isWanted = wanted.length > 0 || wants(undefined, undefined, weigh(severity));
  return isWanted ? { ...transition, items: wanted } : undefined;
}

/** Like `select`, but whoever has heard of an incident also hears of its end, even if its rule has changed since. */
function selector(destination: Destination): (transition: Transition) => Transition | undefined {
  const heardOf = new Set<string | undefined>();
  return (transition) => {
    const { type, incident, ignored } = transition;
    if (type === "resolved" && heardOf.delete(incident) && !ignored) return transition;
    const selected = select(transition, destination);
    if (selected && incident && type !== "resolved") heardOf.add(incident);
    return selected;
  };
}

/** Throws at once when the destination's URL or secret cannot be read. */
export function alertReporter(
  destination: Destination,
  name: string,
  origin: Origin,
  options: DeliveryOptions,
): Required<Reporter> {
  const credentials = () => readCredentials(destination, name);
  credentials();
  // Slack takes one message a second, and short bursts.
  const delivery = new Delivery(
    destination.type === "slack" ? { gapMs: SECOND, burst: 10, capacity: 200, ...options } : options,
  );
  const slack = new SlackComposer(origin, (message) =>
    delivery.enqueue(() => ({
      url: credentials().url,
      headers: { "content-type": "application/json" },
      body: JSON.stringify(message),
    })),
  );
  const pick = selector(destination);
  return {
    report(transition) {
      const selected = pick(transition);
      if (selected && destination.type === "slack") slack.add(selected);
      else if (selected) delivery.enqueue(webhookMessage(selected, origin, credentials));
    },
    drain() {
      slack.flush();
      return delivery.drain();
    },
  };
}
