import { Control, EditCallback } from "./control";
import { DependenceControl, DependenceSpec } from "./dependence";
import { EventControl, EventSpec } from "./event";
import { FourStepControl, FourStepSpec } from "./four-step";
import { HistogramControl, HistogramSpec } from "./histogram";
import { IntervalsControl, IntervalSpec } from "./intervals";
import { formatNumber, formatQuantity } from "./numbers";
import { PercentilesControl, PercentileSpec } from "./percentiles";
import { RouletteControl, RouletteSpec } from "./roulette";

export type ControlSpec =
  | PercentileSpec
  | IntervalSpec
  | RouletteSpec
  | HistogramSpec
  | FourStepSpec
  | EventSpec
  | DependenceSpec;

/** Creates the control for `spec.kind`. The kinds match elicit_widgets/question_views. */
export function createControl(spec: ControlSpec, editable: boolean, onEdit: EditCallback): Control {
  switch (spec.kind) {
    case "percentiles":
      return new PercentilesControl(spec, editable, onEdit);
    case "intervals":
      return new IntervalsControl(spec, editable, onEdit);
    case "roulette":
      return new RouletteControl(spec, editable, onEdit);
    case "histogram":
      return new HistogramControl(spec, editable, onEdit);
    case "four-step":
      return new FourStepControl(spec, editable, onEdit);
    case "event":
      return new EventControl(spec, editable, onEdit);
    case "dependence":
      return new DependenceControl(spec, editable, onEdit);
  }
}

/** Formats the complete answer `value` as a one-line summary. */
export function summarizeAnswer(spec: ControlSpec, value: (number | null)[]): string {
  const enteredValues = value.filter((entered) => entered !== null);
  switch (spec.kind) {
    case "percentiles":
      return enteredValues.map((entered) => formatQuantity(entered, spec.unit)).join(" / ");
    case "intervals":
      return `${enteredValues.length} of ${value.length} ranges answered`;
    case "roulette":
      return `chips in ${enteredValues.length} of ${value.length} bins`;
    case "histogram":
      return `probabilities in ${enteredValues.length} of ${value.length} bins`;
    case "four-step": {
      const [low, high, best] = enteredValues.map((entered) => formatQuantity(entered, spec.unit));
      return `${low} to ${high} with ${formatNumber(100 * enteredValues[3], 12)}% confidence, best guess ${best}`;
    }
    case "event":
    case "dependence":
      return enteredValues.map((entered) => `${formatNumber(100 * entered, 12)}%`).join(" / ");
  }
}
