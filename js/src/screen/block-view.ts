import { Button, Command, SetField, SetSwitch, UploadChunk } from "./types";

/** The callbacks that a parent view provides to its block views. */
export interface BlockActions {
  sendCommand(command: Command): void;
  pressButton(button: Button): void;
  getAsset(key: string): string;
  /** Returns whether every command has been acknowledged. */
  isIdle(): boolean;
}

type CommandInput =
  Omit<SetField, "type" | "id"> | Pick<SetSwitch, "on"> | Omit<UploadChunk, "type" | "id">;

/** Returns a block's `command` with the user's `input`. Python ignores the fields that it lacks. */
export function addCommandInput(command: Command, input: CommandInput): Command {
  return { ...command, ...input };
}

export interface BlockView<Kind> {
  element: HTMLElement;
  update(block: Kind): void;
}
