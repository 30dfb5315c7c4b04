import { Control, FieldValues, EditCallback } from "./control";
import { createElement } from "./dom";
import { NumberField } from "./field";
import { formatNumber, formatQuantity } from "./numbers";
import { canTie, createFieldSpec, getBoundsError, QuantitySpec } from "./quantity";

export interface FourStepSpec extends QuantitySpec {
  kind: "four-step";
  /** The minimum confidence, as a fraction from 0 to 1. */
  least: number;
}

const STEPS = [
  ["Lowest", "Realistically, how low could it be?"],
  ["Highest", "Realistically, how high could it be?"],
  ["Best guess", "What is your best estimate?"],
  [
    "Confidence",
    "How sure are you that it is between your lowest and highest? Usually 50 to 100%.",
  ],
];
const [LOW, HIGH, BEST, CONFIDENCE] = STEPS.keys();

/** The IDEA protocol's four fields, in the order in which they are asked. */
export class FourStepControl implements Control {
  readonly element = createElement("div", { className: "ew-percentiles ew-four-step" });
  private fields: NumberField[];

  constructor(
    private spec: FourStepSpec,
    editable: boolean,
    onEdit: EditCallback,
  ) {
    const handleEdit: EditCallback = (isFinal) => {
      this.render();
      onEdit(isFinal);
    };
    this.fields = STEPS.map(([name], step) => {
      const fieldSpec =
        step === CONFIDENCE ? { unit: "%", editable } : createFieldSpec(spec, editable);
      const field = new NumberField(fieldSpec, handleEdit);
      const label = createElement(
        "label",
        { htmlFor: field.input.id },
        createElement("b", {}, name),
      );
      this.element.append(
        createElement("div", { className: "ew-field-row" }, label, field.container, field.message),
      );
      return field;
    });
    this.render();
  }

  getValues(): FieldValues {
    const value = this.fields.map((field) => field.value);
    const percent = this.getFieldError(CONFIDENCE) ? null : value[CONFIDENCE];
    value[CONFIDENCE] = percent === null ? null : Number((percent / 100).toPrecision(15));
    const texts = this.fields.map((field) => field.input.value);
    const hasUnparsedText = texts.some((text, step) => text.trim() && value[step] === null);
    const finished = value.every(
      (stepValue, step) => stepValue !== null && !this.getFieldError(step),
    );
    return { value, typed: hasUnparsedText ? texts : [], finished };
  }

  setValues({ value, typed }: FieldValues): void {
    this.fields.forEach((field, step) => {
      const stepValue = value[step] ?? null;
      const isFraction = stepValue !== null && step === CONFIDENCE;
      field.restoreValue(
        isFraction ? Number((100 * stepValue).toPrecision(15)) : stepValue,
        typed[step],
      );
    });
    this.render();
  }

  private getFieldError(step: number): string {
    const values = this.fields.map((field) => field.value);
    const [value, low, high] = [values[step], values[LOW], values[HIGH]];
    if (value === null) return "";
    if (step === CONFIDENCE) {
      const minPercent = 100 * this.spec.least;
      return value < minPercent || value > 100
        ? `Give a confidence from ${minPercent} to 100%.`
        : "";
    }
    const formatValue = (stepValue: number) => formatQuantity(stepValue, this.spec.unit);
    if (getBoundsError(this.spec, value)) return getBoundsError(this.spec, value);
    if (step !== LOW && low !== null && value < low)
      return `This is below your lowest, ${formatValue(low)}.`;
    if (step !== BEST) return "";
    if (high !== null && value > high) return `This is above your highest, ${formatValue(high)}.`;
    const isTied = (value === low || value === high) && !canTie(this.spec, value);
    return isTied ? "This ties with an end of your range. Move them apart." : "";
  }

  private render(): void {
    const [low, high, , percent] = this.fields.map((field) => field.value);
    this.fields.forEach((field, step) => {
      let message = STEPS[step][1];
      if (step === CONFIDENCE && low !== null && high !== null && percent !== null) {
        const range = `${formatQuantity(low, this.spec.unit)} to ${formatQuantity(high, this.spec.unit)}`;
        message = `You give a probability of ${formatNumber(100 - percent, 10)}% that it is outside ${range}.`;
      }
      field.showMessage(this.getFieldError(step) || message, this.getFieldError(step) !== "");
    });
  }
}
