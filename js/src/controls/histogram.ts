import { Control, EditCallback, FieldValues, OverlayPoints } from "./control";
import { createElement, createSvgElement } from "./dom";
import { createEdgeAxis } from "./edge-axis";
import { formatNumber } from "./numbers";
import { ProbabilityInput, readProbabilities } from "./probability-input";

export interface HistogramSpec {
  kind: "histogram";
  /** The text label of each bin. */
  bins: string[];
  /** The label of each bin edge, which is empty for an open end. */
  edgeLabels: string[];
  /** The position of each edge from 0 to 1, with an open bin at its assumed width. */
  edgePositions: number[];
  openBinIndices: number[];
  unit: string;
  log: boolean;
  /** The tolerance on the sum of the probabilities, which should be 1. */
  sumTolerance: number;
}

const MAX_BAR_HEIGHT = 0.85; // as a fraction of the chart, leaving room for the fitted curve

/** One percentage field per bin, with a running total and a chart of the density. */
export class HistogramControl implements Control {
  readonly element = createElement("div", { className: "ew-histogram" });
  private rows: ProbabilityInput[];
  private bars: HTMLElement[];
  private binWidths: number[];
  private curve = createSvgElement("polyline", {});
  private overlayPoints: OverlayPoints = [];
  private totalMessage = createElement("p", { className: "ew-total", ariaLive: "polite" });

  constructor(
    private spec: HistogramSpec,
    editable: boolean,
    onEdit: EditCallback,
  ) {
    const handleEdit: EditCallback = (isFinal) => {
      this.render();
      onEdit(isFinal);
    };
    const positions = spec.edgePositions;
    this.binWidths = spec.bins.map((_, index) => positions[index + 1] - positions[index]);
    this.rows = spec.bins.map((label) => new ProbabilityInput([label], editable, handleEdit));
    this.bars = spec.bins.map(() => createElement("i"));
    const hint = "How likely is each range? An empty field counts as 0%.";
    if (editable) this.element.append(createElement("p", { className: "ew-hint-text" }, hint));
    const caption = [spec.unit, spec.log ? "(log scale)" : ""].join(" ").trim();
    this.element.append(
      this.createChart(),
      createEdgeAxis(spec.edgeLabels, positions, caption),
      ...this.rows.map((row) => row.element),
      this.totalMessage,
    );
    this.render();
  }

  getValues(): FieldValues {
    const { value, typed } = readProbabilities(this.rows);
    // The study does not distinguish 0 from an empty field, so its reply must compare equal.
    return {
      value: value.map((probability) => probability || null),
      typed,
      finished: !typed.length && this.sumsToOne,
    };
  }

  setValues({ value, typed }: FieldValues): void {
    this.rows.forEach((row, index) => row.restoreValue(value[index] ?? null, typed[index]));
    this.render();
  }

  setOverlay(points: OverlayPoints): void {
    this.overlayPoints = points;
    this.renderChart();
  }

  private get sum(): number {
    return this.rows.reduce((sum, row) => sum + (row.probability ?? 0), 0);
  }

  private get sumsToOne(): boolean {
    return Math.abs(this.sum - 1) <= this.spec.sumTolerance;
  }

  private createChart(): HTMLElement {
    const columns = this.bars.map((bar, index) => {
      const title = this.spec.bins[index];
      const column = createElement("div", { className: "ew-density-bin", title }, bar);
      column.classList.toggle("ew-open-bin", this.spec.openBinIndices.includes(index));
      column.style.width = `${100 * this.binWidths[index]}%`;
      return column;
    });
    const svg = createSvgElement("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" });
    svg.append(this.curve);
    const ariaLabel = "A histogram in which each bar's area is its range's probability";
    return createElement("div", { className: "ew-board", role: "img", ariaLabel }, ...columns, svg);
  }

  private render(): void {
    for (const row of this.rows) row.render("");
    const message = `These add up to ${formatNumber(100 * this.sum, 4)}%.`;
    const text = this.sumsToOne ? message : `${message} They must make 100%.`;
    if (this.totalMessage.textContent !== text) this.totalMessage.textContent = text;
    const isComplete = this.rows.every((row) => row.probability !== null);
    this.totalMessage.classList.toggle(
      "ew-invalid",
      !this.sumsToOne && (isComplete || this.sum > 1),
    );
    this.renderChart();
  }

  private renderChart(): void {
    const densities = this.rows.map((row, index) => (row.probability ?? 0) / this.binWidths[index]);
    const heightPerDensity = MAX_BAR_HEIGHT / (Math.max(...densities) || 1);
    this.bars.forEach((bar, index) => {
      bar.style.height = `${100 * heightPerDensity * densities[index]}%`;
    });
    // While the fields hold a draft, the overlay belongs to the previous finished answer.
    const points = (this.sumsToOne ? this.overlayPoints : []).map(([binPosition, probability]) => {
      const index = Math.floor(binPosition);
      const width = this.binWidths[index];
      const x = this.spec.edgePositions[index] + (binPosition - index) * width;
      return `${x},${1 - (heightPerDensity * probability) / width}`;
    });
    this.curve.setAttribute("points", points.join(" "));
  }
}
