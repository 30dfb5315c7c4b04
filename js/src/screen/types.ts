/** The JSON of elicit_widgets/ui/blocks.py, which documents each field. */

import { OverlayPoints } from "../controls/control";
import { AnswerContent } from "../controls/answer-editor";
import { ControlSpec } from "../controls/kinds";
import { Plot } from "./chart";

export interface Command {
  type: string;
  [field: string]: unknown;
}

export interface Edit extends Command {
  type: "Edit";
  question: string;
  content: AnswerContent;
  final: boolean;
  gesture: string;
  scratch: boolean;
  meaning: number | null;
}

export interface Text {
  type: "Text";
  text: string;
  tone: "plain" | "quiet" | "title" | "heading" | "note" | "success" | "warning" | "error";
}

export interface Table {
  type: "Table";
  rows: string[][];
  words: boolean;
}

export interface Marked {
  type: "Marked";
  pieces: string[];
}

export interface Passage {
  type: "Passage";
  key: string;
}

export interface Field {
  type: "Field";
  id: string;
  label: string;
  text: string;
  command: Command;
  hint: string;
  rows: number;
}

export interface Upload {
  type: "Upload";
  id: string;
  label: string;
  limit: number;
  command: Command;
  suffixes: string[];
  several: boolean;
}

export interface Group {
  type: "Group";
  id: string;
  style: string;
  blocks: Block[];
}

export interface Fold {
  type: "Fold";
  id: string;
  title: string;
  blocks: Block[];
  open: boolean;
  command?: Command | null;
}

export interface Button {
  type: "Button";
  id: string;
  label: string;
  command: Command;
  primary: boolean;
  enabled: boolean;
  name?: string;
  current?: boolean;
}

export interface Menu {
  type: "Menu" | "Radios";
  id: string;
  label: string;
  options: { label: string; command: Command }[];
  chosen: number;
}

export interface Switch {
  type: "Switch";
  id: string;
  label: string;
  on: boolean;
  command: Command;
}

export interface Prompt {
  type: "Prompt";
  id: string;
  label: string;
  text: string;
  button: string;
  command: Command;
}

export interface Copyable {
  type: "Copyable";
  id: string;
  label: string;
  text: string;
}

export interface Code {
  type: "Code";
  id: string;
  label: string;
  versions: Record<string, string>;
}

export interface Image {
  type: "Image";
  source: string;
  words: string;
}

export interface Figure {
  type: "Figure";
  id: string;
  drawing: string;
  saves: Button[];
}

export interface Row {
  type: "Row";
  id: string;
  blocks: Block[];
}

export type Block =
  | Text
  | Table
  | Button
  | Menu
  | Switch
  | Prompt
  | Code
  | Copyable
  | Image
  | Figure
  | Row
  | Marked
  | Passage
  | Field
  | Upload
  | Group
  | Fold;

export interface Form {
  question: string;
  spec: ControlSpec;
  content: AnswerContent;
  editable: boolean;
  scratch: boolean;
  memory: string;
  meaning: number | null;
  overlay?: OverlayPoints;
}

export interface TableRow {
  question: string;
  heading: string;
  label: string;
  wording: string;
}

export interface TableLayout {
  id: string;
  title: string;
  rows: TableRow[];
  total: number | null;
}

export interface GroupTable {
  layout: TableLayout;
  forms: Form[];
  notes: string[];
}

export const PANEL_AREAS = ["group", "answer", "calibration", "detail", "record"] as const;

export interface Screen {
  title: string;
  progress: [done: number, total: number];
  tools: Block[];
  banner: string;
  context: Block[];
  position: string;
  heading: string;
  introduction: Block[];
  form: Form | null;
  table?: GroupTable | null;
  steps: Block[];
  status: Text;
  remarks: Block[];
  panels: Partial<Record<(typeof PANEL_AREAS)[number], Block[]>>;
  /** Empty where the host draws the charts itself. */
  plots: Partial<Record<(typeof PANEL_AREAS)[number], Plot | null>>;
  saved: boolean;
}

/** Delivers commands to a session in a kernel, on the room server, or in the page itself. */
export interface Transport {
  sendCommand(command: Command): void;
  /** "waiting" while a command is unacknowledged, and "overdue" after the timeout. */
  readonly state: "idle" | "waiting" | "overdue";
  /** The status text to display while `state` is "overdue". */
  readonly overdueMessage?: string;
  /** Returns the HTML or image URL stored under `key`. */
  getAsset(key: string): string;
}
