/** Views of the read-only blocks. */

import { createElement } from "../controls/dom";
import { BlockActions, BlockView } from "./block-view";
import { Image, HighlightedText, RichText, Table, Text } from "./types";

const ELEMENT_BY_TONE: Record<
  Text["tone"],
  [tag: "p" | "h2" | "h3" | "div", className: string, role?: string]
> = {
  plain: ["p", ""],
  quiet: ["p", "ew-muted"],
  title: ["h2", ""],
  heading: ["h3", "ew-subheading"],
  note: ["div", "ew-note", "note"],
  success: ["div", "ew-note ew-success", "status"],
  warning: ["div", "ew-note ew-warning", "note"],
  error: ["div", "ew-note ew-error", "alert"],
};

export function createTextView({ tone }: Text): BlockView<Text> {
  const [tag, className, role = null] = ELEMENT_BY_TONE[tone];
  const element = createElement(tag, { className, role });
  const update = (block: Text) => {
    element.textContent = block.text;
    if (tone === "error") requestAnimationFrame(() => element.scrollIntoView({ block: "nearest" }));
  };
  return { element, update };
}

export function createTableView(): BlockView<Table> {
  const tableElement = createElement("table", { className: "ew-table" });
  const createRow = (cells: string[], tag: "th" | "td") =>
    createElement(
      "tr",
      {},
      ...cells.map((cell, index) => createElement(index ? tag : "th", {}, cell)),
    );
  return {
    element: createElement("div", { className: "ew-scroll", tabIndex: 0 }, tableElement),
    update: ({ rows: [header, ...body], left_aligned: isLeftAligned }) => {
      tableElement.classList.toggle("ew-left", isLeftAligned);
      tableElement.replaceChildren(
        createElement("thead", {}, createRow(header, "th")),
        createElement("tbody", {}, ...body.map((cells) => createRow(cells, "td"))),
      );
    },
  };
}

export function createHighlightedTextView(): BlockView<HighlightedText> {
  const element = createElement("p", { className: "ew-highlighted-text" });
  const update = ({ segments }: HighlightedText) =>
    element.replaceChildren(
      ...segments.map((segment, index) =>
        index % 2 ? createElement("mark", {}, segment) : segment,
      ),
    );
  return { element, update };
}

export function createImageView(): BlockView<Image> {
  const element = createElement("img");
  return {
    element,
    update: (block) => Object.assign(element, { src: block.source, alt: block.alt_text }),
  };
}

/**
 * Creates the only view that sets `innerHTML`. ui/markdown.py renders it with raw HTML disabled.
 */
export function createRichTextView(actions: BlockActions): BlockView<RichText> {
  const element = createElement("div", { className: "ew-rich-text" });
  const update = ({ key }: RichText) => {
    element.innerHTML = actions.getAsset(key);
    for (const image of element.querySelectorAll<HTMLImageElement>("img[data-image]")) {
      image.src = actions.getAsset(image.dataset.image!);
    }
  };
  return { element, update };
}
