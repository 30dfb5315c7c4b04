/** Draws a Plot of elicit_widgets/ui/plot.py as SVG, at the page's width and in its theme. */

import { createElement, createSvgElement } from "../controls/dom";

interface Axis {
  label: string;
  grid: boolean;
  ticks: [place: number, label: string][];
}

/** One data series. `x` and `y` are fractions (0 to 1) of the axes, and null breaks a line. */
interface Series {
  kind: string;
  color: string;
  label: string;
  texts: string[];
  width: number;
  fill: number;
  x: (number | null)[];
  y: (number | null)[];
}

export interface Plot {
  title: string;
  caption: string;
  margins: Record<"top" | "right" | "bottom" | "left", number>;
  pixels: number;
  x: Axis;
  y: Axis;
  series: Series[];
}

type Scale = (fraction: number) => number;

const CHARACTER_WIDTH = 6.8; // pixels, to estimate label widths
const MARKER_PATHS: Record<string, string> = {
  diamond: "m0 -7l4.5 7l-4.5 7l-4.5 -7z",
  circle: "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0 -8 0",
};
const LEGEND_SYMBOLS: Record<string, string> = { area: "▓", circle: "●", diamond: "◆", bar: "▬" };

function createLabel(
  x: number,
  y: number,
  text: string,
  className: string,
  anchor = "middle",
): SVGElement {
  return createSvgElement("text", { x, y, class: className, "text-anchor": anchor }, text);
}

function renderSeries(series: Series, scaleX: Scale, scaleY: Scale): SVGElement[] {
  const points = series.x.map((x, index) => {
    const y = series.y[index];
    return x === null || y === null ? null : [scaleX(x), scaleY(y)];
  });
  if (series.texts.length) {
    return points.map((point, index) =>
      createLabel(point![0], point![1] + 4, series.texts[index], "ew-label"),
    );
  }
  const markerPath = MARKER_PATHS[series.kind];
  const pathSegments = points.map((point, index) => {
    if (!point) return "";
    return `${markerPath || !points[index - 1] ? "M" : "L"}${point.join(" ")}${markerPath ?? ""}`;
  });
  const path = createSvgElement("path", {
    d: pathSegments.join(""),
    stroke: series.color,
    "stroke-width": series.width,
    "stroke-dasharray": series.kind === "dashed" ? "6 5" : "none",
    fill: markerPath || series.fill ? series.color : "none",
    "fill-opacity": series.fill || 1,
  });
  return [path];
}

/** Returns every nth of `ticks`, so that labels do not overlap on an axis of `length` pixels. */
function thinTicks(ticks: Axis["ticks"], length: number): Axis["ticks"] {
  for (let stride = 1; ; stride++) {
    const visibleTicks = ticks.filter((_, index) => index % stride === 0);
    const fits = visibleTicks.slice(1).every(([position, text], index) => {
      const [previousPosition, previousText] = visibleTicks[index];
      return (
        (position - previousPosition) * length >
        (CHARACTER_WIDTH * (text.length + previousText.length)) / 2 + 8
      );
    });
    if (fits || visibleTicks.length <= 2) return visibleTicks;
  }
}

function renderPlot(plot: Plot, width: number): SVGElement[] {
  const { top, left } = plot.margins;
  const [right, bottom] = [width - plot.margins.right, plot.pixels - plot.margins.bottom];
  const scaleX: Scale = (fraction) => Math.round(10 * (left + fraction * (right - left))) / 10;
  const scaleY: Scale = (fraction) => Math.round(10 * (bottom + fraction * (top - bottom))) / 10;
  const gridlines = [
    ...plot.x.ticks.map(
      ([position]) => `M${scaleX(position)} ${plot.x.grid ? top : bottom}V${bottom + 4}`,
    ),
    ...plot.y.ticks.map(
      ([position]) => `M${left - 4} ${scaleY(position)}H${plot.y.grid ? right : left}`,
    ),
  ];
  const yAxisLabel = createLabel(0, 0, plot.y.label, "");
  yAxisLabel.setAttribute("transform", `translate(13 ${scaleY(0.5)}) rotate(-90)`);
  return [
    createSvgElement("path", { class: "ew-gridlines", d: gridlines.join("") }),
    createSvgElement("path", {
      class: "ew-frame",
      d: plot.x.ticks.length ? `M${left} ${top}V${bottom}H${right}` : "",
    }),
    ...thinTicks(plot.x.ticks, right - left).map(([position, text]) =>
      createLabel(scaleX(position), bottom + 17, text, "ew-x"),
    ),
    ...plot.y.ticks.map(([position, text]) =>
      createLabel(left - 8, scaleY(position) + 4, text, "ew-y", "end"),
    ),
    createLabel(scaleX(0.5), bottom + 35, plot.x.label, ""),
    yAxisLabel,
    ...plot.series.flatMap((series) => renderSeries(series, scaleX, scaleY)),
  ];
}

function createLegendItems(plot: Plot): HTMLElement[] {
  return plot.series
    .filter((series) => series.label)
    .map((series) => {
      const symbol = createElement("i", { ariaHidden: "true" }, LEGEND_SYMBOLS[series.kind] ?? "━");
      symbol.style.color = series.color;
      return createElement("span", {}, symbol, series.label);
    });
}

export class ChartView {
  readonly element: HTMLElement;
  private title = createElement("h3", { className: "ew-subheading" });
  private legend = createElement("div", { className: "ew-legend" });
  private svg = createSvgElement("svg", { role: "img", width: "100%" });
  private caption = createElement("p", { className: "ew-muted" });
  private plot: Plot | null = null;
  private width = 0;

  constructor(className: string) {
    const parts = [this.title, this.legend, this.svg, this.caption];
    this.element = createElement(
      "div",
      { className: `ew-svg-chart ${className}`, hidden: true },
      ...parts,
    );
    new ResizeObserver(() => this.element.clientWidth !== this.width && this.render()).observe(
      this.element,
    );
  }

  setPlot(plot: Plot | null): void {
    if (plot === this.plot) return;
    this.plot = plot;
    this.element.hidden = !plot;
    if (!plot) return this.svg.replaceChildren();
    this.title.textContent = plot.title;
    this.caption.textContent = plot.caption;
    this.legend.replaceChildren(...createLegendItems(plot));
    this.svg.setAttribute("aria-label", `Chart: ${plot.title}`);
    this.svg.setAttribute("height", String(plot.pixels));
    this.render();
  }

  private render(): void {
    this.width = this.element.clientWidth;
    if (this.plot && this.width) this.svg.replaceChildren(...renderPlot(this.plot, this.width));
  }
}
