import { UserError } from "../base/errors.ts";
import { FLINK_KINDS, type FlinkKind, KINDS, type ResourceName } from "../flink/names.ts";

const SHORT_NAMES: Record<string, FlinkKind> = {
  flinkdep: "FlinkDeployment",
  sessionjob: "FlinkSessionJob",
  flinksnp: "FlinkStateSnapshot",
};

/** Takes KIND/NAME with the kind spelt any way that kubectl takes it. */
export function parseTarget(target: string): Omit<ResourceName, "namespace"> {
  const [, spelt = "", name] = /^([a-z]+)(?:\.[\w.]+)?\/([a-z0-9][a-z0-9.-]*)$/i.exec(target) ?? [];
  const lower = spelt.toLowerCase();
  const kind = FLINK_KINDS.find(
    (each) => [each.toLowerCase(), KINDS[each].plural].includes(lower) || SHORT_NAMES[lower] === each,
  );
  if (kind && name) return { kind, name };
  throw new UserError(`"${target}" is not KIND/NAME, with one of these kinds: ${FLINK_KINDS.join(", ").toLowerCase()}`);
}
