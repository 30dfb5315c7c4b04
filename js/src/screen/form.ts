import { createElement } from "../controls/dom";
import { AnswerContent, AnswerEditor } from "../controls/answer-editor";
import { EditAnswer, QuestionForm } from "./types";
import { Transport } from "../transport/transport";

/** Returns a key that differs between two forms if they need separate editors. */
export function getEditorKey(form: QuestionForm | null): string {
  if (!form) return "";
  // The semantic revision identifies a question across renames.
  const { semantic_revision, question, spec, editable, what_if } = form;
  return JSON.stringify([semantic_revision ?? question, spec, editable, what_if]);
}

/** Synchronizes an `AnswerEditor` with a session's form, without overwriting unsent edits. */
export class FormView {
  readonly element = createElement("div");
  editor: AnswerEditor | null = null;
  private editorKey = "";
  private form: QuestionForm | null = null;

  constructor(
    private transport: Transport,
    private onDone: () => void,
  ) {}

  renderForm(form: QuestionForm | null): void {
    const editorKey = getEditorKey(form);
    // A pending edit belongs to the form in which it was typed.
    if (editorKey !== this.editorKey || form?.round !== this.form?.round) this.commitEdit();
    this.form = form;
    if (editorKey !== this.editorKey) {
      this.editorKey = editorKey;
      this.editor = form && this.createEditor(form);
      this.element.replaceChildren(...(this.editor ? [this.editor.element] : []));
      if (form) this.editor!.setContent(form.content);
    } else if (form && !this.hasUnsentEdits) {
      this.editor!.setContent(form.content);
    }
    this.editor?.control.setOverlay?.(form?.overlay ?? []);
  }

  /** Whether an edit is in progress, or a command is unacknowledged. */
  get hasUnsentEdits(): boolean {
    return this.transport.state !== "idle" || (this.editor?.hasPendingEdit ?? false);
  }

  commitEdit(): void {
    this.editor?.commitEdit();
  }

  private createEditor({ spec, editable, what_if }: QuestionForm): AnswerEditor {
    const { editorKey } = this;
    const onEdit = (content: AnswerContent, isFinal: boolean, gesture: string) => {
      if (editorKey !== this.editorKey) return; // a removed editor's last DOM event
      const { question, semantic_revision, round } = this.form!;
      const edit: EditAnswer = {
        type: "EditAnswer",
        question,
        content,
        final: isFinal,
        gesture,
        what_if,
        semantic_revision,
        round,
      };
      this.transport.sendCommand(edit);
    };
    return new AnswerEditor(spec, { editable, rationale: !what_if, onEdit, onDone: this.onDone });
  }
}
