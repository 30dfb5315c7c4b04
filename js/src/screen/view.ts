import { createElement, createUniqueId } from "../controls/dom";
import { TypeAheadBuffer } from "./type-ahead";
import { BlockListView } from "./blocks";
import { ChartView } from "./chart";
import { BlockActions } from "./block-view";
import { saveControlFocus } from "./focus";
import { FormView } from "./form";
import { TableView } from "./table";
import { isSamePage, TypingGuard } from "./typing-guard";
import { createSessionEditStorage, UnsavedEditStore } from "./unsaved-edits";
import { PANEL_AREAS, Block, Button, Command, EditAnswer, Screen } from "./types";
import { Transport } from "../transport/transport";

const DIRECTION_BY_BUTTON_ID: Record<string, number> = { next: 1, back: -1 };
const DEFERRED_NOTICE: Block = {
  type: "Text",
  text: "The fields below stay as they were until you stop typing.",
  tone: "quiet",
};

/** Renders a `Screen`, and sends the expert's actions to the session as commands. */
export class ScreenView {
  private actions: BlockActions = {
    sendCommand: (command) => this.sendCommand(command),
    pressButton: (button) => this.pressButton(button),
    getAsset: (key) => this.transport.getAsset(key),
    isIdle: () => this.transport.state === "idle",
  };
  private title: HTMLElement;
  private heading: HTMLElement;
  private header = createElement("div", { className: "ew-screen-header" });
  private progress = createElement("progress", { ariaLabel: "Questions done" });
  private banner = createElement("div", { className: "ew-banner", role: "status" });
  private position = createElement("div", { className: "ew-muted" });
  private status = createElement("div", { className: "ew-status", role: "status" });
  private tools = new BlockListView(this.actions, "ew-controls");
  private notices = new BlockListView(this.actions, "ew-notices");
  private context = new BlockListView(this.actions, "ew-context");
  private introduction = new BlockListView(this.actions);
  private navigationButtons = new BlockListView(this.actions, "ew-controls ew-navigation-buttons");
  private messages = new BlockListView(this.actions, "ew-messages");
  private panels = PANEL_AREAS.map((area) => new BlockListView(this.actions, `ew-panel-${area}`));
  private charts = PANEL_AREAS.map((area) => new ChartView(`ew-plot-${area}`));
  private form: FormView;
  private table: TableView;
  private typeAhead: TypeAheadBuffer;
  private screen?: Screen;
  private renderedNoticesJson = "[]";
  private isAdvancing = false;
  /** Whether the next screen may be the reply to a button or menu of this view. */
  private isAwaitingReply = false;
  private typingGuard = new TypingGuard((screen) => this.renderScreen(screen));
  private unsavedEdits?: UnsavedEditStore;

  /** `headingLevel` selects h1 or h2 for the title. */
  constructor(
    private root: HTMLElement,
    private transport: Transport,
    headingLevel: 1 | 2,
  ) {
    const formTransport: Transport = Object.create(transport, {
      sendCommand: { value: (command: Command) => this.sendFormCommand(command) },
    });
    this.notices.element.role = "status";
    this.form = new FormView(formTransport, () => this.advanceToNextQuestion());
    this.table = new TableView(formTransport, () => this.advanceToNextQuestion());
    this.typeAhead = new TypeAheadBuffer(root);
    this.title = createElement(headingLevel === 1 ? "h1" : "h2");
    this.heading = createElement(headingLevel === 1 ? "h2" : "h3", {
      id: createUniqueId(),
      tabIndex: -1,
    });
    this.form.element.role = "group";
    this.form.element.setAttribute("aria-labelledby", this.heading.id);
    const toolbar = createElement(
      "div",
      { className: "ew-screen-toolbar" },
      this.title,
      this.banner,
      this.tools.element,
    );
    const answerArea = createElement("div", { className: "ew-answer-area" });
    answerArea.append(this.introduction.element, this.form.element, this.table.element);
    answerArea.append(this.navigationButtons.element);
    answerArea.append(this.status, this.messages.element);
    this.header.append(toolbar, this.progress, this.notices.element, this.context.element);
    root.append(this.header, answerArea);
    this.panels.forEach((panel, index) => root.append(this.charts[index].element, panel.element));
    // The parameters stay beside the fields, since an edit refits them.
    answerArea.append(this.panels[PANEL_AREAS.indexOf("methods")].element);
    // In a paginated control, the current page determines whether Back is enabled.
    this.form.element.addEventListener("focusin", () => this.renderNavigationButtons());
  }

  renderScreen(screen: Screen): void {
    const focused = this.root.contains(document.activeElement) ? document.activeElement : null;
    const restoreControlFocus = saveControlFocus(this.root);
    const isDeferred = this.typingGuard.deferScreen(screen, this.screen);
    this.renderNotices(screen.notices, isDeferred, focused);
    if (isDeferred) {
      if (isSamePage(screen, this.screen)) this.screen = { ...this.screen!, status: screen.status };
      return this.renderStatus();
    }
    this.syncUnsavedEdits(screen);
    const hasPageChanged = !isSamePage(screen, this.screen);
    const isRemoteChange = screen.storage_key !== "" && !this.isAwaitingReply && !this.isAdvancing;
    if (this.transport.state === "idle") this.isAwaitingReply = false;
    this.screen = screen;
    this.title.textContent = screen.title;
    [this.progress.max, this.progress.value] = [screen.progress[1], screen.progress[0]];
    this.progress.hidden = !screen.progress[1];
    setText(this.banner, screen.banner);
    setText(this.position, screen.position);
    setText(this.heading, screen.heading);
    this.root.classList.toggle("ew-what-if", screen.banner !== "");
    this.tools.renderBlocks(screen.toolbar);
    this.context.renderBlocks(screen.context);
    this.positionHeading(screen.context.length > 0);
    this.introduction.renderBlocks(screen.introduction);
    this.form.renderForm(screen.table ? null : screen.form);
    this.table.renderTable(screen.table ?? null, screen.form, screen.saved);
    this.renderNavigationButtons();
    this.renderStatus();
    this.messages.renderBlocks(screen.messages);
    PANEL_AREAS.forEach((area, index) => {
      this.panels[index].renderBlocks(screen.panels[area] ?? []);
      this.charts[index].setPlot(screen.plots[area] ?? null);
    });
    const wasAdvancing = this.isAdvancing;
    if (!hasPageChanged) restoreControlFocus();
    if (hasPageChanged && isRemoteChange) this.showRequestedPage(focused);
    else if (focused) {
      const hasReplacement = !focused.isConnected && this.root.contains(document.activeElement);
      if (hasPageChanged || !hasReplacement) this.restoreFocus(focused, hasPageChanged);
    }
    if (hasPageChanged) this.typeAhead.replayKeys();
    else if (!wasAdvancing && this.transport.state === "idle") this.typeAhead.discardKeys();
  }

  /** Renders `notices`, and keeps the `focused` field in view if they push it down. */
  private renderNotices(notices: Block[], isDeferred: boolean, focused: Element | null): void {
    const blocks: Block[] = isDeferred && notices.length ? [...notices, DEFERRED_NOTICE] : notices;
    const json = JSON.stringify(blocks);
    if (json === this.renderedNoticesJson) return;
    this.renderedNoticesJson = json;
    this.notices.renderBlocks(blocks);
    if (focused?.matches(".ew-answer-area :is(input, textarea)"))
      focused.scrollIntoView({ block: "nearest" });
  }

  /** Sends the edits that an earlier view left unsaved, or discards those that are now saved. */
  private syncUnsavedEdits({ storage_key: storageKey, saved }: Screen): void {
    if (!storageKey) return;
    if (!this.unsavedEdits) {
      const storage = this.transport.editStorage ?? createSessionEditStorage(storageKey);
      const store = (this.unsavedEdits = new UnsavedEditStore(storage));
      // A transport reports its new state to this view, which must have a screen by then.
      queueMicrotask(() =>
        store.restoreEdits().forEach((edit) => this.transport.sendCommand(edit)),
      );
    } else if (saved && !this.form.hasUnsentEdits && !this.table.hasUnsentEdits) {
      this.unsavedEdits.clearEdits();
    }
  }

  /** Shows a page that the expert did not request. No field gets the focus, or a stray key. */
  private showRequestedPage(focused: Element | null): void {
    if (!focused) return;
    this.header.scrollIntoView({ block: "nearest" });
    if (!focused.isConnected || focused.matches("button"))
      this.heading.focus({ preventScroll: true });
  }

  /** Renders the save status. The session's "Saved." is shown only if no edit is unsent. */
  renderStatus(): void {
    const { status, form, storage_key: storageKey } = this.screen!;
    const isOverdue = this.transport.state === "overdue";
    if (isOverdue) this.typeAhead.discardKeys();
    const isSaving =
      storageKey &&
      form?.what_if === false &&
      (this.form.hasUnsentEdits || this.table.hasUnsentEdits) &&
      status.tone !== "error";
    setText(
      this.status,
      isOverdue ? this.transport.overdueMessage! : isSaving ? "Saving…" : status.text,
    );
    this.status.classList.toggle("ew-invalid", isOverdue || status.tone === "error");
  }

  /** Focuses the first field, unless an element outside this view has the focus. */
  focusIfIdle(): void {
    const active = document.activeElement;
    const isFocusIdle = !active || active.contains(this.root);
    if (isFocusIdle && !this.screen?.form?.what_if)
      this.getFirstField()?.focus({ preventScroll: true });
  }

  /**
   * Returns the field to focus, or undefined on a touch screen, where a keyboard would hide the
   * question.
   */
  private getFirstField(): HTMLInputElement | undefined {
    const editor = this.form.editor ?? this.table.currentRow?.form.editor;
    return matchMedia("(pointer: coarse)").matches ? undefined : editor?.getEditableInputs()[0];
  }

  /** Commits any edit in progress, for example before the page closes. */
  commitEdits(): void {
    this.form.commitEdit();
    this.table.commitEdits();
  }

  /** Positions the heading above the full-width context if there is one, or else above the form. */
  private positionHeading(aboveContext: boolean): void {
    const next = aboveContext ? this.context.element : this.introduction.element;
    if (this.heading.nextSibling !== next) next.before(this.position, this.heading);
  }

  private isPageTurnButton(block: Block): boolean {
    const direction = "id" in block ? DIRECTION_BY_BUTTON_ID[block.id] : undefined;
    return direction !== undefined && (this.form.editor?.control.hasPage?.(direction) ?? false);
  }

  private renderNavigationButtons(): void {
    const blocks = this.screen!.navigation;
    this.navigationButtons.renderBlocks(
      blocks.map((block) => (this.isPageTurnButton(block) ? { ...block, enabled: true } : block)),
    );
  }

  private sendCommand(command: Command): void {
    this.commitEdits();
    this.typingGuard.stopTyping();
    this.isAwaitingReply = true;
    this.transport.sendCommand(command);
  }

  private sendFormCommand(command: Command): void {
    const isEdit = command.type === "EditAnswer";
    this.transport.sendCommand(isEdit ? this.recordEdit(command) : command);
  }

  /** Records `edit` as typing and as unsaved, and returns the command to send for it. */
  private recordEdit(edit: EditAnswer): EditAnswer {
    this.typingGuard.recordEdit(edit.content);
    const forms = [...(this.screen?.table?.forms ?? []), this.screen?.form];
    const form = forms.find((candidate) => candidate?.question === edit.question);
    if (edit.what_if || !this.unsavedEdits) return edit;
    return this.unsavedEdits.recordEdit(edit, (form ?? edit).content);
  }

  private pressButton(button: Button): void {
    if (!this.isPageTurnButton(button)) return this.sendCommand(button.command);
    this.form.editor!.control.turnPage?.(DIRECTION_BY_BUTTON_ID[button.id]);
  }

  private getPrimaryButton(): HTMLButtonElement | null {
    return this.root.querySelector(".ew-primary:enabled");
  }

  /** Handles Enter in the last field: clicks Next, but only focuses any other primary button. */
  private advanceToNextQuestion(): void {
    this.commitEdits();
    if (this.typingGuard.stopTyping()) return; // the facilitator's change is displayed instead
    this.typeAhead.startBuffering();
    if (this.transport.state !== "idle") {
      this.isAdvancing = true; // the reply may change the primary button
      this.heading.focus({ preventScroll: true });
      return;
    }
    this.isAdvancing = false;
    const primaryButton = this.getPrimaryButton();
    primaryButton?.focus();
    if (primaryButton?.dataset.id === "next") primaryButton.click();
    else this.typeAhead.discardKeys();
  }

  /** Moves the focus to a new question's first field, or to a fallback if `focused` was removed. */
  private restoreFocus(focused: Element, hasPageChanged: boolean): void {
    if (this.isAdvancing && !hasPageChanged) return this.advanceToNextQuestion();
    this.isAdvancing = false;
    const isFocusLost = !focused.isConnected || focused.matches(":disabled");
    if (!isFocusLost && (!hasPageChanged || focused.matches("select"))) return;
    if (hasPageChanged) this.header.scrollIntoView({ block: "nearest" });
    const field = this.getFirstField();
    const isReadOnly = this.screen!.form?.editable === false; // the expert is browsing locked answers
    if (field) {
      field.focus({ preventScroll: true });
      field.select();
    } else if (!isReadOnly) this.heading.focus({ preventScroll: true });
    else if (isFocusLost) (this.getPrimaryButton() ?? this.heading).focus({ preventScroll: true });
  }
}

/** Sets the text of `element` only if it differs, so that screen readers do not repeat it. */
function setText(element: HTMLElement, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}
