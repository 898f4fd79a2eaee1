import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { CORE_SCHEMA, load } from "js-yaml";
import { ROOT } from "./programs.ts";

const fixtures = (folder) => join(ROOT, "test/fixtures", folder);
export const RECORDING_FOLDERS = ["recordings", "dead-ends"].map(fixtures);
const FAILURES = fixtures("failures");

export const recordingPath = (name) =>
  [...RECORDING_FOLDERS, FAILURES].map((folder) => join(folder, `${name}.yaml`)).find(existsSync);

const indexOf = (folders) =>
  Object.fromEntries(
    folders
      .flatMap((folder) => Object.entries(JSON.parse(readFileSync(join(folder, "expected.json"), "utf8"))))
      .map(([file, expected]) => [file.replace(/\.yaml$/, ""), expected]),
  );

/** For each recording of a dead end: its operator release, the time to evaluate it at, and the right findings. */
export const EXPECTED = indexOf(RECORDING_FOLDERS);

/** Those, and the recordings of everyday failures, whose findings each rule's own tests hold. */
export const RECORDINGS = { ...indexOf([FAILURES]), ...EXPECTED };

/** A real cluster state, to be edited into the case at hand. */
export class Recording {
  constructor(name) {
    this.items = load(readFileSync(recordingPath(name), "utf8"), { schema: CORE_SCHEMA }).items;
    this.now = Date.parse(RECORDINGS[name].now);
  }

  all(kind) {
    return this.items.filter((item) => item.kind === kind);
  }

  /** The first object of the kind, or the one with this name. */
  get(kind, name) {
    const found = this.all(kind).find((item) => name === undefined || item.metadata.name === name);
    if (!found) throw new Error(`the recording has no ${kind} ${name ?? ""}`);
    return found;
  }

  events(reason) {
    return this.all("Event").filter((event) => event.reason === reason);
  }

  remove(isUnwanted) {
    this.items = this.items.filter((item) => !isUnwanted(item));
  }
}
