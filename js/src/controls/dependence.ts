import { ProbabilityInput } from "./probability-input";
import { Control, FieldValues, EditCallback } from "./control";
import { createElement, createSvgElement } from "./dom";
import { formatNumber } from "./numbers";

export interface DependenceSpec {
  kind: "dependence";
  wordings: [string, string];
  /** The distance of each scatter point from the origin, in standard deviations. */
  distances: number[];
}

const QUESTION_LABEL =
  "Suppose that A is above your median for it. What is the probability that B is above your median too?";
const PIXELS_PER_Z_SCORE = 32; // pixels for a Normal score of 1
const AXIS_HALF_LENGTH = 3.2 * PIXELS_PER_Z_SCORE;

function describeDependence(probability: number): string {
  if (probability === 0.5) return "They are unrelated: knowing A tells you nothing about B.";
  const direction = probability > 0.5 ? "high" : "low";
  if (probability === 0 || probability === 1) return `If A is high, B is surely ${direction}.`;
  return `If A is high, B tends to be ${direction}. In ${formatNumber(100 * probability, 6)} of 100 cases (the blue dots), both are high or both are low.`;
}

/** An input for a concordance probability, with a scatter plot of 100 points that match it. */
export class DependenceControl implements Control {
  readonly element = createElement("div", { className: "ew-event ew-dependence" });
  private probabilityInput: ProbabilityInput;
  private dots: SVGElement[];
  private scatter = createSvgElement("svg", { viewBox: "-125 -105 230 230", role: "img" });

  constructor(
    private spec: DependenceSpec,
    editable: boolean,
    onEdit: EditCallback,
  ) {
    this.probabilityInput = new ProbabilityInput([QUESTION_LABEL], editable, (isFinal) => {
      this.render();
      onEdit(isFinal);
    });
    this.dots = spec.distances.map(() => createSvgElement("circle", { r: 2.6 }));
    this.scatter.append(
      createSvgElement("path", {
        d: `M${-AXIS_HALF_LENGTH} 0H${AXIS_HALF_LENGTH}M0 ${-AXIS_HALF_LENGTH}V${AXIS_HALF_LENGTH}`,
      }),
      createSvgElement("text", { x: -AXIS_HALF_LENGTH / 2, y: AXIS_HALF_LENGTH + 17 }, "A low"),
      createSvgElement("text", { x: AXIS_HALF_LENGTH / 2, y: AXIS_HALF_LENGTH + 17 }, "A high"),
      createSvgElement(
        "text",
        { x: -AXIS_HALF_LENGTH / 2, y: -AXIS_HALF_LENGTH - 8, transform: "rotate(-90)" },
        "B low",
      ),
      createSvgElement(
        "text",
        { x: AXIS_HALF_LENGTH / 2, y: -AXIS_HALF_LENGTH - 8, transform: "rotate(-90)" },
        "B high",
      ),
      ...this.dots,
    );
    const pair = spec.wordings.map((text, index) =>
      createElement("p", {}, createElement("b", {}, `${"AB"[index]}: `), text),
    );
    this.element.append(...pair, this.probabilityInput.element, this.scatter);
    this.render();
  }

  getValues(): FieldValues {
    const { isInvalid, probability, field } = this.probabilityInput;
    return {
      value: [probability],
      typed: isInvalid ? [field.input.value] : [],
      finished: probability !== null,
    };
  }

  setValues({ value, typed }: FieldValues): void {
    this.probabilityInput.restoreValue(value[0] ?? null, typed[0]);
    this.render();
  }

  /** Plots A and B with a phase difference of π(1 - p), so their signs agree with probability p. */
  private render(): void {
    const probability = this.probabilityInput.probability;
    const hint =
      "50% means that they are unrelated. Give more if they rise together, and less if one falls as the other rises.";
    this.probabilityInput.render(probability === null ? hint : describeDependence(probability));
    this.scatter.ariaLabel =
      probability === null ? "An empty scatter of A and B" : describeDependence(probability);
    this.dots.forEach((dot, index) => {
      const [distance, angle] = [
        PIXELS_PER_Z_SCORE * this.spec.distances[index],
        (2 * Math.PI * (index + 0.25)) / 100,
      ];
      const x = distance * Math.cos(angle);
      const y = distance * Math.cos(angle - Math.PI * (1 - (probability ?? 0.5)));
      dot.setAttribute("cx", x.toFixed(3));
      dot.setAttribute("cy", (-y).toFixed(3));
      dot.setAttribute(
        "class",
        probability === null ? "ew-unset" : x * y > 0 ? "ew-concordant" : "ew-discordant",
      );
    });
  }
}
