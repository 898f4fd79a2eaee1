import type { Step } from "../../plan/step.ts";
import type { Diagnosis } from "../rule.ts";

type Evidence = readonly (string | false | undefined)[];

const present = (evidence: Evidence): string[] => evidence.filter((line): line is string => Boolean(line));

export const fix = (reason: string, evidence: Evidence, steps: Step[]): Diagnosis => ({
  verdict: "fix",
  reason,
  evidence: present(evidence),
  steps,
});

export const approve = (reason: string, evidence: Evidence, steps: Step[]): Diagnosis => ({
  ...fix(reason, evidence, steps),
  verdict: "approve",
});

export const alert = (reason: string, evidence: Evidence): Diagnosis => ({
  ...fix(reason, evidence, []),
  verdict: "alert",
});

/** Adds the cause's id, and what to do next. */
export const explained = (diagnosis: Diagnosis, cause: string, ...advice: string[]): Diagnosis => ({
  ...diagnosis,
  cause,
  advice,
});

export const unknown = ({ why }: { why: string }): string => `Unknown: ${why}`;
