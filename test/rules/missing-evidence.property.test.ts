import fc from "fast-check";
import { expect, test } from "vitest";
import { keyOf } from "../../src/flink/names.ts";
import { RECORDINGS } from "../../tools/lab/recordings.ts";
import { Scene } from "./scene.ts";

const BOLDNESS = { alert: 0, approve: 1, fix: 2 };
/** Sentences that say that something does not exist. Only a read can support one. */
const ABSENCE = /\b(?:no|not|none|nothing|never|gone|absent|missing|lost|without)\b/i;
/** Sentences that say what was not read, or that pass on the cluster's own words. */
const NO_CLAIM = /Unknown|\bnot read\b|^Event |status\.error/;

/** What a sentence would name if it rested on that kind or look-up. */
const SUBJECTS = [
  [/\bEvent/, ["Event"]],
  [/\bpods?\b/i, ["Pod", "pods"]],
  [/\bHA\b|ConfigMap/, ["ConfigMap", "configMap"]],
  [/HA (?:ConfigMap|data)/, ["haConfigMaps"]],
  [/\bDeployment\b/, ["Deployment"]],
  [/\bNode\b/, ["Node", "node"]],
  [/REST/, ["jobs"]],
];
const restsOn = (claim, lost) =>
  SUBJECTS.some(([words, sources]) => words.test(claim) && sources.some((each) => lost.includes(each)));

const recorded = new Map();

/** A recording with some evidence taken away. A dump that has lost a kind is no longer complete. */
function sceneOf(name, { kinds = [], lookups = [] } = {}) {
  if (!recorded.has(name)) recorded.set(name, new Scene(name));
  const scene = Object.create(recorded.get(name));
  scene.isComplete = kinds.length === 0;
  scene.remove(({ kind }) => kinds.includes(kind));
  scene.unreadable = lookups;
  return scene;
}

const findingsOf = async (scene) => new Map((await scene.scan()).findings.map((each) => [keyOf(each.resource), each]));
const claimsOf = (finding) => (finding?.evidence ?? []).filter((line) => ABSENCE.test(line) && !NO_CLAIM.test(line));

async function offences(name, loss, whole) {
  const [found, lost] = [[], [...(loss.kinds ?? []), ...(loss.lookups ?? [])]];
  for (const [key, finding] of await findingsOf(sceneOf(name, loss))) {
    const before = whole.get(key);
    const where = `${name} without ${lost}: ${finding.rule.id} on ${key}`;
    if (BOLDNESS[finding.verdict] > BOLDNESS[before?.verdict ?? "alert"])
      found.push(`${where} says ${finding.verdict}`);
    // A less specific rule may take over. Where the whole evidence leaves it silent, its sentences must rest on what is left.
    const supported = before?.rule === finding.rule ? before : await findingOfRule(name, finding);
    const added = claimsOf(finding).filter((claim) =>
      supported ? !supported.evidence.includes(claim) : restsOn(claim, lost),
    );
    found.push(...added.map((claim) => `${where} claims "${claim}"`));
  }
  return found;
}

async function findingOfRule(name, { rule, resource }) {
  const context = sceneOf(name).context();
  const tuning = { after: rule.after, thresholds: rule.thresholds ?? {}, restore: "approve" };
  return rule.detect(context.cache.resource(resource), context, tuning)?.diagnose();
}

test.each(Object.keys(RECORDINGS))("less evidence never makes a verdict bolder or adds a claim: %s", async (name) => {
  const scene = sceneOf(name);
  const whole = await findingsOf(scene);
  const kinds = [...new Set(scene.items.map(({ kind }) => kind))];
  const lookups = Object.keys(scene.context().lookups).filter((lookup) => lookup !== "isSuspect");
  const mixed = fc.sample(fc.record({ kinds: fc.subarray(kinds), lookups: fc.subarray(lookups) }), {
    seed: 11,
    numRuns: 12,
  });
  const losses = [
    ...kinds.map((kind) => ({ kinds: [kind] })),
    ...lookups.map((lookup) => ({ lookups: [lookup] })),
    ...mixed,
  ];
  const found = [];
  for (const loss of losses) found.push(...(await offences(name, loss, whole)));
  expect(found).toEqual([]);
});
