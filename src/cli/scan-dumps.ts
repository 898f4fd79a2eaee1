import { UserError } from "../base/errors.ts";
import type { Config } from "../config/schema.ts";
import type { ScanResult } from "../detect/scan.ts";
import type { ClusterView } from "../flink/view.ts";
import { DUMP_COMMAND } from "../input/dump-command.ts";
import { readDumps } from "../input/dump-files.ts";
import { Dump } from "../observe/dump.ts";

export interface ScanSource {
  view: ClusterView;
  /** Evidence that is missing as a whole. */
  notes: string[];
  /** Resources that could not be judged. With any of these, no findings does not mean that nothing is stuck. */
  problems(result: ScanResult): string[];
  close?(): void;
}

export async function openDumps(paths: string[], config: Config): Promise<ScanSource> {
  const dump = new Dump(config);
  await readDumps(paths, (object, origin) => dump.add(object, origin));
  const hasResources = dump.cache.resources().length > 0;
  if (
    dump.objectCount > 0 &&
    !hasResources &&
    dump.problems.length === 0 &&
    dump.cache.heldReplicaSets().length === 0
  ) {
    throw new UserError(`${paths.join(", ")} holds no Flink resources. Make the dump with: ${DUMP_COMMAND}`);
  }
  const missing = hasResources ? dump.missingKinds : [];
  return {
    view: dump,
    notes:
      missing.length > 0
        ? [
            `the dump holds no ${missing.join(", ")}, so some faults cannot be seen. This would settle it: ${DUMP_COMMAND}`,
          ]
        : [],
    problems({ findings, ignored, early }) {
      const isOperatorSilent = findings.some(({ rule }) => rule.oncePerOperator);
      const evaluated = new Set([...findings, ...ignored].map(({ resource }) => dump.cache.resource(resource)));
      // A snapshot's status is optional, and a resource may be seconds old in a dump that otherwise has statuses.
      const hasStatuses = dump.cache.resources().some(({ hasStatus }) => hasStatus);
      if (hasStatuses) for (const { resource } of early) evaluated.add(dump.cache.resource(resource));
      const unevaluated = [...dump.withoutStatus].filter(
        ([resource]) => !evaluated.has(resource) && !(isOperatorSilent && resource.uid),
      );
      return [
        ...dump.problems,
        ...unevaluated.map(
          ([, where]) =>
            `${where} has no status, so this is a manifest and not the cluster's state. Run: ${DUMP_COMMAND}`,
        ),
      ];
    },
  };
}
