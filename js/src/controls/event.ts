import { ProbabilityInput, readProbabilities } from "./probability-input";
import { Control, FieldValues, EditCallback } from "./control";
import { createElement, createUniqueId } from "./dom";
import { PROBABILITY_HINT } from "./field";
import { formatNumber, formatFrequency } from "./numbers";

export interface EventSpec {
  kind: "event";
  /** The names of the outcomes. It is empty for a binary event. */
  outcomes: string[];
  statement: boolean;
  /** The tolerance on the sum of the outcomes' probabilities, which should be 1. */
  slack: number;
}

function describeProbability(probability: number, isStatement: boolean): string {
  const [yes, no] = isStatement ? ["be true", "be false"] : ["happen", "fail to happen"];
  if (probability === 0 || probability === 1) {
    const certain = isStatement ? ["is false", "is true"] : ["will not happen", "will happen"];
    return `You are certain that it ${certain[probability]}. No surprise is possible.`;
  }
  if (probability === 0.5) return "It is as likely as not, like the toss of a coin.";
  if (probability > 0.95)
    return `In cases like this, it would ${no} only ${formatFrequency(1 - probability)}.`;
  return `In cases like this, it would ${yes} ${formatFrequency(probability)}.`;
}

/** The probability inputs of an event: one if it is binary, or else one per outcome. */
export class EventControl implements Control {
  readonly element = createElement("div", { className: "ew-event" });
  private rows: ProbabilityInput[];
  private totalMessage = createElement("p", { className: "ew-message", ariaLive: "polite" });
  /** The N of "1 in N". It is a separate field because a numeric keypad has no letters. */
  private denominatorInput = createElement("input", {
    id: createUniqueId(),
    type: "text",
    autocomplete: "off",
    inputMode: "decimal",
  });

  constructor(
    private spec: EventSpec,
    editable: boolean,
    onEdit: EditCallback,
  ) {
    const handleEdit: EditCallback = (isFinal) => {
      this.render();
      onEdit(isFinal);
    };
    const binaryLabel = spec.statement
      ? "Probability that it is true"
      : "Probability that it happens";
    const labels = spec.outcomes.length ? spec.outcomes : [binaryLabel];
    this.rows = labels.map((label) => new ProbabilityInput([label], editable, handleEdit));
    this.denominatorInput.oninput = () => {
      const [denominator, { field }] = [this.denominatorInput.value.trim(), this.rows[0]];
      field.setText(denominator && `1 in ${denominator}`);
      if (field.value !== null) field.setValue(field.value);
      handleEdit(false);
    };
    this.element.append(...this.rows.map((row) => row.element));
    if (spec.outcomes.length) this.element.append(this.totalMessage);
    else if (!spec.statement && editable) this.element.append(this.createDenominatorRow());
    this.render();
  }

  getValues(): FieldValues {
    const { value, typed } = readProbabilities(this.rows);
    return {
      value,
      typed,
      finished: !value.includes(null) && (!this.spec.outcomes.length || this.sumsToOne),
    };
  }

  setValues({ value, typed }: FieldValues): void {
    this.rows.forEach((row, index) => row.restoreValue(value[index] ?? null, typed[index]));
    this.render();
  }

  private createDenominatorRow(): HTMLElement {
    this.denominatorInput.dataset.aside = "";
    const label = createElement(
      "label",
      { htmlFor: this.denominatorInput.id },
      "Or, if it is rare, 1 in",
    );
    return createElement(
      "div",
      { className: "ew-probability" },
      label,
      createElement("span", { className: "ew-field" }, this.denominatorInput),
    );
  }

  private get sum(): number {
    return this.rows.reduce((sum, row) => sum + (row.probability ?? 0), 0);
  }

  private get sumsToOne(): boolean {
    return Math.abs(this.sum - 1) <= this.spec.slack;
  }

  private render(): void {
    if (this.spec.outcomes.length) return this.renderOutcomes();
    const [row] = this.rows;
    const probability = row.probability;
    const hint = this.spec.statement
      ? "0% is surely false, 50% is no idea, and 100% is surely true."
      : PROBABILITY_HINT;
    row.render(probability === null ? hint : describeProbability(probability, this.spec.statement));
    if (document.activeElement !== this.denominatorInput) {
      this.denominatorInput.value =
        probability && probability <= 0.1 ? formatNumber(1 / probability, 4) : "";
    }
  }

  private renderOutcomes(): void {
    for (const row of this.rows) row.render("");
    const isComplete = this.rows.every((row) => row.probability !== null);
    const sum = `These add up to ${formatNumber(100 * this.sum, 4)}%.`;
    const advice = isComplete
      ? "They must make 100%."
      : "Fill in every outcome, even with 0, to make 100%.";
    this.totalMessage.textContent = isComplete && this.sumsToOne ? sum : `${sum} ${advice}`;
    this.totalMessage.classList.toggle("ew-invalid", isComplete && !this.sumsToOne);
  }
}
