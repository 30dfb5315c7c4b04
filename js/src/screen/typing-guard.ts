import { serializeContent } from "../controls/answer-editor";
import { getEditorKey } from "./form";
import { FormValues, Screen } from "./types";

const TYPING_TIMEOUT_MS = 2500; // idle time after which typing has ended
const RATIONALE_TIMEOUT_MS = 10_000; // pauses are longer in prose

/** Returns whether `screen` shows the same page as `previous`, despite any edit of its question. */
export function isSamePage(screen: Screen, previous?: Screen): boolean {
  if (!previous) return false;
  if (screen.table || previous.table) return screen.table?.layout.id === previous.table?.layout.id;
  const [form, previousForm] = [screen.form, previous.form];
  if (!form || !previousForm) return form === previousForm && screen.heading === previous.heading;
  return (
    (form.creation_revision ?? form.question) ===
    (previousForm.creation_revision ?? previousForm.question)
  );
}

/** Returns a key that changes when a screen's fields are replaced, or belong to another round. */
function getFieldsKey({ form, table }: Screen): string {
  return JSON.stringify([form?.round, table?.layout, (table?.forms ?? [form]).map(getEditorKey)]);
}

/** Defers any screen that would replace the fields while the expert is typing in them. */
export class TypingGuard {
  private timer?: number;
  private lastContent = "";
  private deferredScreen: Screen | null = null;

  /** `renderScreen` receives the latest deferred screen when typing ends. */
  constructor(private renderScreen: (screen: Screen) => void) {}

  /** Restarts the typing timeout, unless `content` only commits the previous keystroke. */
  recordEdit(content: FormValues): void {
    const serialized = serializeContent(content);
    if (serialized === this.lastContent) return;
    this.lastContent = serialized;
    const isInRationale = document.activeElement instanceof HTMLTextAreaElement;
    clearTimeout(this.timer);
    this.timer = window.setTimeout(
      () => this.stopTyping(),
      isInRationale ? RATIONALE_TIMEOUT_MS : TYPING_TIMEOUT_MS,
    );
  }

  /** Ends typing, and renders any deferred screen. Returns whether there was one. */
  stopTyping(): boolean {
    const screen = this.deferredScreen;
    clearTimeout(this.timer);
    [this.timer, this.deferredScreen, this.lastContent] = [undefined, null, ""];
    if (screen) this.renderScreen(screen);
    return screen !== null;
  }

  /** Defers `screen` and returns true, if it would interrupt typing in `displayed`. */
  deferScreen(screen: Screen, displayed?: Screen): boolean {
    const isInterruption =
      this.timer !== undefined &&
      screen.storage_key !== "" && // only a session's screens change remotely
      displayed !== undefined &&
      getFieldsKey(screen) !== getFieldsKey(displayed);
    this.deferredScreen = isInterruption ? screen : null;
    return isInterruption;
  }
}
