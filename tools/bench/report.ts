import pLimit from "p-limit";
import { sampleIncidents, TEAMS } from "../demo/sample-incidents.ts";
import { incidentsPath } from "../demo/sample-week.ts";
import { remediator } from "../lab/remediator.ts";

const INCIDENTS = 10_000;

export async function reportOnIncidents({ plane }) {
  const { api } = plane;
  for (const name of Object.keys(TEAMS)) await api.create("namespaces", undefined, { metadata: { name } });
  await pLimit(8).map(sampleIncidents(INCIDENTS, Date.now()), (incident) =>
    api.call("POST", incidentsPath(incident.metadata.namespace), incident),
  );
  const namespaces = Object.keys(TEAMS).flatMap((name) => ["-n", name]);
  const started = performance.now();
  const { code, stdout, stderr } = await remediator(["report", ...namespaces], {
    env: { KUBECONFIG: plane.kubeconfig("admin") },
  });
  if (code !== 0) throw new Error(`report exited with ${code}: ${stderr}`);
  return { seconds: Math.round(performance.now() - started) / 1000, says: stdout.split("\n")[0] };
}
