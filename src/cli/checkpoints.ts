import { UserError } from "../base/errors.ts";

export function checkpoints(): number {
  throw new UserError("checkpoints is not built yet");
}
