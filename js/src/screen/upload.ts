import { createElement } from "../controls/dom";
import { addCommandInput, BlockActions, BlockView } from "./block-view";
import { FileInput } from "./types";

/** The upload chunk size. Jupyter silently drops a message that is larger than 10 MB. */
const CHUNK_BYTES = 2_000_000;

function encodeBase64(chunk: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(chunk);
  });
}

export function createUploadView(actions: BlockActions): BlockView<FileInput> {
  const fileInput = createElement("input", { type: "file", hidden: true });
  const chooseButton = createElement("button", { type: "button", className: "ew-button" });
  const progress = createElement("span", { className: "ew-muted", role: "status" });
  const errorMessage = createElement("span", { className: "ew-invalid", role: "alert" });
  const element = createElement(
    "div",
    { className: "ew-controls" },
    fileInput,
    chooseButton,
    progress,
    errorMessage,
  );
  chooseButton.onclick = () => fileInput.click();

  async function waitUntilIdle(): Promise<void> {
    while (!actions.isIdle() && element.isConnected) {
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
  }

  async function sendFiles(files: File[], { command }: FileInput): Promise<void> {
    for (const file of files) {
      for (let offset = 0; offset === 0 || offset < file.size; offset += CHUNK_BYTES) {
        const hasMore = offset + CHUNK_BYTES < file.size || file !== files[files.length - 1];
        const percent = Math.round((100 * offset) / (file.size || 1));
        progress.textContent = hasMore ? `Sending ${file.name}: ${percent}%` : "Reading…";
        const data = await encodeBase64(file.slice(offset, offset + CHUNK_BYTES));
        actions.sendCommand(
          addCommandInput(command, {
            name: file.name,
            data,
            offset,
            size: file.size,
            has_more: hasMore,
          }),
        );
        await waitUntilIdle();
      }
    }
  }

  const update = (block: FileInput) => {
    chooseButton.textContent = block.label;
    fileInput.accept = block.suffixes.join();
    fileInput.multiple = block.multiple;
    fileInput.onchange = () => {
      const files = [...fileInput.files!];
      fileInput.value = "";
      const oversizedFile = files.find((file) => file.size > block.max_bytes);
      errorMessage.textContent = oversizedFile
        ? `${oversizedFile.name} is ${(oversizedFile.size / 1e6).toFixed(1)} MB, and the limit is ${block.max_bytes / 1e6} MB.`
        : "";
      if (oversizedFile) return;
      chooseButton.disabled = true;
      sendFiles(files, block)
        .catch((error) => (errorMessage.textContent = `A file could not be read: ${error}`))
        .finally(() => {
          chooseButton.disabled = false;
          progress.textContent = "";
        });
    };
  };
  return { element, update };
}
