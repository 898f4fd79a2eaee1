/** Evidence that could not be read. It is never the same as evidence that something is absent. */
export class Unknown {
  /** `why` says what failed, or what would settle it. */
  constructor(readonly why: string) {}
}

export type OrUnknown<T> = T | Unknown;

export const isUnknown = (value: unknown): value is Unknown => value instanceof Unknown;
