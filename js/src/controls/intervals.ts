import { ProbabilityInput, readProbabilities } from "./probability-input";
import { Control, FieldValues, EditCallback } from "./control";
import { createElement } from "./dom";

export interface IntervalSpec {
  kind: "intervals";
  ranges: { name: string; words: string; span: [number, number] }[];
  /** The number of elementary intervals. */
  parts: number;
  layout: string;
}

/** Creates the label of a range: its text, and a number line with `span` highlighted. */
function createRangeLabel(
  { words: text, span }: IntervalSpec["ranges"][0],
  intervalCount: number,
): (Node | string)[] {
  const numberLine = createElement("span", { className: "ew-number-line", ariaHidden: "true" });
  for (let index = 0; index < intervalCount; index++) {
    numberLine.append(
      createElement("i", { className: span[0] <= index && index < span[1] ? "ew-in-range" : "" }),
    );
  }
  return [text[0].toUpperCase() + text.slice(1), numberLine];
}

/** One probability input per range. Sums are not shown, because incoherence is being measured. */
export class IntervalsControl implements Control {
  readonly element = createElement("div", { className: "ew-intervals" });
  private rows: ProbabilityInput[];
  private pageIndex = 0;
  private pageCounter = createElement("p", { className: "ew-muted", ariaLive: "polite" });

  constructor(
    private spec: IntervalSpec,
    editable: boolean,
    onEdit: EditCallback,
  ) {
    const handleEdit: EditCallback = (isFinal) => {
      this.render();
      onEdit(isFinal);
    };
    this.rows = spec.ranges.map(
      (range) => new ProbabilityInput(createRangeLabel(range, spec.parts), editable, handleEdit),
    );
    const intro = "How likely is each range, from 0 to 100%? You may leave any empty.";
    this.element.append(createElement("p", { className: "ew-hint-text" }, intro));
    if (this.isPaginated) this.element.append(this.pageCounter);
    this.element.append(...this.rows.map((row) => row.element));
    this.render();
  }

  private get isPaginated(): boolean {
    return this.spec.layout === "separate-pages";
  }

  getValues(): FieldValues {
    const { value, typed } = readProbabilities(this.rows);
    return {
      value,
      typed,
      finished: !typed.length && value.some((probability) => probability !== null),
    };
  }

  setValues({ value, typed }: FieldValues): void {
    const wasEmpty = this.rows.every((row) => row.field.value === null);
    this.rows.forEach((row, index) => row.restoreValue(value[index] ?? null, typed[index]));
    if (wasEmpty)
      this.pageIndex = Math.max(0, this.rows.map((row) => row.field.value).indexOf(null));
    this.render();
  }

  hasPage(direction: number): boolean {
    return (
      this.isPaginated &&
      this.pageIndex + direction >= 0 &&
      this.pageIndex + direction < this.rows.length
    );
  }

  turnPage(direction: number): void {
    // Stay on a page that has an invalid value, so that its error remains visible.
    if (!this.rows[this.pageIndex].isInvalid) this.pageIndex += direction;
    this.render();
    this.rows[this.pageIndex].field.input.focus();
  }

  private render(): void {
    this.rows.forEach((row, index) => {
      row.element.hidden = this.isPaginated && index !== this.pageIndex;
      row.render("");
    });
    this.pageCounter.textContent = `Range ${this.pageIndex + 1} of ${this.rows.length}`;
  }
}
