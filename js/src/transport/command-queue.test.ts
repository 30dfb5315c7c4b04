import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import type { Command, EditAnswer } from "../screen/types.ts";
import { ACKNOWLEDGEMENT_TIMEOUT_MS as TIMEOUT_MS, CommandQueue } from "./command-queue.ts";

const CLICK: Command = { type: "UndoEdit" };
const content = { value: [], typed: [], finished: false, rationale: "" };
const EDIT: EditAnswer = {
  type: "EditAnswer",
  question: "depth",
  content,
  gesture: "a",
  what_if: false,
  final: true,
};
const PREVIEW = { ...EDIT, final: false };

function createQueue(context: TestContext) {
  const { timers } = context.mock;
  timers.enable({ apis: ["setTimeout"] });
  const onTimeout = context.mock.fn();
  const queue = new CommandQueue(onTimeout);
  const getSequences = () => queue.pending.map(({ sequence }) => sequence);
  return { queue, timers, timeouts: onTimeout.mock, getSequences };
}

test("commands stay queued in order until they are acknowledged", (context) => {
  const { queue, getSequences } = createQueue(context);
  for (const command of [EDIT, CLICK, EDIT]) queue.addCommand(command);
  queue.acknowledgeCommands(0);
  assert.deepEqual(getSequences(), [1, 2, 3]);
  queue.acknowledgeCommands(2);
  assert.deepEqual(queue.pending, [{ sequence: 3, command: EDIT }]);
  assert.equal(queue.state, "waiting");
  queue.acknowledgeCommands(3);
  assert.equal(queue.state, "idle");
  assert.equal(queue.addCommand(CLICK).sequence, 4);
});

test("a preview takes a sequence number but is not queued", (context) => {
  const { queue, timers, timeouts } = createQueue(context);
  assert.equal(queue.addCommand(PREVIEW).sequence, 1);
  timers.tick(TIMEOUT_MS);
  assert.deepEqual([queue.state, timeouts.callCount()], ["idle", 0]);
  assert.equal(queue.addCommand(EDIT).sequence, 2);
});

test("later commands and partial acknowledgements do not extend the timeout", (context) => {
  const { queue, timers, timeouts } = createQueue(context);
  queue.addCommand(EDIT);
  timers.tick(TIMEOUT_MS - 1);
  queue.addCommand(CLICK);
  queue.acknowledgeCommands(1);
  assert.equal(queue.state, "waiting");
  timers.tick(1);
  assert.deepEqual([queue.state, timeouts.callCount()], ["overdue", 1]);
});

test("the timeout fires again only after restartTimer", (context) => {
  const { queue, timers, timeouts } = createQueue(context);
  for (const command of [EDIT, CLICK]) {
    queue.addCommand(command);
    timers.tick(TIMEOUT_MS);
  }
  assert.equal(timeouts.callCount(), 1);
  queue.restartTimer();
  assert.equal(queue.state, "overdue");
  timers.tick(TIMEOUT_MS);
  assert.equal(timeouts.callCount(), 2);
});

test("emptying the queue clears the overdue state and cancels the timeout", (context) => {
  const { queue, timers, timeouts } = createQueue(context);
  queue.addCommand(EDIT);
  timers.tick(TIMEOUT_MS);
  queue.acknowledgeCommands(1);
  queue.addCommand(CLICK);
  assert.equal(queue.state, "waiting");
  queue.acknowledgeCommands(2);
  timers.tick(TIMEOUT_MS);
  assert.equal(timeouts.callCount(), 1);
});

for (const [description, commands, lastSentSequence, expected] of [
  ["removes an unsent edit of the same gesture", [EDIT, EDIT], 0, [2]],
  ["keeps a sent edit", [EDIT, EDIT], 1, [1, 2]],
  ["keeps an edit of another gesture", [EDIT, { ...EDIT, gesture: "b" }], 0, [1, 2]],
  ["keeps an edit of another question", [EDIT, { ...EDIT, question: "mass" }], 0, [1, 2]],
  ["keeps an edit before a what-if edit", [EDIT, { ...EDIT, what_if: true }], 0, [1, 2]],
  ["keeps repeated clicks", [CLICK, CLICK], 0, [1, 2]],
  ["keeps a single edit", [EDIT], 0, [1]],
] as const) {
  test(`coalesceEdits ${description}`, (context) => {
    const { queue, getSequences } = createQueue(context);
    for (const command of commands) queue.addCommand(command);
    queue.coalesceEdits(lastSentSequence);
    assert.deepEqual(getSequences(), expected);
  });
}
