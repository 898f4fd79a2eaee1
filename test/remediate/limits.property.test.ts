import fc from "fast-check";
import { expect, test } from "vitest";
import { parseConfig } from "../../src/config/load.ts";
import { checkGates } from "../../src/gates/gates.ts";
import { RULES } from "../../src/rules/index.ts";
import { decode, encode, MAX_LEDGER_BYTES, roomForActions, sizeOf } from "../../src/store/document.ts";
import { countingWindow, prune } from "../../src/store/retention.ts";
import { TABLE_NAMES, Tables } from "../../src/store/tables.ts";

const MINUTE = 60_000;
const resourceNamed = (name, uid = name) => ({ kind: "FlinkDeployment", namespace: "flink", name, uid });

function intent(id, rule, resource, at, config, description = "Delete it") {
  const steps = [{ action: "delete", description, target: resource }];
  return {
    id,
    rule,
    purpose: "attempt",
    resource,
    at,
    countsUntil: at + countingWindow(config),
    planId: id,
    steps,
    landed: 0,
    phase: "intent",
  };
}

function restart(tables, now) {
  const [reopened, decoded] = [new Tables(), decode(encode(tables, now).text)];
  for (const name of TABLE_NAMES) reopened[name].merge(decoded[name]);
  return reopened;
}

const name = fc.constantFrom("a", "b", "c");
const happening = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({
      type: fc.constant("finding"),
      name,
      rule: fc.constantFrom(...RULES.slice(0, 2)),
      phase: fc.constantFrom("intent", "verified", "failed", "refused", "abandoned"),
    }),
  },
  { weight: 3, arbitrary: fc.record({ type: fc.constant("wait"), minutes: fc.integer({ min: 1, max: 100 }) }) },
  fc.record({ type: fc.constantFrom("restart", "sweep", "resume") }),
  fc.record({ type: fc.constant("recreate"), name }),
);
const limit = fc.record({ max: fc.integer({ min: 0, max: 5 }), per: fc.constantFrom("10m", "1h", "3h") });

test("no order of findings, sweeps, restarts and recreations exceeds a limit, or leaves budget unspent", () => {
  const property = fc.property(
    fc.record({ perResource: limit, global: limit }),
    fc.array(happening, { maxLength: 80, size: "max" }),
    (limits, happenings) => {
      const config = parseConfig({ limits });
      const { perResource, global } = config.limits;
      const [attempts, uids] = [[], { a: "a", b: "b", c: "c" }];
      let [tables, now] = [new Tables(), 1_800_000_000_000];
      for (const [index, { type, name, rule, phase, minutes }] of happenings.entries()) {
        if (type === "wait") now += minutes * MINUTE;
        if (type === "restart") tables = restart(tables, now);
        if (type === "sweep") prune(tables, config, now, (resource) => uids[resource.name] === resource.uid);
        if (type === "resume") tables.controls = { ...tables.controls, resume: { id: String(index) } };
        if (type === "recreate") uids[name] = `${name}${index}`;
        if (type !== "finding") continue;

        const action = intent(String(index), rule.id, resourceNamed(name, uids[name]), now, config);
        const block = checkGates({ finding: { ...action, rule }, tables, config, now });
        const within = (per) => attempts.filter(({ at }) => now - at < per);
        const onResource = within(perResource.per).filter(
          (each) => each.rule === rule.id && each.resource.name === name,
        );
        expect(block === undefined).toBe(onResource.length < perResource.max && within(global.per).length < global.max);
        if (block) continue;
        attempts.push(action);
        tables.actions.put(action.id, { ...action, phase });
      }
    },
  );
  fc.assert(property, { seed: 37_766, numRuns: 300 });
});

test("the ledger stays within its bound and keeps every attempt that counts, whatever else crowds it", () => {
  const property = fc.property(
    fc.integer({ min: 0, max: 1500 }),
    fc.integer({ min: 1, max: 3000 }),
    fc.boolean(),
    (crowd, wordiness, areSettled) => {
      const [tables, config, now] = [new Tables(), parseConfig({}), 1_800_000_000_000];
      let room = roomForActions(tables, now);
      for (let index = 0; index < crowd; index++) {
        const resource = resourceNamed(`job-${index}`);
        const reason = "é".repeat(wordiness);
        tables.incidents.put(resource.name, {
          id: resource.name,
          resource,
          rule: "r",
          verdict: "fix",
          mode: "enforce",
          reason,
          openedAt: now,
          announced: [],
        });
        tables.observations.put(resource.uid, {
          resource,
          jobId: "j",
          reconciledAt: 0,
          state: "FAILED",
          at: now,
          error: reason,
        });
        const action = intent(resource.name, "r", resource, now, config, reason);
        room -= sizeOf(action.id, action);
        if (room >= 0) tables.actions.put(action.id, areSettled ? { ...action, phase: "verified", landed: 1 } : action);
      }
      expect(encode(tables, now).bytes).toBeLessThanOrEqual(MAX_LEDGER_BYTES);
      expect(restart(tables, now).actions.size).toBe(tables.actions.size);
    },
  );
  fc.assert(property, { seed: 39_559, numRuns: 12 });
});

test("pruning forgets an attempt only once it no longer counts, also when the limits have grown", () => {
  const [tables, start] = [new Tables(), 1_800_000_000_000];
  const [short, long] = [parseConfig({}), parseConfig({ limits: { perResource: { per: "10d" } } })];
  tables.actions.put("x", { ...intent("x", "r", resourceNamed("a"), start, short), phase: "verified" });
  prune(tables, long, start + MINUTE, () => false);
  prune(tables, short, start + 9 * 24 * 60 * MINUTE, () => false);
  expect(tables.actions.size).toBe(1);
  prune(tables, short, start + 11 * 24 * 60 * MINUTE, () => false);
  expect(tables.actions.size).toBe(0);
});
