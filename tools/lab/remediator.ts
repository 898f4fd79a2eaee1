import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { freePort, hasExited, runToEnd, spawnChild, stopChild } from "./processes.ts";
import { ROOT } from "./programs.ts";
import { until } from "./wait.ts";

export const BIN = join(ROOT, "dist/main.js");

/** Nothing of the machine's own set-up may reach the product, least of all its kubeconfig. */
export function environment(extra = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(FLINK_REMEDIATOR_|KUBERNETES_)/.test(name));
  return { ...Object.fromEntries(inherited), KUBECONFIG: join(ROOT, "no-such-kubeconfig"), ...extra };
}

/** Runs one command of the built product to its end. */
export const remediator = (args, { env = {}, bin = BIN, ...options } = {}) =>
  runToEnd(bin, args, { env: environment(env), ...options });

/** A running `flink-remediator run`, and what it has logged. */
export class RunningDaemon {
  lines = [];
  stderr = "";

  /** `config` must name a loopback `flinkRestUrl`. */
  static async start({ home, kubeconfig, config, args = [], env = {}, bin = BIN, waitUntilReady = true }) {
    const daemon = new RunningDaemon();
    daemon.port = await freePort();
    const file = join(home, `config-${daemon.port}.json`);
    writeFileSync(file, JSON.stringify(config));
    daemon.process = spawnChild(bin, ["run", "--config", file, "--listen", `127.0.0.1:${daemon.port}`, ...args], {
      env: environment({ KUBECONFIG: kubeconfig, ...env }),
    });
    createInterface({ input: daemon.process.stdout }).on("line", (line) => daemon.lines.push(JSON.parse(line)));
    daemon.process.stderr.on("data", (text) => {
      daemon.stderr += text;
    });
    if (waitUntilReady) await daemon.#ready();
    return daemon;
  }

  async #ready() {
    await until(async () => hasExited(this.process) || (await this.get("/readyz")).status === 200, 90, 50);
    if ((await this.get("/readyz")).status === 200) return;
    await this.stop("SIGKILL");
    throw new Error(`the daemon never became ready: ${this.stderr}${JSON.stringify(this.lines.slice(-5))}`);
  }

  async get(path) {
    const response = await fetch(`http://127.0.0.1:${this.port}${path}`).catch(() => undefined);
    return { status: response?.status, text: (await response?.text().catch(() => "")) ?? "" };
  }

  /** The sum of a metric's series whose labels include `labels`. */
  async metric(name, labels = {}) {
    return (await this.get("/metrics")).text
      .split("\n")
      .filter((line) => line.split(/[{ ]/)[0] === `flink_remediator_${name}`)
      .filter((line) => Object.entries(labels).every(([key, value]) => line.includes(`${key}="${value}"`)))
      .reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
  }

  /** The audit lines that have all of these fields. */
  audit(fields = {}) {
    const matches = (line) => Object.entries(fields).every(([key, value]) => line[key] === value);
    return this.lines.filter((line) => line.message === "audit" && matches(line));
  }

  /** Waits for such an audit line, and returns it. */
  async announces(fields, seconds = 60) {
    const line = await until(() => this.audit(fields)[0], seconds, 25);
    if (line) return line;
    throw new Error(`no audit line with ${JSON.stringify(fields)} among:\n${this.summary}`);
  }

  /** Waits until `poke` has made it reconcile again, and it has nothing left to do. */
  async reconciles(poke) {
    const before = await this.metric("reconcile_duration_seconds_count");
    await poke();
    const isDone = async () =>
      (await this.metric("reconcile_duration_seconds_count")) > before && (await this.metric("queue_depth")) === 0;
    if (!(await until(isDone, 60))) throw new Error(`it did not reconcile:\n${this.summary}`);
  }

  get summary() {
    const brief = ({ time, transition, message, name, detail, cause }) =>
      [time, transition ?? message, name, detail ?? cause].join(" ");
    return [...this.lines.map(brief), this.stderr].join("\n");
  }

  get isLeader() {
    return (
      this.lines.findLast(({ message }) => message === "leading" || message === "standing by")?.message === "leading"
    );
  }

  async stop(signal = "SIGTERM") {
    await stopChild(this.process, signal);
    return this.process.exitCode;
  }
}
