import { createUniqueId } from "../controls/dom";
import { Command, Screen } from "../screen/types";
import { Transport } from "../transport/transport";
import { CommandQueue, isPreview, SequencedCommand } from "../transport/command-queue";
import { EditStorage, tryStorage } from "../screen/unsaved-edits";
import { createEncryptedEditStorage } from "./edit-storage";
import { createNoticeScreen } from "./notice";
import { ScreenUpdate, ServerMessage } from "./messages";
import { ReconnectingSocket } from "./socket";

const MIN_SEND_INTERVAL_MS = 25; // keeps a drag within the server's rate limit
const MAX_COMMAND_BYTES = 128 * 1024 - 200; // the limit in room/limits.py, less the envelope

const NOT_CONNECTED_MESSAGE =
  "Not connected: your network is down, or the room is closed. Trying again…";
const STORAGE_ERROR_MESSAGE = "The facilitator's computer cannot save just now. Trying again…";
const WAIT_FOR_STORAGE_MESSAGE =
  "Keep this page open. Your questions appear as soon as saving works, with anything that you typed.";
const OVERDUE_MESSAGE =
  "Not saved yet. What you typed stays here, and is sent as soon as it can be.";
const TOO_LARGE_MESSAGE = "Not saved: your reasoning is too long. Please shorten it.";

/** The WebSocket transport to an expert's session. At most one command is in flight at a time. */
export class RoomTransport implements Transport {
  onScreen: (screen: Screen) => void = () => {};
  onStateChange: () => void = () => {};
  readonly editStorage: EditStorage;

  private viewId = createUniqueId();
  private socket: ReconnectingSocket;
  private screen: Screen | null = null;
  private assets = new Map<string, string>();
  private queue = new CommandQueue(() => this.onStateChange());
  /** The newest unsent preview. Any later command replaces it. */
  private preview: SequencedCommand | null = null;
  private lastSentSequence = 0;
  private isAwaitingReply = false;
  private isThrottled = false;
  private isCommandTooLarge = false;
  private isJoined = false;
  private hasStorageError = false;
  private isRejected = false;

  constructor(secret: string) {
    this.editStorage = createEncryptedEditStorage(secret, this.viewId);
    this.socket = new ReconnectingSocket(
      () => this.socket.sendMessage({ type: "AuthMessage", secret, view_id: this.viewId }),
      (message) => this.handleMessage(message),
      () => this.handleDisconnect(),
    );
  }

  get state(): Transport["state"] {
    if (this.isRejected) return "idle";
    if (this.isCommandTooLarge) return "overdue";
    if (this.queue.state === "idle") return "idle";
    return this.hasStorageError || !this.isJoined ? "overdue" : this.queue.state;
  }

  get overdueMessage(): string {
    return this.isCommandTooLarge ? TOO_LARGE_MESSAGE : OVERDUE_MESSAGE;
  }

  /** The connection or storage error to display, or "" if there is none. */
  get warning(): string {
    return this.hasStorageError
      ? STORAGE_ERROR_MESSAGE
      : this.isJoined
        ? ""
        : NOT_CONNECTED_MESSAGE;
  }

  getAsset(key: string): string {
    return this.assets.get(key) ?? "";
  }

  sendCommand(command: Command): void {
    this.isCommandTooLarge = new Blob([JSON.stringify(command)]).size > MAX_COMMAND_BYTES;
    if (!this.isCommandTooLarge) this.enqueueCommand(command);
    this.onStateChange();
  }

  /** Sends every queued command immediately. Call it when the page is about to close. */
  flushCommands(): void {
    for (const entry of this.queue.pending) this.transmitCommand(entry);
  }

  private enqueueCommand(command: Command): void {
    const entry = this.queue.addCommand(command);
    this.preview = isPreview(command) ? entry : null;
    if (!this.preview) this.queue.coalesceEdits(this.lastSentSequence);
    this.sendNextCommand();
  }

  private transmitCommand({ sequence, command }: SequencedCommand): boolean {
    return this.socket.sendMessage({ type: "CommandMessage", sequence, command });
  }

  private sendNextCommand(): void {
    const entry = this.queue.pending[0] ?? this.preview;
    if (!entry || !this.isJoined || this.isAwaitingReply || this.isThrottled) return;
    if (!this.transmitCommand(entry)) return;
    if (entry === this.preview) this.preview = null;
    [this.lastSentSequence, this.isAwaitingReply, this.isThrottled] = [entry.sequence, true, true];
    setTimeout(() => {
      this.isThrottled = false;
      this.sendNextCommand();
    }, MIN_SEND_INTERVAL_MS);
  }

  private handleDisconnect(): void {
    this.isJoined = this.isAwaitingReply = this.hasStorageError = false;
    this.onStateChange();
  }

  private handleMessage(message: ServerMessage): void {
    switch (message.type) {
      case "ScreenUpdate":
        return this.applyScreenUpdate(message);
      case "AssetChunk": {
        const { key } = message;
        return void this.assets.set(key, (message.offset ? this.getAsset(key) : "") + message.text);
      }
      case "StorageStatus":
        this.hasStorageError = message.has_error;
        if (this.hasStorageError && !this.screen)
          this.onScreen(createNoticeScreen("Please wait", [WAIT_FOR_STORAGE_MESSAGE]));
        return this.onStateChange();
      case "AdmissionPending":
        this.isJoined = true;
        return this.onScreen(
          createNoticeScreen(`Thank you, ${message.name}. Your number is ${message.number}.`, [
            "The facilitator will let you in shortly, and may ask for that number. Keep this page open.",
          ]),
        );
      case "ConnectionRejected":
        this.socket.stop();
        [this.isJoined, this.isRejected, this.hasStorageError] = [true, true, false];
        return this.onScreen(createNoticeScreen(message.reason, this.describeUnsentEdits()));
    }
  }

  /** Returns a sentence for each edit that the room has not confirmed, with its content. */
  private describeUnsentEdits(): string[] {
    const queuedEdits = this.queue.pending
      .map(({ command }) => command)
      .filter((command) => command.type === "EditAnswer")
      .filter((edit) => !edit.what_if);
    const storedEdits = tryStorage(() => this.editStorage.loadEdits()) ?? [];
    const edits = [...queuedEdits, ...storedEdits];
    const contents = new Map(edits.map(({ question, content }) => [question, content]));
    return [...contents.values()].map(({ value, typed, rationale }) => {
      const fields = typed.length ? typed : value.filter((number) => number !== null);
      const text = `${fields.join(" / ")} ${rationale}`.trim();
      return `Your last change was not sent.${text && ` You had: ${text}`}`;
    });
  }

  /** Merges a partial screen update, and removes the commands that it acknowledges. */
  private applyScreenUpdate({ fields, plots, acknowledged }: ScreenUpdate): void {
    const mergedPlots = { ...this.screen?.plots, ...plots };
    // The first update on a connection has every field.
    this.screen = { ...this.screen!, ...fields, plots: mergedPlots };
    this.queue.acknowledgeCommands(acknowledged);
    if (!this.isJoined) this.queue.markEditsDelayed();
    if (!this.isJoined || acknowledged >= this.lastSentSequence) this.isAwaitingReply = false;
    this.isJoined = true;
    this.sendNextCommand();
    this.onScreen(this.screen);
  }
}
