import { formatQuantity } from "./numbers";

export interface Share {
  label: string;
  /** The percentiles in ascending order, or null if the answer is incomplete. */
  values: number[] | null;
  /** The minimum possible value of the share. */
  lowerBound: number;
}

const RELATIVE_TOLERANCE = 0.1; // as a fraction of the total

function sumValues(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/**
 * Returns a sentence with the sum of the medians, and a warning if `shares` cannot sum to `total`.
 */
export function checkSharesAgainstTotal(
  shares: Share[],
  medianIndex: number,
  total: number,
  unit: string,
): { runningTotal: string; warning: string } {
  const formatValue = (value: number) => formatQuantity(Number(value.toPrecision(10)), unit);
  const medianSum = sumValues(shares.map(({ values }) => values?.[medianIndex] ?? 0));
  const unansweredCount = shares.filter(({ values }) => !values).length;
  const remainingText = unansweredCount
    ? `, with ${unansweredCount} ${unansweredCount === 1 ? "row" : "rows"} to go`
    : "";
  const runningTotal = `Your medians add up to ${formatValue(medianSum)} of ${formatValue(total)}${remainingText}.`;
  const lows = shares.map(({ values, lowerBound }) => values?.[0] ?? lowerBound);
  const highs = shares.map(({ values }) => values?.[values.length - 1] ?? Infinity);
  const exceedsTotal = (value: number) => value > total * (1 + 1e-9);
  const isBelowTotal = (value: number) => value < total * (1 - 1e-9);
  const warningPrefix = "These cannot fit together:";
  if (exceedsTotal(sumValues(lows))) {
    return {
      runningTotal,
      warning: `${warningPrefix} even your low values add up to ${formatValue(sumValues(lows))}.`,
    };
  }
  if (isBelowTotal(sumValues(highs))) {
    return {
      runningTotal,
      warning: `${warningPrefix} even your high values add up to only ${formatValue(sumValues(highs))}.`,
    };
  }
  if (
    medianSum > (1 + RELATIVE_TOLERANCE) * total ||
    (!unansweredCount && medianSum < (1 - RELATIVE_TOLERANCE) * total)
  ) {
    return {
      runningTotal,
      warning: "They need not make the total exactly, but this is far from it.",
    };
  }
  for (const [index, { label, values }] of shares.entries()) {
    const sumOtherRows = (extremes: number[]) =>
      sumValues(extremes.filter((_, otherIndex) => otherIndex !== index));
    if (
      values &&
      exceedsTotal(highs[index] + sumOtherRows(lows) - (RELATIVE_TOLERANCE * total) / 2)
    ) {
      return {
        runningTotal,
        warning: `Your high value for “${label}” leaves less than the others' low values need.`,
      };
    }
    if (
      values &&
      isBelowTotal(lows[index] + sumOtherRows(highs) + (RELATIVE_TOLERANCE * total) / 2)
    ) {
      return {
        runningTotal,
        warning: `Your low value for “${label}” leaves more than the others' high values can fill.`,
      };
    }
  }
  return { runningTotal, warning: "" };
}
