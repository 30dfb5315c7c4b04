import { createElement } from "./dom";
import { formatNumber } from "./numbers";

export type Bounds = [number | null, number | null];

function getNiceStep(minStep: number): number {
  const power = 10 ** Math.floor(Math.log10(minStep));
  return power * ([1, 2, 5].find((step) => step * power >= minStep * (1 - 1e-9)) ?? 10);
}

function roundToStep(value: number, step: number): number {
  return Number((Math.round(value / step) * step).toPrecision(15)) + 0;
}

/** A linear or log axis, derived only from the expert's `values` and the question's bounds. */
export class Axis {
  private low: number;
  private high: number;

  constructor(
    values: number[],
    private isLogScale: boolean,
    [lower, upper]: Bounds,
    margin = 0.5,
  ) {
    const transformed = values.map((value) => this.transformValue(value));
    const [min, max] = [Math.min(...transformed), Math.max(...transformed)];
    const padding = margin * (max - min);
    const lowerLimit =
      lower === null || (isLogScale && lower <= 0) ? -Infinity : this.transformValue(lower);
    this.low = Math.max(min - padding, lowerLimit);
    this.high = Math.min(max + padding, upper === null ? Infinity : this.transformValue(upper));
  }

  /** Extends the limits to round numbers, so that most edits do not change the axis. */
  roundLimits(): this {
    const step = getNiceStep((this.high - this.low) / 6);
    this.low = step * Math.floor(this.low / step + 1e-9);
    this.high = step * Math.ceil(this.high / step - 1e-9);
    return this;
  }

  private transformValue(value: number): number {
    return this.isLogScale ? Math.log10(value) : value;
  }

  toFraction(value: number): number {
    return (this.transformValue(value) - this.low) / (this.high - this.low);
  }

  /** Returns the value at `fraction` (0 to 1) of the axis, rounded to pointer precision. */
  toValue(fraction: number): number {
    const span = this.high - this.low;
    const transformed = this.low + fraction * span;
    if (!this.isLogScale) return roundToStep(transformed, getNiceStep(span / 500));
    return roundToStep(
      10 ** transformed,
      getNiceStep((10 ** transformed * span * Math.LN10) / 500),
    );
  }

  /** Creates about `maxCount` tick labels, positioned as percentages of their parent's width. */
  createTickElements(maxCount = 6): HTMLElement[] {
    return this.computeTicks(maxCount).map(([fraction, label]) => {
      const tick = createElement("span", {}, label);
      tick.style.left = `${100 * fraction}%`;
      return tick;
    });
  }

  private computeTicks(maxCount: number): [share: number, label: string][] {
    const [from, to] = [this.low, this.high].map((end) => (this.isLogScale ? 10 ** end : end));
    const decades = this.isLogScale ? this.high - this.low : 0;
    const count = formatNumber(to, 4).length > 6 ? Math.ceil(maxCount / 2) : maxCount;
    let values: number[] = [];
    if (decades >= 1) {
      const step = Math.ceil(decades / (maxCount - 1));
      for (let power = Math.floor(this.low); power <= this.high; power += step) {
        values.push(
          ...(decades < maxCount / 2 ? [1, 3] : [1]).map((mantissa) =>
            Number(`${mantissa}e${power}`),
          ),
        );
      }
    } else {
      const step = getNiceStep((to - from) / count);
      values = Array.from({ length: count + 2 }, (_, index) =>
        roundToStep(from + index * step, step),
      );
    }
    return values
      .map((value): [number, string] => [this.toFraction(value), formatNumber(value)])
      .filter(([fraction]) => fraction >= 0 && fraction <= 1);
  }
}
