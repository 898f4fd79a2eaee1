import { UserError } from "../base/errors.ts";

export function report(): number {
  throw new UserError("report is not built yet");
}
