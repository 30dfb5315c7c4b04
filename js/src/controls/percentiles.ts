import { Control, FieldValues, EditCallback } from "./control";
import { createElement } from "./dom";
import { NumberField } from "./field";
import { formatNumber, formatQuantity, parseNumberCandidates } from "./numbers";
import { canTie, createFieldSpec, getBoundsError, QuantitySpec } from "./quantity";
import { RangeBar } from "./range-bar";

export interface PercentileSpec extends QuantitySpec {
  kind: "percentiles";
  levels: number[];
  /** The ordinal label of each level, such as "5th". */
  ordinals: string[];
  /** The row name, if the control is in a group table. The table then renders the range bar. */
  row?: string;
}

/** Returns the indices of `levels` in elicitation order: extremes first, and the median last. */
export function getElicitationOrder(levels: number[]): number[] {
  const getDistanceFromEnd = (index: number) => Math.min(index, levels.length - 1 - index);
  return [...levels.keys()].sort((a, b) => getDistanceFromEnd(a) - getDistanceFromEnd(b));
}

export function getLevelName(levels: number[], index: number): string {
  return (
    { 0: "Low", [levels.length - 1]: "High" }[index] ?? (levels[index] === 0.5 ? "Middle" : "")
  );
}

function formatProbability(probability: number): string {
  const odds = 1 / probability;
  const isInteger = Math.abs(odds - Math.round(odds)) < 1e-6;
  return isInteger
    ? `a 1 in ${Math.round(odds)} chance`
    : `a ${formatNumber(100 * probability, 6)}% chance`;
}

function describePercentile(level: number, value: string, onBound: boolean): string {
  if (level === 0.5) return `It is as likely to be above ${value} as below.`;
  const [side, tail] = level < 0.5 ? ["below", level] : ["above", 1 - level];
  return `You give ${formatProbability(tail)} that it is ${onBound ? "exactly" : side} ${value}.`;
}

function getPromptText(level: number): string {
  if (level === 0.5) return "It should be as likely to be above this as below.";
  const [side, tail] = level < 0.5 ? ["below", level] : ["above", 1 - level];
  return `Leave ${formatProbability(tail)} that it is ${side} this.`;
}

/** A field per percentile, extremes first and the median last, over a draggable bar. */
export class PercentilesControl implements Control {
  readonly element = createElement("div", { className: "ew-percentiles" });
  private fields: NumberField[];
  private bar: RangeBar;

  constructor(
    private spec: PercentileSpec,
    editable: boolean,
    onEdit: EditCallback,
  ) {
    const handleEdit = (isFinal: boolean) => {
      this.render();
      onEdit(isFinal);
    };
    const { levels, bounds } = spec;
    const isLogScale = spec.scale === "log";
    this.fields = levels.map(() => new NumberField(createFieldSpec(spec, editable), handleEdit));
    const handleMove = (index: number, value: number, isFinal: boolean) => {
      this.fields[index].setValue(value);
      handleEdit(isFinal);
    };
    this.bar = new RangeBar(levels, isLogScale, bounds, spec.count, editable, handleMove);
    for (const index of getElicitationOrder(levels)) {
      const field = this.fields[index];
      const [name, ordinal] = [getLevelName(levels, index), `${spec.ordinals[index]} percentile`];
      const row = createElement(
        "div",
        { className: "ew-field-row" },
        field.container,
        field.message,
      );
      if (spec.row) {
        field.input.ariaLabel = `${spec.row}: ${name} ${ordinal}`; // the header is the visible label
      } else {
        const labelParts = [createElement("b", {}, name), " ", createElement("small", {}, ordinal)];
        row.prepend(createElement("label", { htmlFor: field.input.id }, ...labelParts));
      }
      if (editable) field.input.onpaste = (event) => this.handlePaste(event, handleEdit);
      this.element.append(row);
    }
    if (!spec.row) this.element.append(this.bar.element);
    this.render();
  }

  getValues(): FieldValues {
    const hasUnparsedText = this.fields.some((field) => field.hasUnparsedText);
    return {
      value: this.fields.map((field) => field.value),
      typed: hasUnparsedText ? this.fields.map((field) => field.input.value) : [],
      finished: this.fields.every(
        (field, index) => field.value !== null && !this.getFieldError(index),
      ),
    };
  }

  setValues({ value, typed }: FieldValues): void {
    this.fields.forEach((field, index) => field.restoreValue(value[index] ?? null, typed[index]));
    this.render();
  }

  /** Fills every field from pasted cells: by level if they ascend, or else in elicitation order. */
  private handlePaste(event: ClipboardEvent, handleEdit: EditCallback): void {
    const cells = (event.clipboardData?.getData("text") ?? "").trim().split(/[\t;\n]|, /);
    if (cells.length !== this.fields.length) return;
    if (!cells.every((cell) => parseNumberCandidates(cell, this.spec.unit).length)) return;
    event.preventDefault();
    const values = cells.map((cell) => parseNumberCandidates(cell, this.spec.unit)[0]);
    const fieldIndices = [...this.fields.keys()];
    if (values.some((value, index) => value < values[index - 1])) {
      fieldIndices.sort(
        (first, second) => this.getElicitationRank(first) - this.getElicitationRank(second),
      );
    }
    cells.forEach((cell, index) => this.fields[fieldIndices[index]].setText(cell.trim()));
    handleEdit(true);
  }

  /** Returns a sort key for the field at `index`. Fields with a lower key are elicited earlier. */
  private getElicitationRank(index: number): number {
    return Math.min(index, this.fields.length - 1 - index) + index / 100;
  }

  private getFieldError(index: number): string {
    const value = this.fields[index].value;
    if (value === null) return "";
    if (getBoundsError(this.spec, value)) return getBoundsError(this.spec, value);
    // When two values conflict, the error belongs to the field that is elicited later.
    for (const [otherIndex, { value: other }] of this.fields.entries()) {
      if (other === null || this.getElicitationRank(otherIndex) >= this.getElicitationRank(index))
        continue;
      const name = `your ${this.spec.ordinals[otherIndex]} percentile, ${formatQuantity(other, this.spec.unit)}`;
      if (other === value) {
        if (canTie(this.spec, value)) continue;
        return `This ties with ${name}, which puts a whole range's chance on one value. Move them apart.`;
      }
      if (otherIndex < index !== other < value) {
        return `This must be ${otherIndex < index ? "above" : "below"} ${name}.`;
      }
    }
    return "";
  }

  /** Describes the point mass that `tiedLevels` imply. A tie on a bound includes that tail. */
  private describePointMass(
    tiedLevels: number[],
    formattedValue: string,
    value: number | null,
  ): string {
    const [lower, upper] = this.spec.bounds;
    const probability =
      (value === upper ? 1 : tiedLevels[tiedLevels.length - 1]) -
      (value === lower ? 0 : tiedLevels[0]);
    return `You give at least a ${formatNumber(100 * probability, 6)}% chance that it is exactly ${formattedValue}.`;
  }

  private render(): void {
    const { levels, unit } = this.spec;
    this.fields.forEach((field, index) => {
      const error = this.getFieldError(index);
      const level = levels[index];
      const formattedValue = field.value === null ? null : formatQuantity(field.value, unit);
      const onBound = field.value === this.spec.bounds[level < 0.5 ? 0 : 1];
      const tiedLevels = levels.filter(
        (_, otherIndex) => this.fields[otherIndex].value === field.value,
      );
      const description =
        formattedValue &&
        (tiedLevels.length > 1
          ? this.describePointMass(tiedLevels, formattedValue, field.value)
          : describePercentile(level, formattedValue, onBound));
      field.showMessage(error || (description ?? getPromptText(level)), error !== "");
    });
    this.bar.setValues(
      this.fields.map(({ value }) =>
        value === null || getBoundsError(this.spec, value) ? null : value,
      ),
    );
  }
}
