/** Views of the blocks whose text can be copied to the clipboard. */

import { createButton, createElement, createUniqueId } from "../controls/dom";
import { BlockView } from "./block-view";
import { CodeSnippets, CopyableText } from "./types";

async function copyToClipboard(
  field: HTMLInputElement | HTMLTextAreaElement,
  statusElement: HTMLElement,
): Promise<void> {
  try {
    await navigator.clipboard.writeText(field.value);
    statusElement.textContent = "Copied.";
  } catch {
    field.select(); // the Clipboard API is unavailable over plain HTTP
    statusElement.textContent = "It is selected: copy it with the keyboard.";
  }
}

export function createCopyableView(): BlockView<CopyableText> {
  const input = createElement("input", {
    id: createUniqueId(),
    readOnly: true,
    onfocus: () => input.select(),
  });
  const label = createElement("label", { htmlFor: input.id });
  const statusElement = createElement("span", { className: "ew-muted", role: "status" });
  const update = (block: CopyableText) => {
    [label.textContent, input.value, statusElement.textContent] = [block.label, block.text, ""];
  };
  const copyButton = createButton("Copy", () => copyToClipboard(input, statusElement));
  return {
    element: createElement(
      "div",
      { className: "ew-prompt" },
      label,
      input,
      copyButton,
      statusElement,
    ),
    update,
  };
}

export function createCodeView(): BlockView<CodeSnippets> {
  const textArea = createElement("textarea", {
    readOnly: true,
    hidden: true,
    wrap: "off",
    ariaLabel: "The code",
  });
  const statusElement = createElement("span", { className: "ew-muted", role: "status" });
  const buttons = createElement("div", { className: "ew-controls" });
  let language = "";
  const setCode = (text: string) =>
    Object.assign(textArea, { value: text, rows: text.split("\n").length + 1 });
  const update = ({ label, snippets }: CodeSnippets) => {
    const languageButtons = Object.entries(snippets).map(([name, text]) =>
      createButton(name, () => {
        [language, setCode(text).hidden] = [name, false];
        void copyToClipboard(textArea, statusElement);
      }),
    );
    buttons.replaceChildren(label, ...languageButtons, statusElement);
    statusElement.textContent = "";
    if (language) setCode(snippets[language]);
  };
  return {
    element: createElement("div", { className: "ew-code ew-labelled" }, buttons, textArea),
    update,
  };
}
