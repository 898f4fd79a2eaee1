import { RULES } from "../rules/index.ts";
import type { Diagnosis, Rule, Severity, Tuning } from "../rules/rule.ts";
import type { Config, Mode } from "./schema.ts";

interface Subject {
  namespace: string;
  labels?: Readonly<Record<string, unknown>>;
}

export const isOff = (config: Config, rule: Rule): boolean => config.rules[rule.id]?.mode === "off";

export const afterOf = (config: Config, rule: Rule): number => config.rules[rule.id]?.after ?? rule.after;

export function tuningOf(config: Config, rule: Rule): Tuning {
  const own = config.rules[rule.id]?.thresholds;
  return { after: afterOf(config, rule), thresholds: own ?? rule.thresholds ?? {}, restore: config.restore };
}

export const severityFor = (config: Config, rule: Rule, { severity, preventive }: Diagnosis): Severity =>
  preventive ? "info" : (config.rules[rule.id]?.severity ?? severity ?? rule.severity);

/** The furthest that the rule may go on any resource. A rule that is off still clears its leftovers, in the file's mode. */
export function widestModeOf(config: Config, rule: Rule): Mode {
  const own = config.rules[rule.id]?.mode;
  return config.forcesDryRun || own === undefined || own === "off" ? config.mode : own;
}

export const writingRules = (config: Config): Rule[] =>
  RULES.filter(
    (rule) => rule.permissions.length > 0 && !isOff(config, rule) && widestModeOf(config, rule) !== "dry-run",
  );

export function modeOf(config: Config, rule: Rule, { namespace, labels = {} }: Subject): Mode {
  const scope = config.rules[rule.id]?.enforceOn ?? config.enforceOn;
  const isInScope = (scope?.namespaces?.includes(namespace) ?? true) && (scope?.labelSelector?.(labels) ?? true);
  return isInScope ? widestModeOf(config, rule) : "dry-run";
}
