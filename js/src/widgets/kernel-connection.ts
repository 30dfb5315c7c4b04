import type { AnyModel } from "@anywidget/types";
import { downloadFile, createElement, createUniqueId } from "../controls/dom";

/** Sends `message`, and only logs a failure. Callers detect a dead kernel by a reply timeout. */
export function sendToKernel(model: AnyModel, message: object): void {
  try {
    model.send(message);
  } catch (error) {
    console.debug(error);
  }
}

/** Downloads `data` as `name`. For a .png name, `data` is SVG and is rasterized at 3x scale. */
async function saveDownload(name: string, data: DataView<ArrayBuffer>): Promise<void> {
  if (!name.endsWith(".png")) return downloadFile(name, new Blob([data]));
  const image = createElement("img", {
    src: URL.createObjectURL(new Blob([data], { type: "image/svg+xml" })),
  });
  await image.decode();
  const canvas = createElement("canvas", { width: 3 * image.width, height: 3 * image.height });
  canvas.getContext("2d")!.drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  canvas.toBlob((pngBlob) => downloadFile(name, pngBlob!));
}

const HEARTBEAT_INTERVAL_MS = 1000;
const MAX_MISSED_HEARTBEATS = 6;

/**
 * Sends heartbeats while `element` is in the document, and shows a warning if the kernel stops
 * replying. Also handles the kernel's download and navigation messages. Returns a cleanup function.
 */
export function renderKernelConnection(model: AnyModel, element: HTMLElement): () => void {
  const warning = createElement(
    "div",
    { className: "ew-note ew-error ew-kernel-timeout", role: "alert", hidden: true },
    "The kernel is busy or out of reach. Saved answers are safe. If a notebook's kernel was restarted, run the cell again.",
  );
  const viewId = createUniqueId();
  let missedHeartbeats = 0;
  const timer = setInterval(() => {
    if (!element.isConnected) return;
    if (missedHeartbeats % MAX_MISSED_HEARTBEATS === 0) sendToKernel(model, { kind: "heartbeat" });
    missedHeartbeats += 1;
    warning.hidden = missedHeartbeats <= MAX_MISSED_HEARTBEATS;
    // js/src/lab/document.ts listens, in case the kernel was restarted from somewhere else.
    if (missedHeartbeats % (MAX_MISSED_HEARTBEATS + 1) === 0)
      element.dispatchEvent(new Event("elicit-silent", { bubbles: true }));
  }, HEARTBEAT_INTERVAL_MS);
  model.on("msg:custom", (message, buffers) => {
    missedHeartbeats = 0;
    warning.hidden = true;
    // A message with no view id, such as a download started from code, is for the visible tab.
    const isRecipient = message.view_id
      ? message.view_id === viewId
      : element.isConnected && !document.hidden;
    if (!isRecipient) return;
    if (message.kind === "download")
      void saveDownload(message.name, buffers[0] as DataView<ArrayBuffer>);
    if (message.kind === "open" || message.kind === "active-expert") {
      // js/src/lab/document.ts listens for these.
      element.dispatchEvent(
        new CustomEvent(`elicit-${message.kind}`, { bubbles: true, detail: message }),
      );
    }
  });
  const handleClick = (event: Event) => {
    const target = event.target as HTMLElement;
    if (!element.closest(".ew-view")?.contains(target)) return;
    sendToKernel(model, { kind: "activate", view_id: viewId });
    if (target.dataset?.chart) sendToKernel(model, { kind: "chart", ...target.dataset });
  };
  document.addEventListener("click", handleClick, { capture: true });
  element.append(warning);
  return () => {
    clearInterval(timer);
    document.removeEventListener("click", handleClick, { capture: true });
  };
}
