import { DAY, DURATION_HINT, formatTime, parseDuration } from "../base/duration.ts";
import { UserError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { whoAmI } from "../kube/access.ts";
import { PAUSE_KEY } from "../store/controls.ts";
import { findLeader } from "../store/leader.ts";
import type { Pause } from "../store/records.ts";
import { withConnection } from "./connection.ts";
import { OK } from "./exit-codes.ts";
import type { Flags } from "./flags.ts";
import { print } from "./terminal.ts";

export function pause(flags: Flags & { reason: string; for?: string }): Promise<number> {
  const reason = flags.reason.trim();
  if (reason === "" || reason.length > 500) throw new UserError("--reason must say why, in at most 500 characters");
  const length = flags.for === undefined ? undefined : (parseDuration(flags.for) ?? 0);
  if (length !== undefined && (length <= 0 || length > 365 * DAY))
    throw new UserError(`--for must be ${DURATION_HINT}, up to 365d`);

  return withConnection(
    flags,
    async ({ client, ledger }) => {
      const [by, at] = [await whoAmI(client), Date.now()];
      const record: Pause = { id: newId(), by, at, reason, until: length && at + length };
      await ledger.setControls({ [PAUSE_KEY]: record });
      print(
        `Paused by ${by} until ${record.until ? formatTime(record.until) : "someone runs resume"}. Detection and alerts go on.`,
      );
      const { namespace } = ledger.storage;
      if ((await findLeader(client, namespace).catch(() => "unknown")) === undefined)
        print(
          `No daemon is running for the ledger in ${namespace}. If one runs elsewhere, it is not paused: pass --state-namespace.`,
        );
      return OK;
    },
    true,
  );
}
