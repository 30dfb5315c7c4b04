import { Axis } from "../controls/axis";
import { createElement } from "../controls/dom";
import { getElicitationOrder, getLevelName, PercentileSpec } from "../controls/percentiles";
import { getBoundsError } from "../controls/quantity";
import { checkSharesAgainstTotal } from "../controls/shares";
import { FormView } from "./form";
import { Command, QuestionForm, GroupTable, GroupTableLayout, GroupTableRow } from "./types";
import { Transport } from "../transport/transport";

const ROW_DELTA_BY_KEY: Record<string, number> = { ArrowDown: 1, ArrowUp: -1 };
const LIST_LAYOUT_MAX_WIDTH = 480; // pixels, as in table.css

/** One row of a group table: a question's label, input fields and range bar. */
class RowView {
  readonly element = createElement("div", { className: "ew-table-row", role: "group" });
  readonly form: FormView;
  readonly name: string;
  private note = createElement("small");
  private bar = createElement("i");
  private medianMarker = createElement("b");
  /** A cache of the saved form, cleared on an edit. It lets unchanged rows skip rendering. */
  private savedSnapshot: { form: string; values: number[] | null } | null = null;
  private renderedPositions = "";

  constructor(
    readonly row: GroupTableRow,
    transport: Transport,
    onDone: () => void,
  ) {
    const sendCommand = (command: Command) => {
      this.savedSnapshot = null;
      transport.sendCommand(command);
    };
    this.form = new FormView(
      Object.create(transport, { sendCommand: { value: sendCommand } }),
      onDone,
    );
    this.name = this.element.ariaLabel = [row.heading, row.label].filter(Boolean).join(", ");
    const label = createElement("div", { className: "ew-row-label" }, row.label, this.note);
    const track = createElement(
      "div",
      { className: "ew-row-bar", ariaHidden: "true" },
      this.bar,
      this.medianMarker,
    );
    this.element.append(label, this.form.element, track);
  }

  renderRow(form: QuestionForm, note: string, isSaved: boolean): void {
    if (this.note.textContent !== note) this.note.textContent = note;
    const formJson = JSON.stringify(form);
    if (formJson === this.savedSnapshot?.form) return;
    const spec = { ...form.spec, row: this.name } as PercentileSpec;
    this.savedSnapshot = null;
    this.form.renderForm({ ...form, spec });
    if (isSaved && !this.form.hasUnsentEdits)
      this.savedSnapshot = { form: formJson, values: this.values };
  }

  /** The percentiles in the fields, or null if the answer is incomplete. */
  get values(): number[] | null {
    if (this.savedSnapshot) return this.savedSnapshot.values;
    const content = this.form.editor?.getContent();
    return content?.finished ? (content.value as number[]) : null;
  }

  renderBar(axis: Axis | null, values: number[] | null, medianIndex: number): void {
    const [low, medianPosition, high] = [0, medianIndex, -1].map((index) =>
      axis && values ? 100 * axis.toFraction(values.at(index)!) : NaN,
    );
    const positions = [low, medianPosition, high].join();
    if (positions === this.renderedPositions) return;
    this.renderedPositions = positions;
    this.bar.hidden = this.medianMarker.hidden = !axis || !values;
    this.bar.style.marginInline = `${low}% ${100 - high}%`;
    this.medianMarker.style.marginLeft = `calc(${medianPosition}% - 1px)`;
  }
}

/** A table of a group's questions. The focused row is the session's current question. */
export class TableView {
  readonly element = createElement("div", { className: "ew-group-table" });
  private header = createElement("div", { className: "ew-table-head", ariaHidden: "true" });
  private ticks = createElement("div", { className: "ew-row-ticks" });
  private body = createElement("div", { className: "ew-table-body" });
  private runningTotal = createElement("p", { className: "ew-running-total", role: "status" });
  private totalWarning = createElement("p", { className: "ew-note ew-warning", role: "status" });
  private rowDetails = createElement("div", { className: "ew-row-details" });
  private questionText = createElement("p");
  private rows: RowView[] = [];
  private specs: PercentileSpec[] = [];
  private layout: GroupTableLayout | null = null;
  /** The id of the question most recently selected here or displayed by the session. */
  private currentQuestionId = "";
  private renderedAxisJson = "";

  constructor(
    private transport: Transport,
    private onDone: () => void,
  ) {
    this.element.append(this.body, this.runningTotal, this.totalWarning, this.rowDetails);
    this.body.addEventListener("keydown", (event) => this.handleArrowKey(event));
  }

  get currentRow(): RowView | undefined {
    return this.rows.find(({ row }) => row.question === this.currentQuestionId);
  }

  get hasUnsentEdits(): boolean {
    return this.rows.some(({ form }) => form.hasUnsentEdits);
  }

  commitEdits(): void {
    for (const { form } of this.rows) form.commitEdit();
  }

  /**
   * Displays `table`. `currentForm` replaces its row's form, as it may hold an edit in progress.
   */
  renderTable(table: GroupTable | null, currentForm: QuestionForm | null, isSaved: boolean): void {
    this.element.hidden = !table;
    const isNew = JSON.stringify(table?.layout ?? null) !== JSON.stringify(this.layout);
    if (isNew) this.rebuildRows(table?.layout ?? null);
    if (!table || !currentForm) return;
    const hadFocus = this.element.contains(document.activeElement);
    this.specs = table.forms.map((form) => form.spec as PercentileSpec);
    table.forms.forEach((form, index) => {
      this.rows[index].renderRow(
        form.question === currentForm.question ? currentForm : form,
        table.notes[index],
        isSaved,
      );
    });
    // While commands are unacknowledged, the local selection is newer than the session's.
    const hasQuestionChanged =
      currentForm.question !== this.currentQuestionId && (isNew || this.transport.state === "idle");
    if (hasQuestionChanged) this.currentQuestionId = currentForm.question;
    if (isNew) this.renderHeader();
    this.renderBarsAndTotal();
    this.renderCurrentRow();
    if (hadFocus && (hasQuestionChanged || !this.element.contains(document.activeElement)))
      this.focusField(this.currentRow!, 0);
    else if (hasQuestionChanged) requestAnimationFrame(() => this.scrollToCurrent());
  }

  private rebuildRows(layout: GroupTableLayout | null): void {
    this.commitEdits();
    this.layout = layout;
    this.currentQuestionId = "";
    const transport: Transport = Object.create(this.transport, {
      sendCommand: { value: (command: Command) => this.sendCommand(command) },
    });
    this.rows = (layout?.rows ?? []).map(
      (row, index) => new RowView(row, transport, () => this.focusNextRow(index)),
    );
    this.body.replaceChildren(this.header);
    this.rows.forEach((view, index) => {
      const { heading, question } = view.row;
      if (heading && heading !== this.rows[index - 1]?.row.heading) {
        this.body.append(createElement("div", { className: "ew-table-heading" }, heading));
      }
      view.element.addEventListener("focusin", () => this.selectQuestion(question));
      this.body.append(view.element);
    });
  }

  private sendCommand(command: Command): void {
    this.transport.sendCommand(command);
    this.renderBarsAndTotal();
  }

  private selectQuestion(question: string): void {
    if (question === this.currentQuestionId) return;
    this.commitEdits();
    this.currentQuestionId = question;
    this.renderCurrentRow();
    this.transport.sendCommand({ type: "GoToQuestion", question, origin: question });
  }

  /**
   * Shows the current question's text and rationale below the table, or below its row if narrow.
   */
  private renderCurrentRow(): void {
    const currentRow = this.currentRow;
    if (!currentRow?.form.editor) return;
    for (const view of this.rows) view.element.classList.toggle("ew-current", view === currentRow);
    const rationaleSection = currentRow.form.editor.rationaleSection;
    this.questionText.textContent = currentRow.row.question_text;
    if (this.rowDetails.lastChild !== rationaleSection)
      this.rowDetails.replaceChildren(this.questionText, rationaleSection);
    const width = this.element.clientWidth;
    const isList = width > 0 && width < LIST_LAYOUT_MAX_WIDTH;
    const previousSibling = isList ? currentRow.element : this.totalWarning;
    if (previousSibling.nextSibling !== this.rowDetails) previousSibling.after(this.rowDetails);
    // In the list layout, ticks in the header would look like the values of its columns.
    const ticksParent = isList ? currentRow.element : this.header;
    if (this.ticks.parentElement !== ticksParent) ticksParent.append(this.ticks);
  }

  private scrollToCurrent(): void {
    this.body.scrollTop = (this.currentRow?.element.offsetTop ?? 0) - this.body.clientHeight / 2;
  }

  private getRowInputs(view: RowView): HTMLInputElement[] {
    return [...view.element.querySelectorAll("input")];
  }

  private focusField(view: RowView, fieldIndex: number): void {
    const input = this.getRowInputs(view)[fieldIndex];
    input.focus();
    input.select();
  }

  private focusNextRow(rowIndex: number): void {
    const next = this.rows
      .slice(rowIndex + 1)
      .find(({ form }) => form.editor?.getEditableInputs().length);
    if (next) this.focusField(next, 0);
    else this.onDone();
  }

  private handleArrowKey(event: KeyboardEvent): void {
    const index = this.rows.findIndex(({ element }) => element.contains(event.target as Node));
    const next = this.rows[index + ROW_DELTA_BY_KEY[event.key]];
    if (index < 0 || !next) return;
    event.preventDefault();
    this.focusField(
      next,
      Math.max(0, this.getRowInputs(this.rows[index]).indexOf(event.target as HTMLInputElement)),
    );
  }

  private renderHeader(): void {
    const { levels, ordinals, unit } = this.specs[0];
    const names = getElicitationOrder(levels).map((index) =>
      createElement(
        "div",
        {},
        createElement("b", {}, getLevelName(levels, index)),
        " ",
        createElement("small", {}, ordinals[index]),
      ),
    );
    const fields = createElement("div", { className: "ew-percentiles" }, ...names);
    this.header.replaceChildren(createElement("div", {}, unit && `In ${unit}`), fields, this.ticks);
    this.element.style.setProperty("--ew-levels", String(levels.length));
  }

  /** Renders the bars on one axis, derived from the entered values and the total, and their sum. */
  private renderBarsAndTotal(): void {
    const [{ levels, unit }, total] = [this.specs[0], this.layout!.total];
    const distances = levels.map((level) => Math.abs(level - 0.5));
    const medianIndex = distances.indexOf(Math.min(...distances));
    const values = this.rows.map((row) => row.values);
    const enteredValues = values.flatMap((rowValues) => rowValues ?? []);
    const isLogScale = this.specs.every((spec) => spec.scale === "log");
    if (total !== null && !isLogScale && !getBoundsError(this.specs[0], 0))
      enteredValues.push(0, total);
    const axis =
      new Set(enteredValues).size > 1
        ? new Axis(enteredValues, isLogScale, [null, null], 0).roundLimits()
        : null;
    this.rows.forEach((row, index) => row.renderBar(axis, values[index], medianIndex));
    if (JSON.stringify(axis) !== this.renderedAxisJson) {
      this.renderedAxisJson = JSON.stringify(axis);
      this.ticks.replaceChildren(...(axis?.createTickElements(3) ?? []));
    }
    const lengths = [...this.body.querySelectorAll("input")].map(({ value }) => value.length);
    this.element.style.setProperty("--ew-max-character-count", String(Math.max(7, ...lengths)));
    this.runningTotal.hidden = this.totalWarning.hidden = true;
    if (total === null) return;
    const shares = this.rows.map(({ name }, index) => ({
      label: name,
      values: values[index],
      lowerBound: this.specs[index].bounds[0] ?? 0,
    }));
    const { runningTotal, warning } = checkSharesAgainstTotal(shares, medianIndex, total, unit);
    if (this.runningTotal.textContent !== runningTotal)
      this.runningTotal.textContent = runningTotal;
    if (this.totalWarning.textContent !== warning) this.totalWarning.textContent = warning;
    [this.runningTotal.hidden, this.totalWarning.hidden] = [false, !warning];
  }
}
