import type { RenderProps } from "@anywidget/types";
import "../controls/controls.css";
import "../screen/screen.css";
import { renderKernelConnection } from "./kernel-connection";
import { renderBlocks, renderInput, renderScreen } from "./screen";
import "../screen/pages.css";
import "../screen/control-grid.css";
import "./views.css";
import "./dashboard.css";
import "./tutorial.css";
import "../screen/layout.css";

const RENDERERS = {
  blocks: renderBlocks,
  input: renderInput,
  connection: renderKernelConnection,
  screen: renderScreen,
};

export default {
  render: ({ model, el: element }: RenderProps) =>
    RENDERERS[model.get("_kind") as keyof typeof RENDERERS](model, element),
};
