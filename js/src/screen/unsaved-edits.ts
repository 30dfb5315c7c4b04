import { hashContent } from "./content-hash.ts";
import type { EditAnswer, FormValues } from "./types.ts";

/** Persists one view's unsaved edits. Its methods throw if the browser blocks storage. */
export interface EditStorage {
  /** Returns the stored edits of every view of the same expert. */
  loadEdits(): EditAnswer[];
  /** Replaces this view's stored edits, and those that `loadEdits` returned, with `edits`. */
  saveEdits(edits: EditAnswer[]): void;
}

const STORAGE_KEY_PREFIX = "elicit-unsaved ";
const MAX_HASH_COUNT = 1000;

/** Runs `operation`, and returns null if storage is blocked. Edits are still sent in that case. */
export function tryStorage<Result>(operation: () => Result): Result | null {
  try {
    return operation();
  } catch {
    return null;
  }
}

/** Creates a storage under `name` in sessionStorage, which lasts as long as the browser tab. */
export function createSessionEditStorage(name: string): EditStorage {
  const key = STORAGE_KEY_PREFIX + name;
  return {
    loadEdits: () => JSON.parse(sessionStorage.getItem(key) ?? "[]"),
    saveEdits: (edits) =>
      edits.length
        ? sessionStorage.setItem(key, JSON.stringify(edits))
        : sessionStorage.removeItem(key),
  };
}

/** Holds the last edit of each question and round, until the session has saved it. */
export class UnsavedEditStore {
  private edits: EditAnswer[] = [];
  private storage: EditStorage;

  constructor(storage: EditStorage) {
    this.storage = storage;
  }

  /** Stores `edit` of a form that showed `baseContent`, and returns it with its `known_hashes`. */
  recordEdit(edit: EditAnswer, baseContent: FormValues): EditAnswer {
    // The semantic revision identifies a question across renames.
    const earlierEdits = this.edits.filter(
      (other) => other.semantic_revision === edit.semantic_revision,
    );
    const previous = earlierEdits.at(-1);
    const hashes = new Set(previous?.known_hashes ?? [hashContent(baseContent)]);
    const [baseHash, ...laterHashes] = hashes.add(hashContent(edit.content));
    const recorded = { ...edit, known_hashes: [baseHash, ...laterHashes.slice(-MAX_HASH_COUNT)] };
    this.edits = this.edits.filter((other) => other !== previous || other.round !== edit.round);
    this.edits.push(recorded);
    tryStorage(() => this.storage.saveEdits(this.edits));
    return recorded;
  }

  /** Loads the edits that earlier views left unsaved, and returns them as commands to send. */
  restoreEdits(): EditAnswer[] {
    this.edits = tryStorage(() => this.storage.loadEdits()) ?? [];
    return this.edits.map((edit) => ({ ...edit, final: true, is_delayed: true }));
  }

  clearEdits(): void {
    if (this.edits.length) tryStorage(() => this.storage.saveEdits([]));
    this.edits = [];
  }
}

/** The text in a dashboard page's fields that exists only in kernel memory. */
export interface PageDraft {
  name: string;
  /** Identifies the kernel process. It changes on a restart. */
  token: string;
  unsaved_text: Record<string, string>;
  base_text: Record<string, string>;
}

/** The format of a `PageDraft` in sessionStorage. Browsers already hold drafts with these keys. */
interface StoredPageDraft {
  token: string;
  typed: PageDraft["unsaved_text"];
  began: PageDraft["base_text"];
}

/** Stores `draft`, and returns the previous draft if it has text and came from another kernel. */
export function swapPageDraft(draft: PageDraft): PageDraft | null {
  return tryStorage(() => {
    const { name, token } = draft;
    const key = STORAGE_KEY_PREFIX + name;
    const previous: StoredPageDraft | null = JSON.parse(sessionStorage.getItem(key) ?? "null");
    const stored: StoredPageDraft = { token, typed: draft.unsaved_text, began: draft.base_text };
    sessionStorage.setItem(key, JSON.stringify(stored));
    if (!previous || previous.token === token || !Object.keys(previous.typed).length) return null;
    return { name, token: previous.token, unsaved_text: previous.typed, base_text: previous.began };
  });
}
