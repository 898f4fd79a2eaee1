import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { Overview } from "../api.ts";
import { FleetCard, NotRunningCard } from "./fleet.tsx";
import { usePolled } from "./hooks.ts";
import { Incidents } from "./incidents.tsx";
import { Empty } from "./parts.tsx";
import { ReadinessCard, WeekCard } from "./week.tsx";

const LOST =
  "The dashboard command does not answer, so this page is out of date. It will catch up once that runs again.";

export function App(): JSX.Element {
  const { data, isLost } = usePolled<Overview>("/api/overview");
  const problems = isLost ? [LOST] : [...new Set([data?.fleet.problem, data?.incidents.problem])].filter(Boolean);
  const open = data?.incidents.items.filter(({ endedAt, ignored }) => !endedAt && !ignored).length;
  useEffect(() => {
    document.title = `${open ? `(${open}) ` : ""}flink-remediator`;
  }, [open]);
  const [tone, connection] = isLost
    ? ["bad", "Disconnected"]
    : problems.length > 0
      ? ["warn", "Incomplete"]
      : ["good", "Live"];
  return (
    <>
      <header class="top">
        <img src="/icon.svg" alt="" width="26" height="26" />
        <h1>flink-remediator</h1>
        <span class="scope">{data && `${data.cluster} · ${data.namespaces.join(", ") || "all namespaces"}`}</span>
        {(data || isLost) && (
          <span class={`dotted ${tone}`} role="status">
            {connection}
          </span>
        )}
      </header>
      <main>
        {problems.map((problem) => (
          <p key={problem} class="notice" role="alert">
            {problem?.replace(/^./, (first) => first.toUpperCase())}
          </p>
        ))}
        {data ? <Panels {...data} /> : !isLost && <Empty>Loading…</Empty>}
      </main>
    </>
  );
}

function Panels(overview: Overview): JSX.Element {
  const { fleet, incidents, week } = overview;
  const hasIncidents = incidents.state !== "unavailable";
  return (
    <>
      <div class="pair">
        <FleetCard fleet={fleet} knowsIncidents={hasIncidents} />
        {hasIncidents ? <WeekCard {...overview} /> : <NotRunningCard fleet={fleet} />}
      </div>
      {hasIncidents && <Incidents incidents={incidents} />}
      {hasIncidents && fleet.notRunning.length > 0 && <NotRunningCard fleet={fleet} />}
      {hasIncidents && week.readiness.length > 0 && <ReadinessCard {...overview} />}
    </>
  );
}
