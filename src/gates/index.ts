import { breaker } from "./breaker.ts";
import { approval, audit, evidence, ignore, ledger, mode, person } from "./conditions.ts";
import { freeze } from "./freeze.ts";
import type { Block, Gate, Passage } from "./gate.ts";
import { givenUp, limits } from "./limits.ts";
import { pause } from "./pause.ts";
import { refused } from "./refused.ts";
import { storm } from "./storm.ts";
import { undo } from "./undo.ts";
import { verification } from "./verification.ts";

/** In order. A dry run passes the gates before `mode` too, so that it shows what would really happen. */
export const GATES: readonly Gate[] = [
  person,
  ignore,
  verification,
  undo,
  givenUp,
  pause,
  freeze,
  storm,
  breaker,
  limits,
  mode,
  ledger,
  audit,
  approval,
  refused,
  evidence,
];

/** The first objection. */
export function checkGates(passage: Passage, gates = GATES): Block | undefined {
  for (const { name, holdsCleanup, check } of gates) {
    const objection = holdsCleanup || passage.finding.purpose !== "cleanup" ? check(passage) : undefined;
    if (objection) return { gate: name, ...objection };
  }
  return undefined;
}
