import { UserError } from "../base/errors.ts";

export function why(): number {
  throw new UserError("why is not built yet");
}
