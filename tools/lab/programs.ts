import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const TOOLS = join(ROOT, ".tools");

const CONDA_PACKAGES = {
  etcd: "etcd",
  "kube-apiserver": "kubernetes-server=1.34",
  "kube-controller-manager": "kubernetes-server=1.34",
  kubectl: "kubernetes-client=1.34",
  helm: "kubernetes-helm",
  weed: "seaweedfs",
};

export const CONTROL_PLANE_PROGRAMS = ["etcd", "kube-apiserver", "kube-controller-manager"];
export const ALL_PROGRAMS = Object.keys(CONDA_PACKAGES);

/** A problem with the machine, which one line explains better than a stack trace. */
export class SetupError extends Error {}

const environmentOf = (name) => join(TOOLS, CONDA_PACKAGES[name].split("=")[0]);

function find(name, ...extraFolders) {
  return [process.env.KUBEBUILDER_ASSETS, ...(process.env.PATH ?? "").split(delimiter), ...extraFolders]
    .filter(Boolean)
    .map((folder) => join(folder, name))
    .find(existsSync);
}

/** Installs conda-forge packages into `prefix`; `what` names them for a person who must do it by hand. */
export function condaInstall(prefix, packages, what, flags = []) {
  const conda = ["micromamba", "mamba", "conda"].map((name) => find(name)).find(Boolean);
  if (!conda) throw new SetupError(`Install micromamba (or mamba or conda), or put ${what} on PATH.`);
  console.error(`Installing ${packages.join(", ")} from conda-forge into ${prefix}`);
  const args = ["create", "-yq", "-p", prefix, "--override-channels", "-c", "conda-forge", ...flags, ...packages];
  const { status, stderr } = spawnSync(conda, args, { encoding: "utf8", maxBuffer: 2 ** 26 });
  if (status !== 0) throw new SetupError(`${conda} could not install ${packages}: ${stderr.trim().split("\n").at(-1)}`);
}

/** The path of a program, from KUBEBUILDER_ASSETS, PATH or conda-forge, in that order. */
export function program(name) {
  const located = () => find(name, join(environmentOf(name), "bin"));
  if (!located()) condaInstall(environmentOf(name), [CONDA_PACKAGES[name]], name);
  return located();
}

export function installPrograms(names) {
  const missing = names.filter((name) => !find(name, join(environmentOf(name), "bin")));
  for (const name of missing) {
    if (find(name, join(environmentOf(name), "bin"))) continue;
    condaInstall(environmentOf(name), [CONDA_PACKAGES[name]], missing.join(", "));
  }
}

/** conda-forge has no promtool. Debian has a package of that name from release 13, and before that it is in `prometheus`. */
export function promtool() {
  const located = () => find("promtool", TOOLS);
  if (located()) return located();
  mkdirSync(TOOLS, { recursive: true });
  const scratch = mkdtempSync(join(TOOLS, "promtool-"));
  const succeeds = (command, ...args) => spawnSync(command, args, { cwd: scratch, stdio: "ignore" }).status === 0;
  const download = () => ["promtool", "prometheus"].some((name) => succeeds("apt-get", "download", name));
  const isDownloaded = download() || (succeeds("apt-get", "update") && download());
  const unpacked = join(scratch, "usr/bin/promtool");
  if (isDownloaded) succeeds("dpkg-deb", "-x", readdirSync(scratch)[0], ".");
  if (existsSync(unpacked)) renameSync(unpacked, join(TOOLS, "promtool"));
  rmSync(scratch, { recursive: true });
  if (!located()) throw new SetupError("Put promtool, which comes with Prometheus, on PATH.");
  return located();
}

/** Azure's own emulator, in the last release that runs on Node 20. */
export function azurite() {
  const prefix = join(TOOLS, "azurite");
  const flags = ["--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund"];
  return installed("azurite-blob", join(prefix, "node_modules/.bin"), [["npm", "install", ...flags, "azurite@3.35.0"]]);
}

export function gcsEmulator() {
  const prefix = join(TOOLS, "gcp-storage-emulator");
  return installed("gcp-storage-emulator", join(prefix, "bin"), [
    ["python3", "-m", "venv", prefix],
    [join(prefix, "bin/pip"), "install", "--quiet", "gcp-storage-emulator==2026.7.19"],
  ]);
}

function installed(name, folder, commands) {
  for (const [command, ...args] of find(name, folder) ? [] : commands) {
    const { status, stderr, error } = spawnSync(command, args, { encoding: "utf8", timeout: 150_000 });
    if (status !== 0)
      throw new SetupError(`${name} does not install here: ${error?.message ?? stderr.trim().split("\n").at(-1)}`);
  }
  return find(name, folder);
}

/** Runs a script's main function, and ends with one line when the machine lacks something. */
export async function withSetupErrors(main) {
  try {
    await main();
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    console.error(error.message);
    process.exit(2);
  }
}
