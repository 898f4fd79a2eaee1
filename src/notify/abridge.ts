import { truncate } from "../base/text.ts";

/** Cuts out the middle, because a finding or a chain of exceptions ends with its most telling line. */
export function abridge(text: string, length: number): string {
  if (text.length <= length) return text;
  const start = Math.ceil(length / 3);
  return truncate(text, start) + text.slice(start - length).replace(/^[\udc00-\udfff]/, "");
}
