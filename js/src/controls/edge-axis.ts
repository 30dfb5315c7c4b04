import { createElement } from "./dom";

const AXIS_WIDTH_IN_CHARACTERS = 40;

/**
 * Creates an axis with the bin edges' `labels` at `positions` from 0 to 1, above `caption`.
 * A label is omitted if it is empty or would overlap the previous one.
 */
export function createEdgeAxis(
  labels: string[],
  positions: number[],
  caption: string,
): HTMLElement {
  const maxLabelLength = Math.max(...labels.map((label) => label.length)) + 1;
  const minGap = maxLabelLength / AXIS_WIDTH_IN_CHARACTERS - 1e-9;
  const ticks = createElement("div", { className: "ew-edges", ariaHidden: "true" });
  let previousPosition = -Infinity;
  labels.forEach((label, index) => {
    if (!label || positions[index] - previousPosition < minGap) return;
    previousPosition = positions[index];
    const tick = createElement("span", {}, label);
    tick.style.left = `${100 * positions[index]}%`;
    ticks.append(tick);
  });
  return createElement("div", {}, ticks, createElement("div", { className: "ew-unit" }, caption));
}
