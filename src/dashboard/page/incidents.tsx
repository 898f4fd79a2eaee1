import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { IncidentSummary, Overview } from "../api.ts";
import { useChosenIncident } from "./hooks.ts";
import { IncidentPane } from "./incident.tsx";
import { Card, durationOf, Empty, PHASES, PhaseBadge, WhenRead } from "./parts.tsx";

const PAGE = 100;
const FACETS = {
  Namespace: ({ resource }: IncidentSummary): string => resource.namespace,
  Rule: ({ rule }: IncidentSummary): string => rule,
  Phase: ({ phase }: IncidentSummary): string => PHASES[phase][0],
};

const addressOf = ({ id, resource }: IncidentSummary): string =>
  new URLSearchParams({ namespace: resource.namespace, id }).toString();

function matches(incident: IncidentSummary, search: string, picked: Record<string, string>): boolean {
  const { resource, rule, cause, severity } = incident;
  const text = `${resource.namespace}/${resource.name} ${rule} ${cause} ${severity}`;
  const words = search.toLowerCase().split(/\s+/);
  return (
    words.every((word) => text.includes(word)) &&
    Object.entries(FACETS).every(([facet, read]) => !picked[facet] || picked[facet] === read(incident))
  );
}

function Row({ incident, isChosen }: { incident: IncidentSummary; isChosen: boolean }): JSX.Element {
  const { resource, rule, severity, endedAt } = incident;
  return (
    <li>
      <a href={`#${addressOf(incident)}`} aria-current={isChosen}>
        <span class="clipped">
          <strong>{resource.name}</strong> <span class="muted">{resource.namespace}</span>
        </span>
        <PhaseBadge {...incident} />
        <span class="clipped muted">
          {rule} · {severity}
        </span>
        <span class="muted">{endedAt ? `took ${durationOf(incident)}` : `for ${durationOf(incident)}`}</span>
      </a>
    </li>
  );
}

export function Incidents({ incidents }: Pick<Overview, "incidents">): JSX.Element {
  const [showsEnded, setShowsEnded] = useState(false);
  const [search, setSearch] = useState("");
  const [picked, setPicked] = useState<Record<string, string>>({});
  const [limit, setLimit] = useState(PAGE);
  const chosen = useChosenIncident();
  const inTab = (isEnded: boolean): IncidentSummary[] => incidents.items.filter((each) => !!each.endedAt === isEnded);
  const candidates = inTab(showsEnded);
  const found = candidates.filter((incident) => matches(incident, search, picked));
  const address = chosen || (found[0] && addressOf(found[0]));
  const tabs = (
    <div class="tabs">
      {[false, true].map((isEnded) => (
        <button
          key={isEnded}
          type="button"
          aria-pressed={isEnded === showsEnded}
          onClick={() => setShowsEnded(isEnded)}
        >
          {isEnded ? "Ended" : "Open"} {inTab(isEnded).length + (isEnded ? incidents.endedLeftOut : 0)}
        </button>
      ))}
    </div>
  );
  const none = showsEnded ? "No incident has ended yet." : "No incident is open.";
  return (
    <div class="pair">
      <Card title="Incidents" aside={incidents.state === "ready" && tabs}>
        <WhenRead list={incidents}>
          <div class="filters">
            <input
              type="search"
              aria-label="Search incidents"
              placeholder="Search by name, rule or cause"
              value={search}
              onInput={({ currentTarget }) => setSearch(currentTarget.value)}
            />
            {Object.entries(FACETS).map(([facet, read]) => (
              <select
                key={facet}
                aria-label={facet}
                value={picked[facet] ?? ""}
                onChange={({ currentTarget }) => setPicked({ ...picked, [facet]: currentTarget.value })}
              >
                <option value="">Any {facet.toLowerCase()}</option>
                {[...new Set([...candidates.map(read), picked[facet]])]
                  .filter(Boolean)
                  .sort()
                  .map((value) => (
                    <option key={value}>{value}</option>
                  ))}
              </select>
            ))}
          </div>
          {found.length === 0 && <Empty>{candidates.length > 0 ? "No incident matches these filters." : none}</Empty>}
          <ul class="incidents">
            {found.slice(0, limit).map((incident) => (
              <Row key={addressOf(incident)} incident={incident} isChosen={addressOf(incident) === address} />
            ))}
          </ul>
          {found.length > limit && (
            <button type="button" class="footnote" onClick={() => setLimit(limit + PAGE)}>
              Show more of {found.length}
            </button>
          )}
          {showsEnded && incidents.endedLeftOut > 0 && (
            <p class="muted footnote">The oldest {incidents.endedLeftOut} are left to the history command.</p>
          )}
        </WhenRead>
      </Card>
      {address && incidents.state === "ready" && <IncidentPane key={address} address={address} isChosen={!!chosen} />}
    </div>
  );
}
