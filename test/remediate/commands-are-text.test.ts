import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { kubectlCommand } from "../../src/plan/kubectl.ts";
import { patchOf, planIdOf } from "../../src/plan/step.ts";
import { runToEnd } from "../../tools/lab/processes.ts";

const awkward = fc
  .array(
    fc.constantFrom(
      "'",
      '"',
      "`id`",
      "$(id)",
      "$HOME",
      ";",
      "&",
      "|",
      " ",
      "\\",
      "*",
      "~",
      "!",
      "#",
      ">x",
      "-",
      "é",
      "a",
    ),
    { minLength: 1 },
  )
  .map((parts) => parts.join(""));

test("whatever a name or a path holds, a shell hands it to kubectl unchanged", async () => {
  const folder = mkdtempSync(join(tmpdir(), "quoting-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "kubectl"), '#!/bin/sh\nprintf "%s\\0" "$@"\n', { mode: 0o755 });
  const samples = fc.sample(
    fc.tuple(
      awkward,
      awkward,
      awkward.map((text) => `${text}\n\u001b[2J\u202e`),
    ),
    { seed: 1, numRuns: 100 },
  );
  const commands = samples.map(([name, namespace, path]) =>
    kubectlCommand(
      patchOf({ kind: "FlinkDeployment", name, namespace, uid: "u", resourceVersion: "1" }, "", [
        { path: ["spec", "path"], after: path },
      ]),
    ),
  );

  const { stdout } = await runToEnd("sh", ["-ec", commands.join("\n")], {
    cwd: folder,
    env: { PATH: folder + delimiter + process.env.PATH },
  });
  const calls = `\0${stdout}`
    .split("\0patch\0")
    .slice(1)
    .map((call) => call.split("\0").filter(Boolean));
  expect(calls.map((args) => [args[0].replace(/^[\w.]+\//, ""), args[2], JSON.parse(args.at(-1)).spec.path])).toEqual(
    samples,
  );
  expect(commands.join("")).not.toMatch(/\p{C}/u);
});

test("a plan's identity is its rule, resource and effect, not its wording, precondition or generated values", () => {
  const plan = ({
    description = "a",
    resourceVersion = "1",
    path = "s3://a",
    stamp = "noon",
    uid = "u",
    rule = "r",
  } = {}) =>
    planIdOf(rule, uid, [
      patchOf({ kind: "FlinkDeployment", name: "n", namespace: "n", uid, resourceVersion }, description, [
        { path: ["spec", "path"], after: path },
        { path: ["metadata", "stamp"], after: stamp, generated: true },
      ]),
    ]);
  expect(plan({ description: "b", resourceVersion: "2", stamp: "night" })).toBe(plan());
  expect(new Set([plan(), plan({ path: "s3://b" }), plan({ uid: "v" }), plan({ rule: "s" })]).size).toBe(4);
});
