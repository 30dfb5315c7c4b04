import { Bounds } from "./axis";
import { FieldSpec } from "./field";
import { formatQuantity } from "./numbers";

/** The unit, scale and bounds of a numeric quantity. */
export interface QuantitySpec {
  unit: string;
  fraction: boolean;
  scale: string;
  bounds: Bounds;
  /** Whether the quantity is an integer count. */
  count: boolean;
}

export function createFieldSpec(
  { unit, fraction, scale, bounds }: QuantitySpec,
  editable: boolean,
): FieldSpec {
  return { unit, editable, fraction, signed: scale !== "log" && (bounds[0] ?? -1) < 0 };
}

/** Returns an error message if `value` violates the bounds or the log scale, or else "". */
export function getBoundsError({ bounds, unit, scale }: QuantitySpec, value: number): string {
  const [lower, upper] = bounds;
  if (lower !== null && value < lower) return `It cannot be below ${formatQuantity(lower, unit)}.`;
  if (upper !== null && value > upper) return `It cannot be above ${formatQuantity(upper, unit)}.`;
  return scale === "log" && value <= 0 ? "It must be above 0 on this question's log scale." : "";
}

/** Returns whether percentiles may tie at `value`: on a bound, or on an integer of a count. */
export function canTie({ bounds, count }: QuantitySpec, value: number): boolean {
  return bounds.includes(value) || (count && Number.isInteger(value));
}
