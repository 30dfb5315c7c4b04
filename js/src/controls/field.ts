import { createButton, createElement, createUniqueId } from "./dom";
import {
  findMismatchedUnitSymbol,
  formatNumber,
  parseOddsAsPercent,
  formatQuantity,
  parseNumberCandidates,
  usesDecimalComma,
} from "./numbers";

export interface FieldSpec {
  unit: string;
  editable: boolean;
  /** Whether the quantity is a fraction from 0 to 1, so that "12%" parses as 0.12. */
  fraction?: boolean;
  /** Whether the value is a probability in percent, so that "1 in 500" parses as 0.2. */
  odds?: boolean;
  /** Whether the value can be negative. */
  signed?: boolean;
}

export const USES_DECIMAL_COMMA = usesDecimalComma(navigator.languages);
export const PROBABILITY_HINT = "Type a percentage from 0 to 100, or a frequency such as 1 in 500.";
const MAX_MAGNITUDE = 1e100; // the largest number that a study stores

/** A text input that parses a number, may be empty, and prompts when its text is ambiguous. */
export class NumberField {
  readonly input = createElement("input", {
    id: createUniqueId(),
    type: "text",
    autocomplete: "off",
    inputMode: "decimal",
    enterKeyHint: "next",
  });
  readonly message = createElement("div", {
    id: createUniqueId(),
    className: "ew-message",
    ariaLive: "polite",
  });
  readonly container: HTMLElement;
  value: number | null = null;
  /** The possible values of ambiguous text, until the expert selects one. */
  private candidates: number[] = [];

  constructor(
    private spec: FieldSpec,
    private onEdit: (isFinal: boolean) => void,
  ) {
    this.input.readOnly = !spec.editable;
    this.input.setAttribute("aria-describedby", this.message.id);
    this.container = createElement(
      "span",
      { className: "ew-field" },
      this.input,
      createElement("span", {}, spec.unit),
    );
    this.container.classList.toggle("ew-long-unit", spec.unit.length > 5);
    if (spec.signed && spec.editable) this.container.prepend(this.createSignButton());
    this.input.oninput = () => {
      this.setText(this.input.value);
      onEdit(false);
    };
  }

  /** Whether the input holds text that does not parse to exactly one number. */
  get hasUnparsedText(): boolean {
    return this.value === null && this.input.value.trim() !== "";
  }

  setText(text: string): void {
    const { unit, fraction } = this.spec;
    if (this.input.value !== text) this.input.value = text;
    const isPercentage = fraction && text.includes("%");
    const candidates = parseNumberCandidates(text, unit, USES_DECIMAL_COMMA)
      .filter((value) => Math.abs(value) <= MAX_MAGNITUDE)
      .map((value) => (isPercentage ? Number((value / 100).toPrecision(15)) : value));
    if (this.spec.odds) candidates.push(...parseOddsAsPercent(text));
    const isUnambiguous =
      candidates.length === 1 && (isPercentage || !findMismatchedUnitSymbol(text, unit));
    this.value = isUnambiguous ? candidates[0] : null;
    this.candidates = isUnambiguous ? [] : candidates;
  }

  setValue(value: number | null): void {
    this.input.value = value === null ? "" : formatNumber(value);
    this.value = value;
    this.candidates = [];
  }

  /** Displays the stored `value`, or the unparsed `text` if `value` is null. */
  restoreValue(value: number | null, text = ""): void {
    if (value === null) this.setText(text);
    else if (value !== this.value) this.setValue(value);
  }

  /** Shows `text` under the field, unless an ambiguity prompt or a parse error takes priority. */
  showMessage(text: string, isInvalid = false): void {
    this.input.style.setProperty("--ew-character-count", String(this.input.value.length || 1));
    this.container.classList.toggle("ew-long-number", this.input.value.length > 5);
    let parts: (Node | string)[] = [text];
    if (this.candidates.length) {
      parts = this.createAmbiguityPrompt();
    } else if (this.hasUnparsedText) {
      const hint = this.spec.odds ? PROBABILITY_HINT : "Type one such as 12.5, 1 200 or 3e-6.";
      parts = [`This is not a number yet. ${hint}`];
    }
    this.input.ariaInvalid = String(isInvalid || this.hasUnparsedText);
    this.message.classList.toggle("ew-invalid", isInvalid || this.hasUnparsedText);
    // Skip an unchanged message: replacing it would remove a button in the middle of a click.
    const texts = parts.map((part) => (typeof part === "string" ? part : part.textContent));
    if (texts.join("") !== this.message.textContent) this.message.replaceChildren(...parts);
  }

  private createAmbiguityPrompt(): (Node | string)[] {
    const sign = findMismatchedUnitSymbol(this.input.value, this.spec.unit);
    const unitWarning = sign ? `This question is in ${this.spec.unit}, not ${sign}. ` : "";
    const buttons = this.candidates
      .flatMap((value) => [" or ", this.createCandidateButton(value)])
      .slice(1);
    return [`${unitWarning}Do you mean `, ...buttons, "?"];
  }

  private createCandidateButton(value: number): HTMLElement {
    const button = createButton(formatQuantity(value, this.spec.unit), () => {
      this.input.focus();
      this.setValue(value);
      this.onEdit(true);
    });
    button.disabled = !this.spec.editable;
    return button;
  }

  /** Creates a button that toggles the sign, since a numeric keypad may have no minus key. */
  private createSignButton(): HTMLElement {
    const toggleSign = () => {
      const text = this.input.value.trim();
      this.input.focus();
      this.setText(/^[-−–]/.test(text) ? text.slice(1) : `-${text}`);
      this.onEdit(true);
    };
    return Object.assign(createButton("±", toggleSign, "ew-sign"), {
      ariaLabel: "Change the sign",
    });
  }
}
