import type { Incident, Phase } from "../store/records.ts";
import { describeSteps } from "./attempt.ts";
import type { Draft } from "./transition.ts";

/** The fault is there, and something keeps us from fixing it. Any change of evidence or policy can lead to another. */
const WAITING = ["NeedsPerson", "DryRun", "AwaitingApproval", "Blocked", "GaveUp"] as const;
/** A person's `fix`, a recovery or a deletion can come at any time. */
const ANY_TIME = ["Verifying", "Recovering", "Resolved"] as const;

/** The moves that an incident may make. It never goes back to Detected, and Resolved is its end. */
export const MOVES: Readonly<Record<Phase, readonly Phase[]>> = {
  Detected: [...WAITING, "Applying", ...ANY_TIME],
  NeedsPerson: [...WAITING, "Applying", ...ANY_TIME],
  DryRun: [...WAITING, "Applying", ...ANY_TIME],
  AwaitingApproval: [...WAITING, "Applying", ...ANY_TIME],
  Blocked: [...WAITING, "Applying", ...ANY_TIME],
  GaveUp: [...WAITING, "Applying", ...ANY_TIME],
  Applying: [...WAITING, ...ANY_TIME],
  Verifying: [...WAITING, "Applying", "Recovering", "Resolved"],
  Recovering: [...WAITING, "Applying", "Verifying", "Resolved"],
  Resolved: [],
};

export function checkMove(from: Phase, to: Phase): void {
  if (from !== to && !MOVES[from].includes(to)) throw new Error(`an incident cannot go from ${from} to ${to}`);
}

/** Something to announce, once in an incident for each key. */
export interface News extends Draft {
  key: string;
}

export const wouldFixKey = ({ rule, verdict }: Incident): string => `would-fix:${rule}:${verdict}`;

/**
 * What people hear when an incident enters its phase. Applying and Verifying are announced by their attempt,
 * AwaitingApproval by its proposal, and NeedsPerson by its finding.
 */
export function newsOfPhase(incident: Incident, steps: Draft["steps"] = [], validation = ""): News | undefined {
  const { phase, rule, verdict, gaveUp, waitingFor: { gate, reason } = {} } = incident;
  if (phase === "DryRun") {
    const would = verdict === "fix" ? "Would do this" : "Would ask for approval to do this";
    const detail = `${would}: ${describeSteps(steps)} ${validation}`;
    return { key: wouldFixKey(incident), type: "would-fix", gate, detail, steps };
  }
  if (phase === "GaveUp" && gaveUp) {
    const detail = `Gave up, because ${reason}. It needs a person; resume lets the rule try again.`;
    return { key: `gave-up:${rule}:${gaveUp.resumeId}`, type: "gave-up", gate, detail };
  }
  // A refusal is announced by its attempt.
  if (phase !== "Blocked" || gate === "refused") return undefined;
  return { key: `blocked:${rule}:${gate}`, type: "blocked", gate, detail: `Not fixing it: ${reason}.` };
}
