import * as z from "zod";
import { isRecord, MalformedError } from "../base/fields.ts";
import type { BlindSpots } from "../flink/cache.ts";
import { KINDS, type Kind } from "../flink/names.ts";
import { isUnknown, Unknown } from "../flink/unknown.ts";
import type { Lookups } from "../flink/view.ts";

export const SAVED_SCAN = { apiVersion: "flink-remediator.io/v1alpha1", kind: "SavedScan" } as const;

const savedScanSchema = z.object({
  savedAt: z.iso.datetime(),
  operatorVersion: z.string().optional(),
  /** For each namespace: the kinds that were read, and why the others were not. */
  namespaces: z.record(z.string(), z.object({ kinds: z.array(z.string()), unread: z.record(z.string(), z.string()) })),
  /** For each look-up that was made: null, or why it failed. */
  lookups: z.record(z.string(), z.string().nullable()),
  notes: z.array(z.string()),
});

/** What `scan --save` read, and what it could not. With it, a saved file tells absent from unread by itself. */
export type SavedScan = z.infer<typeof savedScanSchema>;

export function readSavedScan(object: Record<string, unknown>): SavedScan {
  const { data, error } = savedScanSchema.safeParse(object);
  if (!data) throw new MalformedError(`its ${error?.issues[0]?.path.join(".")} is not as scan --save writes it`);
  return data;
}

export function coverageOf(
  blindSpot: BlindSpots,
  kinds: readonly Kind[],
  namespace: string,
): SavedScan["namespaces"][string] {
  const gaps = kinds.map((kind) => ({ kind, why: blindSpot(kind, namespace)?.why }));
  return {
    kinds: gaps.filter(({ why }) => why === undefined).map(({ kind }) => kind),
    unread: Object.fromEntries(gaps.flatMap(({ kind, why }) => (why === undefined ? [] : [[kind, why]]))),
  };
}

export function savedGap({ namespaces }: SavedScan, kind: Kind, namespace: string): Unknown | undefined {
  const coverage = Object.hasOwn(namespaces, namespace) ? namespaces[namespace] : undefined;
  if (coverage?.kinds.includes(kind)) return undefined;
  return new Unknown(coverage?.unread[kind] ?? `the saved scan did not read ${KINDS[kind].plural} in ${namespace}`);
}

/** Passes the answer of every look-up that makes a request through `around`, with a key that names the question. */
function intercept(lookups: Lookups, around: (key: string, answer: Promise<unknown>) => Promise<unknown>): Lookups {
  const nameOf = (argument: unknown): unknown =>
    isRecord(argument) && "name" in argument ? [argument.kind, argument.namespace, argument.name].join("/") : argument;
  const wrapped = Object.entries(lookups).map(([name, lookup]: [string, (...parts: unknown[]) => unknown]) => [
    name,
    (...parts: unknown[]): unknown => {
      const answer = lookup(...parts);
      return answer instanceof Promise ? around(`${name} ${JSON.stringify(parts.map(nameOf))}`, answer) : answer;
    },
  ]);
  return Object.fromEntries(wrapped);
}

export const recordingInto = (outcomes: SavedScan["lookups"], lookups: Lookups): Lookups =>
  intercept(lookups, async (key, pending) => {
    const answer = await pending;
    outcomes[key] = isUnknown(answer) ? answer.why : null;
    return answer;
  });

/** A look-up that the saved scan never made, or that failed then, has no objects in the file, and is unknown. */
export const limitedTo = (saved: () => SavedScan | undefined, lookups: Lookups): Lookups =>
  intercept(lookups, async (key, pending) => {
    const [answer, scan] = [await pending, saved()];
    const failure = scan?.lookups[key];
    if (!scan || failure === null || (isUnknown(answer) && answer.why === failure)) return answer;
    return new Unknown(failure ?? `the saved scan did not look up ${key}`);
  });
