import type { Config } from "../config/schema.ts";
import { evaluate, findCleanup } from "../detect/evaluate.ts";
import { checkIgnore, ignoresRule } from "../detect/ignore.ts";
import { KINDS, type ResourceName } from "../flink/names.ts";
import { type FlinkResource, readResource } from "../flink/resource.ts";
import { isWanted } from "../flink/state.ts";
import type { KubeClient } from "../kube/client.ts";
import { LiveSnapshot } from "../observe/live-snapshot.ts";
import { planIdOf } from "../plan/step.ts";
import type { Context, Finding } from "../rules/rule.ts";

/** All that a rule needs, apart from the inventory and the time. */
export type Surroundings = Omit<Context, "cache" | "now">;

export const planIdFor = ({ rule, resource, steps }: Finding): string => planIdOf(rule.id, resource.uid, steps);

export async function readAfresh(
  client: KubeClient,
  name: ResourceName,
  surroundings: Surroundings,
): Promise<{ resource: FlinkResource | undefined; context: Context }> {
  const { cache } = await LiveSnapshot.around(client, name);
  return { resource: cache.resource(name), context: { ...surroundings, cache, now: Date.now() } };
}

/**
 * A cache can be stale without knowing it, so a plan is drawn again from the API server before it is carried out.
 * Returns it with current preconditions, or undefined when it no longer stands.
 */
export async function confirm(
  finding: Finding,
  client: KubeClient,
  surroundings: Surroundings,
  config: Config,
): Promise<Finding | undefined> {
  if (finding.rule.urgent) return confirmResourceOnly(finding, client);
  const { resource, context } = await readAfresh(client, finding.resource, surroundings);
  const again =
    finding.purpose === "cleanup"
      ? await findCleanup(finding.resource, resource, context)
      : resource && (await evaluate(resource, context, config)).finding;
  if (!again || again.verdict !== finding.verdict || planIdFor(again) !== planIdFor(finding)) return undefined;
  return (await checkIgnore(again, resource, context.lookups)) ? undefined : { ...again, purpose: finding.purpose };
}

/** The steps' own preconditions cover their targets. Naming an owner that is gone would get the target collected. */
async function confirmResourceOnly(finding: Finding, client: KubeClient): Promise<Finding | undefined> {
  const { kind, namespace, name, uid } = finding.resource;
  const object = await client.get(KINDS[kind], namespace, name);
  const resource = object === undefined ? undefined : readResource(kind, object);
  const stands =
    resource?.uid === uid &&
    !resource.malformed &&
    isWanted(resource) &&
    !ignoresRule(resource.ignore, finding.rule.id);
  return stands ? finding : undefined;
}
