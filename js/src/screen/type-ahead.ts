const EDITING_KEYS = ["Enter", "Tab", "Backspace"];

/** Buffers keystrokes while the next question loads, and replays them in its fields. */
export class TypeAheadBuffer {
  private keys: string[] | null = null;

  constructor(private root: HTMLElement) {
    root.addEventListener("keydown", (event) => this.bufferKey(event), { capture: true });
  }

  startBuffering(): void {
    this.keys ??= [];
  }

  discardKeys(): void {
    this.keys = null;
  }

  replayKeys(): void {
    const keys = this.keys ?? [];
    this.discardKeys();
    for (const key of keys) {
      const field = document.activeElement;
      if (this.keys)
        this.keys.push(key); // a replayed Enter has restarted buffering
      else if (field instanceof HTMLInputElement) this.simulateKey(field, key);
    }
  }

  private bufferKey(event: KeyboardEvent): void {
    if (!this.keys || event.ctrlKey || event.metaKey || event.altKey) return;
    const isEditingKey =
      this.keys.length > 0 && EDITING_KEYS.includes(event.key) && !event.shiftKey;
    if (!isEditingKey && !/^\S$/.test(event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    this.keys.push(event.key);
  }

  private simulateKey(field: HTMLInputElement, key: string): void {
    if (key === "Enter") {
      field.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    } else if (key === "Tab") {
      const fields = [...this.root.querySelectorAll<HTMLInputElement>("input, textarea")];
      const next = fields[fields.indexOf(field) + 1];
      next?.focus();
      next?.select();
    } else {
      // Unlike assigning `value`, this replaces the selection and fires an input event.
      document.execCommand(key === "Backspace" ? "delete" : "insertText", false, key);
    }
  }
}
