import { Fields } from "../base/fields.ts";

/** Kubernetes HA stores the leader of each component as "SESSION_ID,ADDRESS". */
export function readLeaderHost(configMap: unknown): string | undefined {
  const leader = new Fields(configMap).at("data").text("org.apache.flink.k8s.leader.restserver") ?? "";
  const address = leader.split(",").find((part) => part.startsWith("http") && URL.canParse(part));
  return address && new URL(address).hostname.replace(/^\[|\]$/g, "");
}
