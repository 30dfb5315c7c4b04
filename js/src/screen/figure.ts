import { createElement } from "../controls/dom";
import { ChartView } from "./chart";
import { BlockActions, BlockView } from "./block-view";
import { createButtonView } from "./input-blocks";
import { Figure } from "./types";

/** Creates the view of a Figure block: a chart and its download buttons. */
export function createFigureView(actions: BlockActions): BlockView<Figure> {
  const [chart, downloadButtons] = [
    new ChartView(""),
    createElement("div", { className: "ew-download-buttons" }),
  ];
  let renderedJson = "";
  const update = (block: Figure) => {
    if (block.plot_json === renderedJson) return;
    renderedJson = block.plot_json;
    chart.setPlot(JSON.parse(renderedJson));
    const buttons = block.download_buttons.map((buttonBlock) => {
      const buttonView = createButtonView(actions);
      buttonView.update(buttonBlock);
      return buttonView.element;
    });
    downloadButtons.replaceChildren(...buttons);
  };
  return {
    element: createElement("div", { className: "ew-figure" }, downloadButtons, chart.element),
    update,
  };
}
