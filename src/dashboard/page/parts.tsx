import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { formatDuration, MINUTE, SECOND } from "../../base/duration.ts";
import { startOf } from "../../status/outcomes.ts";
import type { Phase } from "../../store/records.ts";
import type { Availability, IncidentSummary } from "../api.ts";

export type Tone = "good" | "bad" | "warn" | "busy" | "calm" | "other";

export const PHASES: Record<Phase, [label: string, tone: Tone]> = {
  Detected: ["Detected", "warn"],
  NeedsPerson: ["Needs a person", "bad"],
  DryRun: ["Dry run", "other"],
  AwaitingApproval: ["Awaiting approval", "warn"],
  Blocked: ["Blocked", "warn"],
  Applying: ["Applying", "busy"],
  Verifying: ["Verifying", "busy"],
  Recovering: ["Recovering", "busy"],
  GaveUp: ["Gave up", "bad"],
  Resolved: ["Resolved", "good"],
};

/** Seconds matter only in the first minute. */
export function roughly(ms: number): string {
  const unit = ms < MINUTE ? SECOND : MINUTE;
  return formatDuration(Math.floor(ms / unit) * unit);
}

export const durationOf = (incident: IncidentSummary): string =>
  roughly((incident.endedAt ? Date.parse(incident.endedAt) : Date.now()) - startOf(incident));

export function PhaseBadge({ phase, ignored }: IncidentSummary): JSX.Element {
  const [label, tone] = ignored && phase !== "Resolved" ? ["Ignored", "calm"] : PHASES[phase];
  return <span class={`badge ${tone}`}>{label}</span>;
}

export function Card(props: { title: string; aside?: ComponentChildren; children: ComponentChildren }): JSX.Element {
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.aside}
      </header>
      {props.children}
    </section>
  );
}

export const Empty = ({ children }: { children: ComponentChildren }): JSX.Element => <p class="empty">{children}</p>;

/** Shows its children only when they rest on something that was read. */
export function WhenRead({ list, children }: { list: Availability; children: ComponentChildren }): JSX.Element {
  if (list.state === "ready") return <>{children}</>;
  return <Empty>{list.state === "loading" ? "Loading…" : "Not available. The note above says why."}</Empty>;
}

export function Copyable({ text, label }: { text: string; label: string }): JSX.Element {
  const code = useRef<HTMLElement>(null);
  const [result, setResult] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setResult(undefined), 2 * SECOND);
    return () => clearTimeout(timer);
  }, [result]);
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      setResult("Copied");
    } catch {
      if (code.current) getSelection()?.selectAllChildren(code.current);
      setResult("Selected");
    }
  };
  return (
    <div class="copyable">
      <code ref={code}>{text}</code>
      <button type="button" onClick={copy} aria-label={`${result ?? "Copy"}: ${label}`} aria-live="polite">
        {result ?? "Copy"}
      </button>
    </div>
  );
}
