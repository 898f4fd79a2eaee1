import { UserError } from "../base/errors.ts";

export function dashboard(): number {
  throw new UserError("dashboard is not built yet");
}
