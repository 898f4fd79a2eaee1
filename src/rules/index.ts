import { DEAD_END_RULES } from "./dead-ends/index.ts";
import { HEALTH_RULES } from "./health/index.ts";
import { stuckUnexplained } from "./health/stuck-unexplained.ts";
import { OPERATOR_RULES } from "./operator/index.ts";
import { RESCUE_RULES } from "./rescue/index.ts";
import type { Rule, Severity } from "./rule.ts";

/** The most specific first: a resource gets the finding of the first rule that matches. */
export const RULES: readonly Rule[] = [
  ...DEAD_END_RULES,
  ...RESCUE_RULES,
  ...HEALTH_RULES,
  ...OPERATOR_RULES,
  stuckUnexplained,
];

export const findRule = (id: string): Rule | undefined => RULES.find((rule) => rule.id === id);

/** A ledger may name a rule that this release does not have. */
export const severityOf = (id: string | undefined, isPreventive = false): Severity =>
  isPreventive ? "info" : (findRule(id ?? "")?.severity ?? "warning");
