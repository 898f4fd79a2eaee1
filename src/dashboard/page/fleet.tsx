import type { JSX } from "preact";
import { plural } from "../../base/text.ts";
import type { Fleet, Health, HealthCounts } from "../api.ts";
import { Card, Copyable, Empty, type Tone, WhenRead } from "./parts.tsx";

const MAX_NAMESPACES = 6;
const HEALTHS: [Health, string, Tone][] = [
  ["healthy", "Healthy", "good"],
  ["troubled", "With an incident", "bad"],
  ["notRunning", "Not running", "warn"],
  ["suspended", "Suspended", "calm"],
];

const totalOf = (counts: HealthCounts): number => HEALTHS.reduce((sum, [health]) => sum + counts[health], 0);

function Bar({ counts }: { counts: HealthCounts }): JSX.Element {
  const parts = HEALTHS.filter(([health]) => counts[health] > 0);
  const label = parts.map(([health, name]) => `${name}: ${counts[health]}`).join(", ");
  return (
    <span class="bar" role="img" aria-label={label} title={label}>
      {parts.map(([health, , tone]) => (
        <span key={health} class={tone} style={{ flexGrow: counts[health] }} />
      ))}
    </span>
  );
}

export function FleetCard({ fleet, knowsIncidents }: { fleet: Fleet; knowsIncidents: boolean }): JSX.Element {
  const { counts, namespaces, state } = fleet;
  const total = totalOf(counts);
  const size = `${plural(total, "resource")} in ${plural(namespaces.length, "namespace")}`;
  return (
    <Card title="Fleet" aside={state === "ready" && <span class="muted">{size}</span>}>
      <WhenRead list={fleet}>
        {total === 0 ? (
          <Empty>There is no FlinkDeployment or FlinkSessionJob here.</Empty>
        ) : (
          <dl class="figures">
            {HEALTHS.filter(([health]) => knowsIncidents || health !== "troubled").map(([health, name, tone]) => (
              <div key={health}>
                <dt class={`dotted ${tone}`}>{name}</dt>
                <dd>{counts[health]}</dd>
              </div>
            ))}
          </dl>
        )}
        <ul class="namespaces">
          {namespaces.slice(0, MAX_NAMESPACES).map(({ name, counts }) => (
            <li key={name}>
              <span class="clipped">{name}</span>
              <Bar counts={counts} />
              <span class="muted">{totalOf(counts)}</span>
            </li>
          ))}
        </ul>
        {namespaces.length > MAX_NAMESPACES && (
          <p class="muted footnote">The {MAX_NAMESPACES} namespaces with the most trouble.</p>
        )}
      </WhenRead>
    </Card>
  );
}

export function NotRunningCard({ fleet }: { fleet: Fleet }): JSX.Element {
  const { notRunning, counts } = fleet;
  return (
    <Card title="Not running" aside={<span class="muted">By their own status; some may be starting</span>}>
      <WhenRead list={fleet}>
        {notRunning.length === 0 && <Empty>No resource reports trouble.</Empty>}
        <ul class="entries">
          {notRunning.map(({ kind, namespace, name, state, error, command }) => (
            <li key={`${kind}/${namespace}/${name}`}>
              <details>
                <summary>
                  <strong>{name}</strong> <span class="muted">{namespace}</span> <span class="badge warn">{state}</span>
                </summary>
                {error && <pre>{error}</pre>}
                <Copyable text={command} label={`the command for ${name}`} />
              </details>
            </li>
          ))}
        </ul>
        {counts.notRunning > notRunning.length && (
          <p class="muted footnote">And {counts.notRunning - notRunning.length} more. Narrow the list with -n.</p>
        )}
      </WhenRead>
    </Card>
  );
}
