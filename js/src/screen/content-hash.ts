import type { FormValues } from "./types.ts";

/** Returns the same 32-bit hash as `hash_content` in elicit_widgets/interview/stale_edits.py. */
export function hashContent({ value, typed, rationale }: FormValues): number {
  const numbers = Float64Array.from(
    value.some((number) => number !== null) ? value : [],
    (number) => (number === null ? Infinity : Number(number.toPrecision(12))),
  );
  const textBytes = new TextEncoder().encode([...typed, rationale].join("\n"));
  let hash = 0;
  for (const bytes of [new Uint8Array(numbers.buffer), textBytes])
    for (const byte of bytes) hash = (Math.imul(hash, 31) + byte) >>> 0;
  return hash;
}
