import { MINUTE, SECOND } from "../../base/duration.ts";
import { keyOf } from "../../flink/names.ts";
import type { Transition, TransitionType } from "../../remediate/transition.ts";
import type { Origin } from "../payload.ts";
import { incidentMessage, type SlackMessage, summaryMessage } from "./slack-format.ts";
import { headlineOf } from "./slack-headline.ts";
import { type IncidentNews, stormMessage } from "./slack-storm.ts";

/** Long enough for a quick fix to join its finding. A storm may double it, which is still under 10 seconds. */
const GATHER_FOR = 4 * SECOND;
const STORM_NEWS_EVERY = MINUTE;

const SUMMARY_TITLES: Partial<Record<TransitionType, string>> = {
  "storm-ended": "The storm is over",
  "breaker-latched": "A rule has been stopped",
  digest: "Flink remediation digest",
  test: "Test message from flink-remediator",
};

/** These can recur within an incident, and ask nothing new of a person. */
const SAID_ONCE: readonly TransitionType[] = ["approval-needed", "verification-failed"];

/** Turns transitions into few messages: one for an incident's burst, and one for a whole storm. */
export class SlackComposer {
  readonly #bursts = new Map<string, { transitions: Transition[]; timer: NodeJS.Timeout }>();
  /** For each open incident that has had a message, what need not be said again. */
  readonly #told = new Map<string, Set<string>>();
  #stormStart: Transition | undefined;
  #stormNews: IncidentNews[] = [];
  #stormTimer: NodeJS.Timeout | undefined;
  #nextStormNewsAt = 0;

  constructor(
    private readonly origin: Origin,
    private readonly post: (message: SlackMessage) => void,
  ) {}

  add(transition: Transition): void {
    const { type, resource, incident, items = [] } = transition;
    const title = SUMMARY_TITLES[type];
    if (type === "storm-started") {
      this.#stormStart = transition;
      clearTimeout(this.#stormTimer);
      this.#stormTimer = setTimeout(() => this.#postStormNews(), GATHER_FOR);
    } else if (title) {
      if (type === "storm-ended") this.#postStormNews();
      this.post(summaryMessage(title, transition, items, this.origin));
    } else if (resource) {
      const key = incident ?? keyOf(resource);
      const burst = this.#bursts.get(key) ?? { transitions: [], timer: setTimeout(() => this.#close(key), GATHER_FOR) };
      burst.transitions.push(transition);
      this.#bursts.set(key, burst);
    }
  }

  /** Posts all that is being gathered. */
  flush(): void {
    for (const key of this.#bursts.keys()) this.#close(key);
    this.#postStormNews();
  }

  #close(key: string): void {
    const news = this.#takeNews(key);
    if (!news) return;
    if (this.#isOfStorm(news.burst)) {
      this.#stormNews.push(news);
      const wait = Math.max(GATHER_FOR, this.#nextStormNewsAt - Date.now());
      this.#stormTimer ??= setTimeout(() => this.#postStormNews(), wait);
    } else {
      this.post(incidentMessage(news.title, news.subject, news.burst, this.origin));
    }
  }

  /** The incidents that start a storm were opened before anyone could mark them. */
  #isOfStorm(burst: readonly Transition[]): boolean {
    return burst.some(({ type, inStorm }) => inStorm || (type === "opened" && this.#stormStart));
  }

  #takeNews(key: string): IncidentNews | undefined {
    const { transitions = [], timer } = this.#bursts.get(key) ?? {};
    clearTimeout(timer);
    this.#bursts.delete(key);
    const told = this.#told.get(key);
    // A plan that follows an approved one needs an approval of its own.
    if (transitions.some(({ type }) => type === "approved")) told?.clear();
    const topicOf = ({ type, rule }: Transition): string => `${type}/${rule}`;
    const burst = transitions.filter((each) => !(SAID_ONCE.includes(each.type) && told?.has(topicOf(each))));
    const headline = headlineOf(burst, told !== undefined);
    if (headline?.subject.type === "resolved") this.#told.delete(key);
    else if (headline) this.#told.set(key, (told ?? new Set<string>()).add(topicOf(headline.subject)));
    return headline && { ...headline, burst };
  }

  #postStormNews(): void {
    if (this.#stormStart) {
      for (const [key, { transitions }] of this.#bursts) if (this.#isOfStorm(transitions)) this.#close(key);
    }
    clearTimeout(this.#stormTimer);
    const message = stormMessage(this.#stormStart, this.#stormNews, this.origin);
    [this.#stormStart, this.#stormNews, this.#stormTimer] = [undefined, [], undefined];
    if (!message) return;
    this.#nextStormNewsAt = Date.now() + STORM_NEWS_EVERY;
    this.post(message);
  }
}
