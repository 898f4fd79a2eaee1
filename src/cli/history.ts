import { UserError } from "../base/errors.ts";

export function history(): number {
  throw new UserError("history is not built yet");
}
