import { KINDS, type Kind } from "../flink/names.ts";
import { Unknown } from "../flink/unknown.ts";

/** The namespaced kinds that the documented command asks for. */
export const DOCUMENTED_KINDS: readonly Kind[] = [
  "FlinkDeployment",
  "FlinkSessionJob",
  "FlinkStateSnapshot",
  "Deployment",
  "ReplicaSet",
  "Pod",
  "ConfigMap",
  "Event",
];

/** Tells whether an object that a dump lacks is absent from the cluster, or was just not asked for. */
export class DumpCoverage {
  readonly #seen = new Set<string>();
  readonly #damaged = new Set<string>();

  constructor(readonly isComplete: boolean) {}

  /** Cluster-scoped kinds have the namespace "". */
  saw(kind: string, namespace: string): void {
    this.#seen.add(`${kind}/${namespace}`).add(kind);
  }

  couldNotRead(kind: string, namespace: string): void {
    this.#damaged.add(`${kind}/${namespace}`);
  }

  damage(kind: Kind, namespace: string): Unknown | undefined {
    const isDamaged = this.#damaged.has(`${kind}/${namespace}`) || this.#damaged.has(`${kind}/`);
    return isDamaged ? new Unknown(`some of the dump's ${KINDS[kind].plural} cannot be read`) : undefined;
  }

  /**
   * Objects from one namespace say nothing of another, since dumps are often put together from several commands.
   * No cluster is without Nodes, so even a complete dump that has none does not show that one is gone.
   */
  gap(kind: Kind, namespace: string): Unknown | undefined {
    if (this.#seen.has(`${kind}/${namespace}`) || (this.isComplete && DOCUMENTED_KINDS.includes(kind)))
      return undefined;
    const { plural } = KINDS[kind];
    const where = this.#seen.has(kind) ? ` of namespace ${namespace}` : "";
    const scope = namespace ? ` -n ${namespace}` : "";
    return new Unknown(`the dump holds no ${plural}${where}; kubectl get ${plural}${scope} -o yaml would settle it`);
  }
}
