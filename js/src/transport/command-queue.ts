import type { Command } from "../screen/types.ts";
import type { Transport } from "./transport.ts";

export const ACKNOWLEDGEMENT_TIMEOUT_MS = 3000;

export interface SequencedCommand {
  /** Starts at 1, and increases with each command from one view. */
  sequence: number;
  command: Command;
}

/** Returns whether `command` is an edit in progress, which needs no acknowledgement. */
export function isPreview(command: Command): boolean {
  return "final" in command && command.final === false;
}

/** Returns whether `later` makes `earlier` redundant: both are edits in the same gesture. */
function supersedesCommand(later: Command, earlier: Command): boolean {
  const keys = ["question", "gesture", "what_if", "round", "semantic_revision"] as const;
  return (
    later.type === "EditAnswer" &&
    earlier.type === "EditAnswer" &&
    keys.every((key) => later[key] === earlier[key])
  );
}

/**
 * Assigns sequence numbers to commands, and holds the commands until the session acknowledges
 * them. The transport that owns the queue decides when to send them.
 */
export class CommandQueue {
  private entries: SequencedCommand[] = [];
  private lastSequence = 0;
  private isOverdue = false;
  private timer?: ReturnType<typeof setTimeout>;
  private onTimeout: () => void;

  /** `onTimeout` is called once if the queue stays non-empty for `ACKNOWLEDGEMENT_TIMEOUT_MS`. */
  constructor(onTimeout: () => void) {
    this.onTimeout = onTimeout;
  }

  /** The unacknowledged commands, oldest first. */
  get pending(): readonly SequencedCommand[] {
    return this.entries;
  }

  get state(): Transport["state"] {
    if (!this.entries.length) return "idle";
    return this.isOverdue ? "overdue" : "waiting";
  }

  /** Returns `command` with the next sequence number, and queues it unless it is a preview. */
  addCommand(command: Command): SequencedCommand {
    const entry = { sequence: ++this.lastSequence, command };
    if (!isPreview(command)) {
      this.entries.push(entry);
      if (this.timer === undefined) this.restartTimer();
    }
    return entry;
  }

  /** Removes the second newest command if it follows `lastSentSequence` and is superseded. */
  coalesceEdits(lastSentSequence: number): void {
    if (this.entries.length < 2) return;
    const [earlier, later] = this.entries.slice(-2);
    if (earlier.sequence > lastSentSequence && supersedesCommand(later.command, earlier.command)) {
      this.entries.splice(-2, 1);
    }
  }

  /** Marks the queued edits as delayed, so that they cannot overwrite a newer answer. */
  markEditsDelayed(): void {
    for (const entry of this.entries) {
      if (entry.command.type === "EditAnswer")
        entry.command = { ...entry.command, is_delayed: true };
    }
  }

  /** Removes every command up to and including `handledSequence`. */
  acknowledgeCommands(handledSequence: number): void {
    this.entries = this.entries.filter(({ sequence }) => sequence > handledSequence);
    if (!this.entries.length) this.stopTimer();
  }

  /** Schedules another call of `onTimeout`. An overdue queue stays overdue. */
  restartTimer(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.isOverdue = true;
      this.onTimeout();
    }, ACKNOWLEDGEMENT_TIMEOUT_MS);
  }

  /** Cancels the timeout, and clears the overdue state. */
  stopTimer(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.isOverdue = false;
  }
}
