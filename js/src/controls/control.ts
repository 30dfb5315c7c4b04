/** The state of a control: one parsed number per field, and the raw text. */
export interface FieldValues {
  value: (number | null)[];
  /** The raw text of every field. It is empty unless some field fails to parse. */
  typed: string[];
  finished: boolean;
}

/** The input fields for one kind of question. */
export interface Control {
  element: HTMLElement;
  getValues(): FieldValues;
  setValues(fields: FieldValues): void;
  /** For paginated controls: whether a page exists in `direction` (1 is next, -1 is previous). */
  hasPage?(direction: number): boolean;
  turnPage?(direction: number): void;
  /** Draws the fitted curve through `points` over the fields. */
  setOverlay?(points: OverlayPoints): void;
}

export type OverlayPoints = [x: number, y: number][];

export type EditCallback = (isFinal: boolean) => void;
