import { UserError } from "../base/errors.ts";

/** The caller may not read or write the daemon's state, as is usual for a tenant. */
export class StateForbidden extends UserError {}
