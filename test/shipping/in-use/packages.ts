import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { test } from "vitest";
import { freePort, runToEnd, spawnLogged, stopChild } from "../../../tools/lab/processes.ts";
import { ROOT } from "../../../tools/lab/programs.ts";
import { EXPECTED, recordingPath } from "../../../tools/lab/recordings.ts";
import { environment } from "../../../tools/lab/remediator.ts";
import { outputOf } from "../../../tools/manifests/helm.ts";

const STALE_CHUNK = "of-an-earlier-build.js";

async function npmInstall(source, folder) {
  // As variables, these also reach the npm that prepares a git dependency.
  const env = environment({ npm_config_prefer_offline: "true", npm_config_audit: "false" });
  await outputOf("npm", ["install", "--global", "--prefix", folder, source], { cwd: folder, env });
  return join(folder, "bin/flink-remediator");
}

/** Builds happen in a copy, because other tests are running the checkout's dist/main.js. */
function copyOfCheckout(paths, folder) {
  const copy = join(folder, "source");
  for (const path of paths) cpSync(join(ROOT, path), join(copy, path), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  return copy;
}

const INSTALLERS = {
  async "npm pack"(folder) {
    const entries = (await outputOf("git", ["ls-tree", "--name-only", "HEAD"], { cwd: ROOT })).trim().split("\n");
    const copy = copyOfCheckout(entries, folder);
    mkdirSync(join(copy, "dist/chunks"), { recursive: true });
    writeFileSync(join(copy, "dist/chunks", STALE_CHUNK), "");
    const tarball = await outputOf("npm", ["pack", "--silent"], { cwd: copy });
    if (!existsSync(join(copy, "dist/chunks", STALE_CHUNK)))
      throw new Error("the build removed a chunk that may be in use");
    return npmInstall(join(folder, "source", tarball.trim()), folder);
  },

  "a git URL": (folder) => npmInstall(`git+${pathToFileURL(ROOT)}`, folder),

  // Without a container engine: build from the files that get through .dockerignore and COPY, and keep only the bundle.
  async "the Dockerfile's files"(folder) {
    const [dockerfile, ignored] = ["Dockerfile", ".dockerignore"].map((file) => readFileSync(join(ROOT, file), "utf8"));
    const sources = [...dockerfile.matchAll(/^COPY (?!--from)(.+) \S+$/gm)].flatMap(([, paths]) => paths.split(" "));
    const hidden = sources.filter((path) => !ignored.split("\n").includes(`!${path}`));
    if (hidden.length > 0) throw new Error(`.dockerignore hides ${hidden}`);
    const copy = copyOfCheckout(sources, folder);
    await outputOf("npm", ["run", "build"], { cwd: copy });
    const [, built, shipped] = /^COPY --from=build \/build\/(\S+) (\S+)$/m.exec(dockerfile);
    const [, entry] = /^RUN ln -s (\S+) /m.exec(dockerfile);
    cpSync(join(copy, built), join(folder, shipped), { recursive: true });
    symlinkSync(join(folder, entry), join(folder, "flink-remediator"));
    return join(folder, "flink-remediator");
  },
};

export function testPackages(newWorld) {
  test.for(Object.keys(INSTALLERS))("from %s, explain, scan and run work", { timeout: 300_000 }, async (source, t) => {
    const world = await newWorld(t);
    const cwd = join(world.plane.home, world.namespace);
    mkdirSync(cwd);
    const bin = await INSTALLERS[source](cwd);
    const options = { cwd, env: environment({ FLINK_REMEDIATOR_FLINK_REST_URL: world.jobManagers.url }) };

    const dist = dirname(realpathSync(bin));
    t.expect(readdirSync(join(dist, "chunks"))).not.toContain(STALE_CHUNK);
    t.expect(readdirSync(join(dist, "dashboard"))).toContain("main.js");
    const licences = readFileSync(join(dist, "THIRD-PARTY-LICENSES.txt"), "utf8");
    for (const library of ["zod", "preact"])
      t.expect(licences).toContain(readFileSync(join(ROOT, "node_modules", library, "LICENSE"), "utf8").trim());

    const title = readFileSync(join(ROOT, "runbooks/orphan-deployment.md"), "utf8").split("\n")[0];
    t.expect(await outputOf(bin, ["explain", "orphan-deployment"], options)).toContain(title);

    const dump = ["-f", recordingPath("orphan-present"), "--now", EXPECTED["orphan-present"].now];
    const { stdout } = await runToEnd(bin, ["scan", ...dump, "-o", "json"], options);
    t.expect(JSON.parse(stdout).findings).toMatchObject([{ rule: "orphan-deployment", verdict: "fix" }]);

    await world.replay("orphan-present");
    const where = [
      "--kubeconfig",
      world.kubeconfig,
      "-n",
      world.namespace,
      "--listen",
      `127.0.0.1:${await freePort()}`,
    ];
    const daemon = spawnLogged(bin, ["run", "--mode", "enforce", ...where], join(cwd, "run.log"), options);
    world.onEnd(() => stopChild(daemon));
    await t.expect.poll(async () => (await world.get("deployments", "sess")).metadata.ownerReferences).toHaveLength(1);
    await stopChild(daemon, "SIGTERM");
    t.expect(daemon.exitCode).toBe(0);
  });
}
