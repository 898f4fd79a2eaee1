import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort, hasExited, spawnLogged, stopChild } from "./processes.ts";
import { ROOT, SetupError } from "./programs.ts";
import { until } from "./wait.ts";

const PACKAGE = "prometheus-alertmanager";
const TOOLS = join(ROOT, ".tools");

// Debian's build reads its default templates from here, and has no flag for another place.
const TEMPLATES = "/usr/share/prometheus/alertmanager";

/** Unless Debian's package is installed, this unpacks it, since installing it would start a service. */
export function alertmanagerProgram() {
  const program = [join("/usr/bin", PACKAGE), join(TOOLS, PACKAGE)].find(existsSync);
  if (program && existsSync(join(TEMPLATES, "default.tmpl"))) return program;
  mkdirSync(TOOLS, { recursive: true });
  const cwd = mkdtempSync(join(TOOLS, "alertmanager-"));
  const run = (command, ...args) => spawnSync(command, args, { cwd, stdio: "ignore" }).status === 0;
  try {
    if (!run("apt-get", "download", PACKAGE) && run("apt-get", "update")) run("apt-get", "download", PACKAGE);
    run("dpkg-deb", "-x", readdirSync(cwd)[0], ".");
    cpSync(join(cwd, TEMPLATES), TEMPLATES, { recursive: true, force: false });
    renameSync(join(cwd, "usr/bin", PACKAGE), join(TOOLS, PACKAGE));
    return join(TOOLS, PACKAGE);
  } catch (error) {
    throw new SetupError(`Install Debian's ${PACKAGE}. It could not be unpacked: ${error.message}`);
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

/** A real Alertmanager on loopback, with no peers, that notifies nobody. */
export class Alertmanager {
  #home = mkdtempSync(join(tmpdir(), "flink-remediator-alertmanager-"));
  #process;

  static async start() {
    const alertmanager = new Alertmanager();
    alertmanager.url = `http://127.0.0.1:${await freePort()}`;
    await alertmanager.restart();
    return alertmanager;
  }

  /** It keeps alerts in memory only, so this forgets them. `whileDown` runs in between. */
  async restart(whileDown = async () => {}) {
    await stopChild(this.#process);
    await whileDown();
    const config = join(this.#home, "alertmanager.yml");
    writeFileSync(config, JSON.stringify({ route: { receiver: "nobody" }, receivers: [{ name: "nobody" }] }));
    const args = [
      `--config.file=${config}`,
      `--storage.path=${this.#home}`,
      `--web.listen-address=${new URL(this.url).host}`,
      "--cluster.listen-address=",
    ];
    this.#process = spawnLogged(alertmanagerProgram(), args, join(this.#home, "log"));
    await until(() => hasExited(this.#process) || this.firing().catch(() => {}), 60);
    if (hasExited(this.#process)) throw new Error(`Alertmanager did not start: see ${this.#home}/log`);
  }

  async firing() {
    return (await fetch(`${this.url}/api/v2/alerts`)).json();
  }

  async stop() {
    await stopChild(this.#process);
    rmSync(this.#home, { recursive: true });
  }
}
