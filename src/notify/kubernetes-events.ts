import pLimit from "p-limit";
import { formatTime, SECOND } from "../base/duration.ts";
import type { Log } from "../base/log.ts";
import { sleep, within } from "../base/sleep.ts";
import { printable, truncate } from "../base/text.ts";
import { FIELD_MANAGER, KINDS, type ResourceRef } from "../flink/names.ts";
import type { KubeClient } from "../kube/client.ts";
import { explainFailure, FencedError, hasStatus } from "../kube/errors.ts";
import { apiVersionOf, pathOf } from "../kube/kinds.ts";
import { changesOf, dotted } from "../plan/step.ts";
import type { Reporter, Transition, TransitionType } from "../remediate/transition.ts";
import { commandFor, labelled } from "./payload.ts";

const MAX_QUEUED = 5000;
// An incident is reported just as its fix is sent, and the Event should not compete with that.
const HEAD_START = 100;
const GOOD_NEWS: readonly TransitionType[] = ["approved", "acted", "verified", "resolved", "cleaned", "undone"];

const reasonOf = (type: TransitionType): string =>
  `Remediator${type.replace(/(?:^|-)(\w)/g, (_, letter: string) => letter.toUpperCase())}`;

function messageOf(transition: Transition, resource: ResourceRef): string {
  const { type, rule, detail, by, steps = [], evidence = [] } = transition;
  const show = (value: unknown): string => truncate(JSON.stringify(value) ?? "(absent)", 200);
  const parts = [
    `${rule}: ${detail}`,
    type === "approval-needed" && `Run: ${commandFor("approve", resource)} .`,
    by && `By ${by}.`,
    ...(type === "opened" || type === "changed"
      ? []
      : changesOf(steps).map((c) => `${dotted(c)}: ${show(c.before)} -> ${show(c.after)}.`)),
    evidence.length > 0 && `Evidence: ${evidence.join("; ")}`,
  ];
  return truncate(printable(labelled(transition, parts.filter(Boolean).join(" "))), 1000);
}

/** An Event on the resource for each transition, where its owner sees it in `kubectl describe`. */
export class KubernetesEvents implements Reporter {
  readonly #limit = pLimit(1);
  #lastComplaint: string | undefined;

  constructor(
    private readonly client: KubeClient,
    private readonly log: Log,
    private readonly fence?: () => void,
  ) {}

  report(transition: Transition): void {
    const { resource, relayed } = transition;
    if (!resource || relayed) return;
    if (this.#limit.pendingCount >= MAX_QUEUED) this.#complain("too many are waiting");
    else void this.#limit(() => this.#create(transition, resource));
  }

  drain(): Promise<void> {
    return within(
      3 * SECOND,
      this.#limit(() => {}),
    );
  }

  async #create(transition: Transition, resource: ResourceRef): Promise<void> {
    const early = transition.at + HEAD_START - Date.now();
    if (early > 0) await sleep(early);
    const time = formatTime(transition.at);
    const body = {
      metadata: { name: `${resource.name.slice(0, 200).replace(/[.-]+$/, "")}.${transition.id}` },
      involvedObject: { apiVersion: apiVersionOf(KINDS[resource.kind]), ...resource },
      type: GOOD_NEWS.includes(transition.type) ? "Normal" : "Warning",
      reason: reasonOf(transition.type),
      message: messageOf(transition, resource),
      source: { component: FIELD_MANAGER },
      reportingComponent: FIELD_MANAGER,
      firstTimestamp: time,
      lastTimestamp: time,
      count: 1,
    };
    try {
      await this.client.write(pathOf(KINDS.Event, resource.namespace), { method: "POST", body, fence: this.fence });
      this.#lastComplaint = undefined;
    } catch (error) {
      const isNamespaceGoing =
        hasStatus(error, 404) || (hasStatus(error, 403) && error.message.includes("being terminated"));
      if (!isNamespaceGoing && !(error instanceof FencedError)) this.#complain(explainFailure(error));
    }
  }

  #complain(cause: string): void {
    if (cause !== this.#lastComplaint) this.log.warn("could not write an Event; the audit log has it", { cause });
    this.#lastComplaint = cause;
  }
}
