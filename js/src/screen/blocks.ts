import { createElement } from "../controls/dom";
import { createCodeView, createCopyableView } from "./clipboard-blocks";
import { addCommandInput, BlockActions, BlockView } from "./block-view";
import { createControlGridView } from "./control-grid";
import { createFigureView } from "./figure";
import {
  createButtonView,
  createFieldView,
  createMenuView,
  createPromptView,
  createRadioGroupView,
  createSwitchView,
} from "./input-blocks";
import { Block, CollapsibleSection, StyledContainer, HorizontalContainer } from "./types";
import { createUploadView } from "./upload";
import {
  createImageView,
  createHighlightedTextView,
  createRichTextView,
  createTableView,
  createTextView,
} from "./static-blocks";

function createContainerView(
  actions: BlockActions,
  className: string,
): BlockView<HorizontalContainer | StyledContainer> {
  const children = new BlockListView(actions, className);
  return { element: children.element, update: (block) => children.renderBlocks(block.blocks) };
}

function createCollapsibleView(
  actions: BlockActions,
  { open }: CollapsibleSection,
): BlockView<CollapsibleSection> {
  const [title, children] = [createElement("summary"), new BlockListView(actions)];
  const element = createElement(
    "details",
    { className: "ew-collapsible", open },
    title,
    children.element,
  );
  let lastOpen = open;
  const update = (block: CollapsibleSection) => {
    title.textContent = block.title;
    children.renderBlocks(block.blocks);
    if (block.command && block.open !== lastOpen && actions.isIdle())
      element.open = lastOpen = block.open;
    element.ontoggle = () =>
      block.command && actions.sendCommand(addCommandInput(block.command, { on: element.open }));
  };
  return { element, update };
}

function createBlockView(block: Block, actions: BlockActions): BlockView<never> {
  switch (block.type) {
    case "Text":
      return createTextView(block);
    case "HorizontalContainer":
      return createContainerView(actions, "ew-controls");
    case "StyledContainer":
      return createContainerView(actions, `ew-${block.style}`);
    case "CollapsibleSection":
      return createCollapsibleView(actions, block);
    case "ControlGrid":
      return createControlGridView(() => new BlockListView(actions));
    case "TextField":
      return createFieldView(actions, block);
    default:
      return VIEW_FACTORIES[block.type](actions);
  }
}

const VIEW_FACTORIES = {
  Table: createTableView,
  HighlightedText: createHighlightedTextView,
  RichText: createRichTextView,
  Button: createButtonView,
  Menu: createMenuView,
  RadioGroup: createRadioGroupView,
  Switch: createSwitchView,
  TextFieldWithButton: createPromptView,
  FileInput: createUploadView,
  CodeSnippets: createCodeView,
  CopyableText: createCopyableView,
  Image: createImageView,
  Figure: createFigureView,
};

/** Block types whose DOM state the user can change. They update even if their JSON is unchanged. */
const STATEFUL_BLOCK_TYPES = [
  "HorizontalContainer",
  "StyledContainer",
  "CollapsibleSection",
  "ControlGrid",
  "TextField",
  "Menu",
  "RadioGroup",
  "Switch",
  "Figure",
];

/** Renders a list of blocks. Elements are reused by key across renders, which preserves focus. */
export class BlockListView {
  readonly element: HTMLElement;
  private renderedBlocks = new Map<string, { json: string; view: BlockView<never> }>();

  constructor(
    private actions: BlockActions,
    className = "",
  ) {
    this.element = createElement("div", { className });
  }

  renderBlocks(blocks: Block[]): void {
    const previousBlocks = this.renderedBlocks;
    this.renderedBlocks = new Map();
    blocks.forEach((block, index) => {
      const key = [
        block.type,
        "id" in block ? block.id : index,
        "tone" in block && block.tone,
      ].join();
      const json = STATEFUL_BLOCK_TYPES.includes(block.type) ? "" : JSON.stringify(block);
      const previous = previousBlocks.get(key);
      const view = previous?.view ?? createBlockView(block, this.actions);
      if (!json || json !== previous?.json) view.update(block as never);
      this.renderedBlocks.set(key, { json, view });
    });
    for (const [key, { view }] of previousBlocks) {
      if (!this.renderedBlocks.has(key)) view.element.remove();
    }
    [...this.renderedBlocks.values()].forEach(({ view }, index) => {
      const currentChild = this.element.children[index] ?? null;
      if (currentChild !== view.element) this.element.insertBefore(view.element, currentChild);
    });
  }
}
