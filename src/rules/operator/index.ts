import type { Rule } from "../rule.ts";
import { operatorNotActing } from "./operator-not-acting.ts";

/** Faults of the operator itself. */
export const OPERATOR_RULES: readonly Rule[] = [operatorNotActing];
