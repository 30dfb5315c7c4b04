import { Axis, Bounds } from "./axis";
import { createElement } from "./dom";
import { addHorizontalDragListeners } from "./horizontal-drag";
import { formatNumber } from "./numbers";

const DIRECTION_BY_KEY: Record<string, number> = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
};

/** A slider with one handle per percentile. It renders locally, without waiting for the kernel. */
export class RangeBar {
  readonly element = createElement("div", { className: "ew-range" });
  private hint = createElement(
    "div",
    { className: "ew-hint" },
    "Your range is drawn here, ready to drag.",
  );
  private track = createElement("div", { className: "ew-track" });
  private fill = createElement("div", { className: "ew-fill" });
  private ticks = createElement("div", { className: "ew-ticks", ariaHidden: "true" });
  private handles: HTMLElement[];
  private values: (number | null)[] = [];
  private axis: Axis | null = null;
  private isMoving = false;
  private pointerOffset = 0;

  constructor(
    levels: number[],
    private isLogScale: boolean,
    private bounds: Bounds,
    private isCount: boolean,
    editable: boolean,
    private onMove: (index: number, value: number, isFinal: boolean) => void,
  ) {
    this.handles = levels.map((level, index) => {
      const handle = createElement("div", {
        className: level === 0.5 ? "ew-handle ew-median" : "ew-handle",
        role: "slider",
        ariaLabel: `Handle for the ${formatNumber(100 * level)}% value`,
        ariaDisabled: String(!editable),
      });
      if (editable) this.addHandleListeners(handle, index);
      return handle;
    });
    this.track.append(this.fill, this.ticks, ...this.handles);
    this.element.append(this.hint, this.track);
  }

  setValues(values: (number | null)[]): void {
    this.values = values;
    const enteredValues = values.filter((value) => value !== null);
    if (!this.isMoving) {
      this.axis =
        new Set(enteredValues).size > 1
          ? new Axis(enteredValues, this.isLogScale, this.bounds)
          : null;
      this.ticks.replaceChildren(...(this.axis?.createTickElements() ?? []));
    }
    const axis = this.axis;
    this.hint.hidden = axis !== null;
    this.track.hidden = axis === null;
    if (!axis) return;
    const fractions = enteredValues.map((value) => axis.toFraction(value));
    this.fill.style.left = `${100 * Math.min(...fractions)}%`;
    this.fill.style.right = `${100 - 100 * Math.max(...fractions)}%`;
    values.forEach((value, index) => {
      const handle = this.handles[index];
      handle.hidden = value === null;
      if (value === null) return;
      handle.style.left = `${100 * axis.toFraction(value)}%`;
      handle.ariaValueNow = String(value);
      handle.ariaValueMin = String(axis.toValue(0));
      handle.ariaValueMax = String(axis.toValue(1));
    });
  }

  private addHandleListeners(handle: HTMLElement, index: number): void {
    handle.tabIndex = 0;
    let [draggedIndex, initialValue] = [index, 0];
    addHorizontalDragListeners(handle, {
      onStart: (event) => {
        draggedIndex = this.startDrag(event);
        initialValue = this.values[draggedIndex]!;
      },
      onMove: ({ clientX }) => {
        const rect = this.track.getBoundingClientRect();
        this.moveHandle(draggedIndex, (clientX - this.pointerOffset - rect.left) / rect.width);
      },
      onEnd: (isCancelled) => {
        this.isMoving = false;
        this.onMove(draggedIndex, isCancelled ? initialValue : this.values[draggedIndex]!, true);
      },
    });
    handle.onkeydown = (event) => {
      if (!(event.key in DIRECTION_BY_KEY) || !this.axis) return;
      event.preventDefault();
      event.stopPropagation();
      this.isMoving = true;
      const [value, direction] = [this.values[index]!, DIRECTION_BY_KEY[event.key]];
      const fraction = this.axis.toFraction(value);
      const countStep = this.isCount ? this.axis.toFraction(value + 1) - fraction : 0;
      this.moveHandle(index, fraction + Math.max(0.02, countStep) * direction);
    };
    const commitMove = () => {
      if (!this.isMoving) return;
      this.isMoving = false;
      this.onMove(index, this.values[index]!, true);
    };
    handle.addEventListener("keyup", commitMove);
    handle.addEventListener("blur", commitMove);
  }

  /** Starts dragging the nearest handle, since handles can overlap, and returns its index. */
  private startDrag(event: PointerEvent): number {
    const getOffset = (handle: HTMLElement) => {
      const rect = handle.getBoundingClientRect();
      return event.clientX - (rect.left + rect.width / 2);
    };
    const [nearest] = this.handles
      .filter((handle) => !handle.hidden)
      .sort((a, b) => Math.abs(getOffset(a)) - Math.abs(getOffset(b)));
    nearest.focus({ preventScroll: true });
    this.pointerOffset = getOffset(nearest);
    this.isMoving = true;
    return this.handles.indexOf(nearest);
  }

  private moveHandle(index: number, fraction: number): void {
    const axis = this.axis!;
    const fractions = this.values.map((value) => (value === null ? null : axis.toFraction(value)));
    const gap = 0.006; // wider than the rounding, so a drag never ties two percentiles
    const minFraction = Math.max(
      0,
      ...fractions.slice(0, index).map((other) => (other ?? -1) + gap),
    );
    const maxFraction = Math.min(
      1,
      ...fractions.slice(index + 1).map((other) => (other ?? 2) - gap),
    );
    if (minFraction > maxFraction) return;
    const value = axis.toValue(Math.min(Math.max(fraction, minFraction), maxFraction));
    const [lower, upper] = this.bounds;
    const clampedValue = Math.min(Math.max(value, lower ?? -Infinity), upper ?? Infinity);
    const newValue = this.isCount ? this.roundToCount(index, clampedValue) : clampedValue;
    if (newValue !== this.values[index]) this.onMove(index, newValue, false);
  }

  /** Returns the integer nearest to `value` that the handle at `index` can take without a tie. */
  private roundToCount(index: number, value: number): number {
    const [lower, upper] = this.bounds;
    const min = Math.max(
      Math.ceil(lower ?? -Infinity),
      this.isLogScale ? 1 : -Infinity,
      ...this.values.slice(0, index).map((other) => Math.floor(other ?? -Infinity) + 1),
    );
    const max = Math.min(
      Math.floor(upper ?? Infinity),
      ...this.values.slice(index + 1).map((other) => Math.ceil(other ?? Infinity) - 1),
    );
    return min > max ? this.values[index]! : Math.min(Math.max(Math.round(value), min), max) + 0;
  }
}
