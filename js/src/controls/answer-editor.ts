import type { FormValues } from "../screen/types";
import { Control } from "./control";
import { createElement, createUniqueId } from "./dom";
import { createControl, ControlSpec } from "./kinds";

export type AnswerContent = FormValues;

export interface AnswerEditorOptions {
  editable: boolean;
  /** Whether the rationale is editable. An existing rationale is displayed in either case. */
  rationale: boolean;
  /** Called on each change. Edits with the same `gesture` id form one undo step. */
  onEdit(content: AnswerContent, isFinal: boolean, gesture: string): void;
  /** Called when Enter is pressed in the last field. */
  onDone(): void;
}

const DEBOUNCE_MS = 500; // idle time after which an edit is committed
const MAX_DEBOUNCE_MS = 2000; // the longest that continuous typing stays uncommitted

/** Returns a string that is equal for two contents if they display identically. */
export function serializeContent({ value, typed, rationale }: AnswerContent): string {
  return JSON.stringify([
    value.some((fieldValue) => fieldValue !== null) ? value : [],
    typed,
    rationale,
  ]);
}

/** The control and rationale field of one question. Reports previews and committed edits. */
export class AnswerEditor {
  readonly element = createElement("div", { className: "ew-entry" });
  readonly control: Control;
  /** Whether an edit has started and has not been committed. */
  hasPendingEdit = false;
  private rationaleInput = createElement("textarea", { id: createUniqueId(), rows: 2 });
  /** The labelled rationale field. It is public because `TableView` displays it outside the row. */
  readonly rationaleSection: HTMLElement;
  private gestureId = createUniqueId();
  private debounceTimer?: number;
  private maxDebounceTimer?: number;

  constructor(
    spec: ControlSpec,
    private options: AnswerEditorOptions,
  ) {
    this.control = createControl(spec, options.editable, (isFinal) => this.handleChange(isFinal));
    const label = createElement(
      "label",
      { htmlFor: this.rationaleInput.id },
      "Your reasoning (optional)",
    );
    this.rationaleSection = createElement(
      "div",
      { className: "ew-rationale" },
      label,
      this.rationaleInput,
    );
    this.rationaleInput.readOnly = !options.editable || !options.rationale;
    this.rationaleInput.oninput = () => this.handleChange(false);
    this.element.append(this.control.element);
    if (!("row" in spec)) this.element.append(this.rationaleSection);
    for (const part of [this.control.element, this.rationaleSection]) {
      part.addEventListener("input", () => this.scheduleCommit());
      part.addEventListener("change", () => this.commitEdit());
      part.addEventListener("focusin", () => this.startGesture());
    }
    this.element.addEventListener("keydown", (event) => this.handleEnterKey(event));
    // Each drag is its own gesture, though the handle keeps the focus.
    this.element.addEventListener("lostpointercapture", () => this.startGesture());
  }

  getContent(): AnswerContent {
    return { ...this.control.getValues(), rationale: this.rationaleInput.value };
  }

  setContent(content: AnswerContent): void {
    if (serializeContent(content) !== serializeContent(this.getContent())) {
      this.control.setValues(content);
      this.rationaleInput.value = content.rationale;
      this.gestureId = createUniqueId();
    }
    this.rationaleSection.hidden = this.rationaleInput.readOnly && !content.rationale;
  }

  commitEdit(): void {
    clearTimeout(this.debounceTimer);
    clearTimeout(this.maxDebounceTimer);
    this.maxDebounceTimer = undefined;
    if (!this.hasPendingEdit) return;
    this.hasPendingEdit = false;
    this.options.onEdit(this.getContent(), true, this.gestureId);
  }

  /** Returns the visible, editable number fields, in the order that Enter visits them. */
  getEditableInputs(): HTMLInputElement[] {
    const inputs = [...this.element.querySelectorAll("input")];
    return inputs.filter((input) => !input.readOnly && !input.closest("[hidden], [data-aside]"));
  }

  private handleChange(isFinal: boolean): void {
    this.hasPendingEdit = true;
    if (isFinal) this.commitEdit();
    else this.options.onEdit(this.getContent(), false, this.gestureId);
  }

  private scheduleCommit(): void {
    clearTimeout(this.debounceTimer);
    this.debounceTimer = window.setTimeout(() => this.commitEdit(), DEBOUNCE_MS);
    this.maxDebounceTimer ??= window.setTimeout(() => this.commitEdit(), MAX_DEBOUNCE_MS);
  }

  private startGesture(): void {
    this.commitEdit();
    this.gestureId = createUniqueId();
  }

  private handleEnterKey(event: KeyboardEvent): void {
    const inputs = this.getEditableInputs();
    const index = inputs.indexOf(event.target as HTMLInputElement);
    if (event.key !== "Enter" || index < 0 || event.isComposing) return;
    event.preventDefault();
    if (event.repeat) return;
    if (index < inputs.length - 1) {
      inputs[index + 1].focus();
      return inputs[index + 1].select();
    }
    const invalidInput = inputs.find((input) => input.ariaInvalid === "true");
    if (invalidInput) invalidInput.focus();
    else if (this.control.hasPage?.(1)) this.control.turnPage?.(1);
    else this.options.onDone();
  }
}
