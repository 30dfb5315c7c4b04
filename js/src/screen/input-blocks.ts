/** Views of the blocks that send commands. */

import { createElement, createUniqueId } from "../controls/dom";
import { USES_DECIMAL_COMMA } from "../controls/field";
import { addCommandInput, BlockActions, BlockView } from "./block-view";
import { Button, TextField, Menu, TextFieldWithButton, RadioGroup, Switch } from "./types";

/** The ids of the buttons that accept rapid repeated clicks. */
const REPEATABLE_BUTTON_IDS = ["next", "back", "skip", "undo"];

let lastPressedId = "";

const DEBOUNCE_MS = 250; // idle time before typed text is sent as a preview

export function createButtonView(actions: BlockActions): BlockView<Button> {
  const element = createElement("button", { type: "button", className: "ew-button" });
  const update = (block: Button) => {
    element.textContent = block.label;
    element.disabled = !block.enabled;
    element.ariaLabel = block.accessible_name || null;
    element.ariaCurrent = block.current ? "page" : null;
    element.dataset.id = block.id;
    element.classList.toggle("ew-primary", block.primary);
    element.onclick = (event) => {
      // Ignore the second click of a double click: it may hit a button that has just appeared.
      const isRepeatable = REPEATABLE_BUTTON_IDS.includes(block.id) && block.id === lastPressedId;
      if (event.detail > 1 && !isRepeatable) return;
      lastPressedId = block.id;
      actions.pressButton(block);
    };
  };
  return { element, update };
}

export function createMenuView(actions: BlockActions): BlockView<Menu> {
  const select = createElement("select", { id: createUniqueId() });
  const label = createElement("label", { htmlFor: select.id });
  const update = (block: Menu) => {
    label.textContent = block.label;
    const labels = block.options.map((option) => option.label);
    if (labels.join("\n") !== [...select.options].map((option) => option.textContent).join("\n")) {
      select.replaceChildren();
      let parent: HTMLElement = select;
      block.options.forEach(({ label, group }, index) => {
        if (group && group !== block.options[index - 1]?.group)
          parent = select.appendChild(createElement("optgroup", { label: group }));
        (group ? parent : select).append(createElement("option", {}, label));
      });
    }
    if (actions.isIdle()) select.selectedIndex = block.selected_index;
    select.title = labels[block.selected_index] ?? ""; // a narrow menu cuts its label off
    select.onchange = () => actions.sendCommand(block.options[select.selectedIndex].command);
  };
  return { element: createElement("span", { className: "ew-menu" }, label, select), update };
}

export function createSwitchView(actions: BlockActions): BlockView<Switch> {
  const checkbox = createElement("input", { type: "checkbox" });
  const labelText = createElement("span");
  const update = (block: Switch) => {
    labelText.textContent = block.label;
    if (actions.isIdle()) checkbox.checked = block.on;
    checkbox.onchange = () =>
      actions.sendCommand(addCommandInput(block.command, { on: checkbox.checked }));
  };
  return {
    element: createElement("label", { className: "ew-switch" }, checkbox, labelText),
    update,
  };
}

export function createPromptView(actions: BlockActions): BlockView<TextFieldWithButton> {
  const input = createElement("input", {
    id: createUniqueId(),
    required: true,
    pattern: ".*\\S.*",
  });
  const label = createElement("label", { htmlFor: input.id });
  const submit = createElement("button", { className: "ew-button" });
  const element = createElement("form", { className: "ew-prompt" }, label, input, submit);
  const update = (block: TextFieldWithButton) => {
    label.textContent = block.label;
    input.value = block.text;
    submit.textContent = block.button_label;
    element.onsubmit = (event) => {
      event.preventDefault();
      actions.sendCommand(addCommandInput(block.command, { text: input.value }));
    };
  };
  return { element, update };
}

export function createRadioGroupView(actions: BlockActions): BlockView<RadioGroup> {
  const name = createUniqueId();
  const element = createElement("fieldset", { className: "ew-radios" });
  let renderedJson = "";
  const update = ({ label, options, selected_index: selectedIndex }: RadioGroup) => {
    if (renderedJson !== JSON.stringify([label, options])) {
      renderedJson = JSON.stringify([label, options]);
      const choices = options.map((option) => {
        const onchange = () => actions.sendCommand(option.command);
        return createElement(
          "label",
          {},
          createElement("input", { type: "radio", name, onchange }),
          option.label,
        );
      });
      element.replaceChildren(createElement("legend", {}, label), ...choices);
    }
    if (!actions.isIdle()) return;
    element
      .querySelectorAll("input")
      .forEach((radio, index) => (radio.checked = index === selectedIndex));
  };
  return { element, update };
}

export function createFieldView(
  actions: BlockActions,
  { rows, command }: TextField,
): BlockView<TextField> {
  const input = rows
    ? createElement("textarea", { rows })
    : createElement("input", { autocomplete: "off" });
  const label = createElement("label", { htmlFor: (input.id = createUniqueId()) });
  let isTyping = false;
  let timer: number | undefined;
  const sendText = (isFinal: boolean) => {
    clearTimeout(timer);
    if (isTyping)
      actions.sendCommand(
        addCommandInput(command, {
          text: input.value,
          final: isFinal,
          decimal_comma: USES_DECIMAL_COMMA,
        }),
      );
    if (isFinal) isTyping = false;
  };
  input.oninput = () => {
    isTyping = true;
    clearTimeout(timer);
    timer = window.setTimeout(() => sendText(false), DEBOUNCE_MS);
  };
  input.onchange = input.onblur = () => sendText(true);
  const update = (block: TextField) => {
    label.textContent = block.label;
    input.placeholder = block.placeholder;
    if (!isTyping && actions.isIdle() && input.value !== block.text) input.value = block.text;
  };
  return { element: createElement("div", { className: "ew-labelled" }, label, input), update };
}
