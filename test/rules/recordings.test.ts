import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { EXPECTED, RECORDING_FOLDERS } from "../../tools/lab/recordings.ts";
import { Scene } from "./scene.ts";

test.each(Object.keys(EXPECTED))("%s gives exactly its expected findings", async (name) => {
  const scene = new Scene(name);
  const { findings } = await scene.scan();
  expect(scene.dump().problems).toEqual([]);
  expect(findings.map(({ rule, resource, verdict }) => ({ rule: rule.id, name: resource.name, verdict }))).toEqual(
    EXPECTED[name].findings,
  );
});

test("every recording has expected findings", () => {
  const files = RECORDING_FOLDERS.flatMap((folder) => readdirSync(folder)).filter((file) => file.endsWith(".yaml"));
  expect(files.sort()).toEqual(
    Object.keys(EXPECTED)
      .map((name) => `${name}.yaml`)
      .sort(),
  );
});
