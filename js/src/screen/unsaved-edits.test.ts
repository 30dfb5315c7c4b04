import assert from "node:assert/strict";
import { test } from "node:test";
import { hashContent } from "./content-hash.ts";
import type { EditAnswer } from "./types.ts";
import { UnsavedEditStore } from "./unsaved-edits.ts";

const createContent = (number: number) => ({
  value: [number],
  typed: [],
  finished: true,
  rationale: "",
});

test("hashContent matches hash_content in Python", () => {
  const content = { value: [0.1 + 0.2, null, -0], typed: ["é"], finished: false, rationale: "🚇" };
  assert.equal(hashContent(content), 911498181);
});

test("the last edit of each round is restored as delayed, with every earlier hash", () => {
  let storedEdits: EditAnswer[] = [];
  const storage = {
    loadEdits: () => storedEdits,
    saveEdits: (edits: EditAnswer[]) => void (storedEdits = edits),
  };
  const store = new UnsavedEditStore(storage);
  for (const [number, round] of [
    [1, 1],
    [2, 1],
    [3, 2],
  ]) {
    const content = createContent(number);
    const edit: EditAnswer = {
      type: "EditAnswer",
      question: "depth",
      content,
      final: false,
      round,
      semantic_revision: 7,
    };
    store.recordEdit(edit, createContent(0));
  }
  const restored = new UnsavedEditStore(storage).restoreEdits();
  assert.deepEqual(
    restored.map(({ content, round, final, is_delayed }) => [
      content.value[0],
      round,
      final,
      is_delayed,
    ]),
    [
      [2, 1, true, true],
      [3, 2, true, true],
    ],
  );
  assert.deepEqual(restored[1].known_hashes, [0, 1, 2, 3].map(createContent).map(hashContent));
  store.clearEdits();
  assert.deepEqual(storedEdits, []);
});
