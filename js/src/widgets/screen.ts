import type { AnyModel } from "@anywidget/types";
import { FormView } from "../screen/form";
import { BlockListView } from "../screen/blocks";
import { renderPreservingFocus } from "../screen/focus";
import { swapPageDraft, PageDraft } from "../screen/unsaved-edits";
import { Block, QuestionForm, Screen } from "../screen/types";
import { ScreenView } from "../screen/view";
import { KernelTransport } from "./kernel-transport";

const POLL_INTERVAL_MS = 10; // refresh delay while a page is still computing

function initializeRoot(element: HTMLElement): void {
  element.classList.add("ew");
  // A notebook's one-key shortcuts must not fire from a handle or a button. Ctrl+S still should.
  element.addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey && !event.altKey) event.stopPropagation();
  });
}

/** Renders a session's screen. Its charts are separate bqplot widgets in the same CSS grid. */
export function renderScreen(model: AnyModel, element: HTMLElement): () => void {
  initializeRoot(element);
  element.classList.add("ew-screen-parts");
  const transport = new KernelTransport<Screen>(model);
  const view = new ScreenView(element, transport, 2);
  transport.onUpdate = (screen) => view.renderScreen({ ...screen, table: model.get("_table") });
  model.on("change:_table", () => transport.handleUpdate());
  transport.onStateChange = () => view.renderStatus();
  transport.handleUpdate();
  requestAnimationFrame(() => view.focusIfIdle());
  const commitEdits = () => {
    view.commitEdits();
    transport.flushCommands();
  };
  addEventListener("pagehide", commitEdits);
  return () => {
    removeEventListener("pagehide", commitEdits);
    commitEdits();
    transport.stop();
  };
}

/** Renders a dashboard page from a list of blocks. Returns a cleanup function. */
export function renderBlocks(model: AnyModel, element: HTMLElement): () => void {
  initializeRoot(element);
  const transport = new KernelTransport<{ blocks?: Block[]; unsaved?: PageDraft; busy?: boolean }>(
    model,
  );
  const view = new BlockListView(
    {
      sendCommand: (command) => transport.sendCommand(command),
      pressButton: (button) => transport.sendCommand(button.command),
      getAsset: (key) => transport.getAsset(key),
      isIdle: () => transport.state === "idle",
    },
    "ew-dashboard",
  );
  element.append(view.element);
  const seenDraftNames = new Set<string>();
  let pollTimer: number | undefined;
  transport.onUpdate = ({ blocks = [], unsaved, busy }) => {
    renderPreservingFocus(element, () => view.renderBlocks(blocks));
    clearTimeout(pollTimer);
    if (busy)
      pollTimer = window.setTimeout(
        () => transport.sendCommand({ type: "RetrySavesAndReload" }),
        POLL_INTERVAL_MS,
      );
    if (!unsaved) return;
    const orphanedDraft = swapPageDraft(unsaved);
    if (orphanedDraft && !seenDraftNames.has(unsaved.name)) {
      transport.sendCommand({
        type: "RestoreUnsavedText",
        unsaved_text: orphanedDraft.unsaved_text,
        base_text: orphanedDraft.base_text,
      });
    }
    seenDraftNames.add(unsaved.name);
  };
  transport.handleUpdate();
  const commitEdits = () => {
    element.querySelector(":focus")?.dispatchEvent(new Event("blur"));
    transport.flushCommands();
  };
  addEventListener("pagehide", commitEdits);
  return () => {
    removeEventListener("pagehide", commitEdits);
    clearTimeout(pollTimer);
    transport.stop();
  };
}

/** Renders a standalone answer input. Returns a cleanup function. */
export function renderInput(model: AnyModel, element: HTMLElement): () => void {
  initializeRoot(element);
  const transport = new KernelTransport<QuestionForm>(model);
  const view = new FormView(transport, () => view.commitEdit());
  element.append(view.element);
  transport.onUpdate = (form) => view.renderForm(form);
  transport.handleUpdate();
  return () => transport.stop();
}
