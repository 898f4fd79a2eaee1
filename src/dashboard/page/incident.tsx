import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { plural } from "../../base/text.ts";
import type { TimelineEntry } from "../../status/flink-incident.ts";
import { beganEarlier, ENDING_TEXT } from "../../status/outcomes.ts";
import type { IncidentDetail } from "../api.ts";
import { usePolled } from "./hooks.ts";
import { Copyable, durationOf, Empty, PhaseBadge, type Tone } from "./parts.tsx";

const TONES: [Tone, string[]][] = [
  ["good", ["verified", "resolved"]],
  ["busy", ["approved", "acted"]],
  ["other", ["would-fix"]],
  ["warn", ["blocked", "approval-needed", "undone"]],
  ["bad", ["opened", "refused", "verification-failed", "gave-up"]],
];
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

function Moment({ at, type, detail, by }: TimelineEntry): JSX.Element {
  return (
    <li class={TONES.find(([, types]) => types.includes(type))?.[0] ?? "calm"}>
      <strong>{type.replaceAll("-", " ")}</strong>{" "}
      <time class="muted" dateTime={at} title={at}>
        {TIME.format(new Date(at))}
      </time>
      {by && <span class="muted"> · {by}</span>}
      <div>{detail}</div>
    </li>
  );
}

function Lines({ title, lines }: { title: string; lines: string[] }): JSX.Element | null {
  if (lines.length === 0) return null;
  return (
    <>
      <h3>{title}</h3>
      <ul class="lines">
        {lines.map((line, index) => (
          <li key={index}>{line}</li>
        ))}
      </ul>
    </>
  );
}

function Detail(incident: IncidentDetail): JSX.Element {
  const { resource, rule, cause, causeText, reason, since, endedAt, endedBy, waitingFor, omitted } = incident;
  const state = endedAt ? `${ENDING_TEXT[endedBy ?? "unknown"]} after` : "open for";
  // The reason stands at the top already.
  const timeline = incident.timeline.map((entry) => (entry.detail === reason ? { ...entry, detail: "" } : entry));
  return (
    <>
      <header>
        <h2>
          {resource.namespace}/{resource.name}
        </h2>
        <PhaseBadge {...incident} />
      </header>
      <p class="muted facts">
        {[resource.kind, rule, cause !== "unknown" && cause !== rule && cause, `${state} ${durationOf(incident)}`]
          .filter(Boolean)
          .join(" · ")}
      </p>
      <p>{reason}</p>
      {causeText && <pre>{causeText}</pre>}
      {waitingFor && <p class="muted">Waiting: {waitingFor.reason}.</p>}
      {incident.commands.map(({ purpose, command }) => (
        <div key={purpose}>
          <h3>{purpose}</h3>
          <Copyable text={command} label={purpose} />
        </div>
      ))}
      <h3>Timeline</h3>
      <ol class="timeline">
        {since && beganEarlier(incident) && <Moment at={since} type="trouble began" detail="" />}
        {timeline.map((entry) => (
          <Moment key={entry.id ?? entry.at} {...entry} />
        ))}
      </ol>
      {omitted && <p class="muted">The middle lacks {plural(omitted, "line")}; the audit log has them all.</p>}
      <Lines title="Evidence" lines={incident.evidence} />
      <Lines title="Plan" lines={incident.plan} />
      <Lines title="Advice" lines={incident.advice} />
    </>
  );
}

/** One that a person chose takes the focus, and Escape gives it back to the list. */
export function IncidentPane({ address, isChosen }: { address: string; isChosen: boolean }): JSX.Element {
  const { data } = usePolled<IncidentDetail | null>(`/api/incident?${address}`);
  const pane = useRef<HTMLElement>(null);
  const isLoaded = data !== undefined;
  useEffect(() => {
    if (isChosen && isLoaded) pane.current?.focus();
  }, [isChosen, isLoaded]);
  const leave = ({ key }: KeyboardEvent): void => {
    if (key === "Escape") document.querySelector<HTMLElement>('.incidents [aria-current="true"]')?.focus();
  };
  return (
    <section class="card detail" aria-label="Incident" tabIndex={-1} ref={pane} onKeyDown={leave}>
      {data ? (
        <Detail {...data} />
      ) : (
        <Empty>{isLoaded ? "There is no such incident. It may have been pruned." : "Loading…"}</Empty>
      )}
    </section>
  );
}
