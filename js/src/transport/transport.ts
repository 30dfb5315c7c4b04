import type { Command } from "../screen/types.ts";
import type { EditStorage } from "../screen/unsaved-edits.ts";

/** Delivers commands to a session in a kernel, on the room server, or in the page itself. */
export interface Transport {
  sendCommand(command: Command): void;
  /** "waiting" while a command is unacknowledged, and "overdue" after the timeout. */
  readonly state: "idle" | "waiting" | "overdue";
  /** The status text to display while `state` is "overdue". */
  readonly overdueMessage?: string;
  /** The storage for unsaved edits. By default they are kept in sessionStorage. */
  readonly editStorage?: EditStorage;
  /** Returns the HTML or image URL stored under `key`. */
  getAsset(key: string): string;
}
