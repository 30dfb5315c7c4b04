import { FieldValues, EditCallback } from "./control";
import { createElement } from "./dom";
import { NumberField } from "./field";
import { addHorizontalDragListeners } from "./horizontal-drag";
import { formatFrequency, formatNumber } from "./numbers";

/** An input for one probability: a label, a percentage field and a draggable bar. */
export class ProbabilityInput {
  readonly element: HTMLElement;
  readonly field: NumberField;
  private bar = createElement("div", { className: "ew-bar", ariaHidden: "true" });
  private fill = createElement("div");

  constructor(label: (Node | string)[], editable: boolean, onEdit: EditCallback) {
    this.field = new NumberField({ unit: "%", editable, odds: true }, onEdit);
    this.bar.append(this.fill);
    const labelElement = createElement("label", { htmlFor: this.field.input.id }, ...label);
    this.element = createElement(
      "div",
      { className: "ew-probability" },
      labelElement,
      this.field.container,
      this.bar,
    );
    this.element.append(this.field.message);
    if (editable) this.addBarListeners(onEdit);
  }

  private addBarListeners(onEdit: EditCallback): void {
    let initialValue: number | null = null;
    let initialText = "";
    let hasDragged = false;
    const setValueAtPointer = ({ clientX }: MouseEvent, isFinal = false) => {
      const rect = this.bar.getBoundingClientRect();
      const fraction = Math.min(Math.max((clientX - rect.left) / rect.width, 0), 1);
      this.field.setValue(Math.round(100 * fraction));
      onEdit(isFinal);
    };
    this.bar.onpointerdown = () => (hasDragged = false);
    // A browser sends no click for a touch that scrolls, or that stops a scroll.
    this.bar.onclick = (event) => hasDragged || setValueAtPointer(event, true);
    addHorizontalDragListeners(this.bar, {
      onStart: (event) => {
        [initialValue, initialText, hasDragged] = [this.field.value, this.field.input.value, true];
        setValueAtPointer(event);
      },
      onMove: setValueAtPointer,
      onEnd: (isCancelled) => {
        if (isCancelled) this.field.restoreValue(initialValue, initialText);
        onEdit(true);
      },
    });
  }

  get isInvalid(): boolean {
    const percent = this.field.value;
    return percent === null ? this.field.hasUnparsedText : percent < 0 || percent > 100;
  }

  get probability(): number | null {
    const percent = this.field.value;
    return percent === null || this.isInvalid ? null : Number((percent / 100).toPrecision(15));
  }

  restoreValue(probability: number | null, text?: string): void {
    this.field.restoreValue(
      probability === null ? null : Number((100 * probability).toPrecision(15)),
      text,
    );
  }

  /** Updates the bar, and shows `message` under the field, or an error if the value is invalid. */
  render(message: string): void {
    const percent = this.field.value ?? 0;
    if (percent > 0 && percent < 1) {
      message ||= `That is ${formatFrequency(percent / 100)}.`;
      // 0.2 can be a slip for 20%, but "1 in 500" and "0.2%" are deliberate.
      const intendedPercent = formatNumber(100 * percent, 12);
      if (percent >= 0.05 && /^\s*0?[.,]\d+\s*$/.test(this.field.input.value))
        message += ` If you mean ${intendedPercent}%, type ${intendedPercent}.`;
    }
    this.field.showMessage(
      this.isInvalid ? "A probability lies between 0 and 100%." : message,
      this.isInvalid,
    );
    this.fill.style.width = `${100 * (this.probability ?? 0)}%`;
  }
}

/** Returns the probabilities of `rows`, with their raw text only if some row is invalid. */
export function readProbabilities(rows: ProbabilityInput[]): Pick<FieldValues, "value" | "typed"> {
  const hasInvalidRow = rows.some((row) => row.isInvalid);
  return {
    value: rows.map((row) => row.probability),
    typed: hasInvalidRow ? rows.map((row) => row.field.input.value) : [],
  };
}
