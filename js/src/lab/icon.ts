import { LabIcon } from "@jupyterlab/ui-components";

export const studyIcon = new LabIcon({
  name: "elicit_widgets:study",
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" width="16" fill="none" stroke-width="2" stroke-linecap="round"><path stroke="#2b87cc" d="M2 16c5 0 4-13 8-13s4 13 12 13"/><path stroke="#e69f00" d="M4 19v4m0-2h16m0-2v4M10 19v4"/></svg>`,
});
