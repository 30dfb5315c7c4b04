import { Control, FieldValues, EditCallback, OverlayPoints } from "./control";
import { createButton, createElement, createSvgElement } from "./dom";
import { createEdgeAxis } from "./edge-axis";
import { formatNumber } from "./numbers";

export interface RouletteSpec {
  kind: "roulette";
  edges: string[];
  /** The text label of each bin. */
  bins: string[];
  /** The position of each edge from 0 to 1. */
  edgePositions: number[];
  axisCaption: string;
  most: number;
}

const MIN_ROW_COUNT = 10; // in a bin of average width
const MIN_BIN_CAPACITY = 3;
const CHIP_DELTA_BY_KEY: Record<string, number> = { ArrowUp: 1, "+": 1, ArrowDown: -1, "-": -1 };
const BIN_DELTA_BY_KEY: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

function describeChipTotal(total: number): string {
  if (!total) return "You have not placed any chips yet.";
  if (total === 1) return "Your 1 chip holds all of the probability.";
  return `Each of your ${total} chips is a probability of ${formatNumber(100 / total, 2)}%.`;
}

/**
 * A roulette input: stacks of chips in bins, overlaid with the fitted density.
 * Every chip has the same area, so the chips of a wider bin are flatter.
 */
export class RouletteControl implements Control {
  readonly element = createElement("div", { className: "ew-roulette" });
  private chips: number[];
  private board = createElement("div", { className: "ew-board" });
  private bins: HTMLElement[];
  /** The width of each bin, as a multiple of the average. */
  private binWidths: number[];
  private curve = createSvgElement("polyline", {});
  private svg = createSvgElement("svg", { preserveAspectRatio: "none", "aria-hidden": "true" });
  private totalMessage = createElement("span", { className: "ew-muted", ariaLive: "polite" });
  private rowCount = MIN_ROW_COUNT;
  private isDragging = false;
  private typedDigits = "";

  constructor(
    private spec: RouletteSpec,
    editable: boolean,
    private onEdit: EditCallback,
  ) {
    const positions = spec.edgePositions;
    this.binWidths = spec.bins.map((_, index) =>
      Number(((positions[index + 1] - positions[index]) * spec.bins.length).toFixed(6)),
    );
    this.chips = spec.bins.map(() => 0);
    this.bins = spec.bins.map((label, index) => this.createBin(label, index, editable));
    this.svg.append(this.curve);
    this.board.append(...this.bins, this.svg);
    const footer = createElement("div", { className: "ew-controls" }, this.totalMessage);
    const hint = "Click or tap to stack about 20 chips, with more where the value is more likely.";
    if (editable) {
      this.element.append(createElement("p", { className: "ew-hint-text" }, hint));
      footer.append(createButton("Clear the chips", () => this.clearChips()));
      this.addPointerListeners();
    }
    this.element.append(
      this.board,
      createEdgeAxis(spec.edges, positions, spec.axisCaption),
      footer,
    );
    this.render();
  }

  getValues(): FieldValues {
    const value = this.chips.map((chips) => chips || null);
    return { value, typed: [], finished: this.chips.some(Boolean) };
  }

  setValues({ value }: FieldValues): void {
    this.chips = this.chips.map((_, index) => value[index] ?? 0);
    this.render();
  }

  setOverlay(points: OverlayPoints): void {
    const coordinates = points.map(([binPosition, chips]) => {
      const index = Math.floor(binPosition);
      const [start, width] = [
        this.bins.length * this.spec.edgePositions[index],
        this.binWidths[index],
      ];
      return `${start + (binPosition - index) * width},${-chips / width}`;
    });
    this.curve.setAttribute("points", coordinates.join(" "));
  }

  private createBin(label: string, index: number, editable: boolean): HTMLElement {
    const bin = createElement(
      "div",
      { className: "ew-bin", role: "spinbutton", tabIndex: 0 },
      createElement("i"),
      createElement("b"),
    );
    Object.assign(bin, { ariaLabel: `Chips for ${label}`, title: label, ariaValueMin: "0" });
    bin.style.setProperty("--ew-bin-width", String(this.binWidths[index]));
    bin.ariaReadOnly = String(!editable);
    bin.onblur = () => (this.typedDigits = "");
    if (editable) bin.onkeydown = (event) => this.handleKeyDown(event, index);
    return bin;
  }

  private handleKeyDown(event: KeyboardEvent, index: number): void {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    this.typedDigits = /^\d$/.test(key) ? (this.typedDigits + key).slice(-3) : "";
    if (this.typedDigits) this.setChipCount(index, Number(this.typedDigits), true);
    else if (key in CHIP_DELTA_BY_KEY)
      this.setChipCount(index, this.chips[index] + CHIP_DELTA_BY_KEY[key], true);
    else if (key === "Delete" || key === "Backspace") this.setChipCount(index, 0, true);
    else if (key in BIN_DELTA_BY_KEY) this.bins[index + BIN_DELTA_BY_KEY[key]]?.focus();
    else return;
    event.preventDefault();
  }

  /** A click fills a bin to the pointer, or removes its top chip. A mouse drag fills many bins. */
  private addPointerListeners(): void {
    const { board } = this;
    let startCell = "";
    let hasDragged = false;
    board.onpointerdown = (event) => {
      [startCell, hasDragged] = [this.getCellAtPointer(event).join(), false];
      this.isDragging = event.pointerType === "mouse" && event.button === 0;
      if (this.isDragging) board.setPointerCapture(event.pointerId);
    };
    board.onpointermove = (event) => {
      const cell = this.getCellAtPointer(event);
      if (!this.isDragging || (!hasDragged && cell.join() === startCell)) return;
      if (!hasDragged)
        this.setChipCount(...(startCell.split(",").map(Number) as [number, number]), false);
      hasDragged = true;
      if (this.chips[cell[0]] !== cell[1]) this.setChipCount(...cell, false);
    };
    board.addEventListener("lostpointercapture", () => {
      this.isDragging = false;
      if (!hasDragged) return;
      this.render();
      this.onEdit(true);
    });
    board.onclick = (event) => {
      if (hasDragged) return;
      const [index, height] = this.getCellAtPointer(event);
      this.setChipCount(index, height === this.chips[index] ? height - 1 : height, true);
    };
  }

  private getCellAtPointer({ clientX, clientY }: MouseEvent): [bin: number, height: number] {
    const rect = this.board.getBoundingClientRect();
    const position = (clientX - rect.left) / rect.width;
    const index = this.spec.edgePositions.slice(1, -1).filter((edge) => edge <= position).length;
    const heightFraction = Math.max(0, Math.min((rect.bottom - clientY) / rect.height, 1));
    return [index, Math.ceil(heightFraction * this.rowCount * this.binWidths[index])];
  }

  private setChipCount(index: number, chips: number, isFinal: boolean): void {
    this.chips[index] = Math.max(0, Math.min(chips, this.spec.most));
    this.render();
    this.onEdit(isFinal);
  }

  private clearChips(): void {
    this.chips.fill(0);
    this.setChipCount(0, 0, true);
  }

  private render(): void {
    const total = this.chips.reduce((sum, chips) => sum + chips);
    // Do not rescale the board during a drag.
    if (!this.isDragging) {
      const requiredRowCounts = this.chips.map(
        (chips, index) =>
          Math.max(MIN_BIN_CAPACITY, Math.ceil(1.2 * chips)) / this.binWidths[index],
      );
      this.rowCount = Math.max(MIN_ROW_COUNT, ...requiredRowCounts);
    }
    this.board.style.setProperty("--ew-rows", String(this.rowCount));
    this.svg.setAttribute("viewBox", `0 ${-this.rowCount} ${this.bins.length} ${this.rowCount}`);
    this.bins.forEach((bin, index) => {
      const chips = this.chips[index];
      const probabilityText = chips
        ? `, a probability of ${Math.round((100 * chips) / total)}%`
        : "";
      bin.style.setProperty("--ew-chips", String(chips));
      bin.lastChild!.textContent = chips ? String(chips) : "";
      Object.assign(bin, {
        ariaValueNow: String(chips),
        ariaValueText: `${chips}${probabilityText}`,
      });
    });
    const message = describeChipTotal(total);
    if (this.totalMessage.textContent !== message) this.totalMessage.textContent = message;
    if (!total) this.setOverlay([]);
  }
}
