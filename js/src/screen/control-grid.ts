import { createElement } from "../controls/dom";
import { BlockView } from "./block-view";
import { Block, ControlGrid } from "./types";

interface BlockList {
  element: HTMLElement;
  renderBlocks(blocks: Block[]): void;
}

/** Renders a table with controls above each column. The controls persist, so they keep the focus. */
export function createControlGridView(createList: () => BlockList): BlockView<ControlGrid> {
  const controlRow = createElement("tr", { className: "ew-grid-controls" }, createElement("td"));
  const headingRow = createElement("tr");
  const body = createElement("tbody");
  const table = createElement(
    "table",
    {},
    createElement("thead", {}, controlRow, headingRow),
    body,
  );
  const element = createElement("div", { className: "ew-control-grid", role: "region" }, table);
  element.tabIndex = 0; // it scrolls
  const lists: BlockList[] = [];

  const update = ({ label, row_labels: rowLabels, columns }: ControlGrid) => {
    element.ariaLabel = label;
    while (lists.length > columns.length) lists.pop()!.element.parentElement!.remove();
    columns.forEach(({ controls, emphasis }, index) => {
      if (!lists[index])
        controlRow.append(createElement("td", {}, (lists[index] = createList()).element));
      lists[index].renderBlocks(controls);
      lists[index].element.parentElement!.className = `ew-grid-${emphasis}`;
    });
    headingRow.replaceChildren(
      createElement("th", { scope: "col" }, "Row"),
      ...columns.map(({ heading, emphasis }) =>
        createElement("th", { scope: "col", className: `ew-grid-${emphasis}` }, heading),
      ),
    );
    const highlighted = headingRow.querySelector<HTMLElement>(".ew-grid-highlighted");
    if (highlighted && !element.contains(document.activeElement))
      requestAnimationFrame(() => {
        const overflow = highlighted.offsetLeft + highlighted.offsetWidth - element.clientWidth;
        element.scrollLeft = Math.max(element.scrollLeft, overflow);
      });
    body.replaceChildren(
      ...rowLabels.map((rowLabel, index) =>
        createElement(
          "tr",
          {},
          createElement("th", { scope: "row" }, rowLabel),
          ...columns.map(({ cells, emphasis }) =>
            createElement("td", { className: `ew-grid-${emphasis}` }, cells[index]),
          ),
        ),
      ),
    );
  };
  return { element, update };
}
