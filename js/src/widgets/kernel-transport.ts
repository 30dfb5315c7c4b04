import type { AnyModel } from "@anywidget/types";
import { createUniqueId } from "../controls/dom";
import { Command } from "../screen/types";
import { Transport } from "../transport/transport";
import { CommandQueue, isPreview, SequencedCommand } from "../transport/command-queue";
import { sendToKernel } from "./kernel-connection";

interface KernelSnapshot<ViewState> {
  view_state: ViewState;
  /** The sequence number of the last command that the kernel handled, by view id. */
  acknowledged: Record<string, number>;
}

/** Beyond this many unacknowledged commands, later ones wait and are sent as one batch. */
const MAX_COMMANDS_IN_FLIGHT = 4;

/** The transport over a Jupyter widget model. Its peer is elicit_widgets/widgets/channel.py. */
export class KernelTransport<ViewState> implements Transport {
  readonly overdueMessage =
    "Not saved yet: the kernel is busy or out of reach. What you typed stays here.";
  private viewId = createUniqueId();
  private queue = new CommandQueue(() => this.handleTimeout());
  private lastSentSequence = 0;
  onUpdate: (viewState: ViewState) => void = () => {};
  onStateChange: () => void = () => {};

  constructor(private model: AnyModel) {
    model.on("change:_snapshot", () => this.handleUpdate());
  }

  get state(): Transport["state"] {
    return this.queue.state;
  }

  getAsset(key: string): string {
    return this.model.get("_assets")[key] ?? "";
  }

  handleUpdate(): void {
    const { view_state: viewState, acknowledged }: KernelSnapshot<ViewState> =
      this.model.get("_snapshot");
    this.queue.acknowledgeCommands(acknowledged[this.viewId] ?? 0);
    if (!this.isBacklogged) this.flushCommands();
    this.onUpdate(viewState);
  }

  sendCommand(command: Command): void {
    const entry = this.queue.addCommand(command);
    if (!this.isBacklogged) {
      if (!isPreview(command)) this.sendQueue();
      else if (this.state !== "overdue") this.sendPreview(entry);
    }
    this.onStateChange();
  }

  /** Sends any commands that are waiting for a batch. Call it when the page is about to close. */
  flushCommands(): void {
    if (this.queue.pending.some(({ sequence }) => sequence > this.lastSentSequence))
      this.sendQueue();
  }

  stop(): void {
    this.flushCommands();
    this.queue.stopTimer();
  }

  private get isBacklogged(): boolean {
    const inFlight = this.queue.pending.filter(({ sequence }) => sequence <= this.lastSentSequence);
    return inFlight.length >= MAX_COMMANDS_IN_FLIGHT;
  }

  private sendPreview(entry: SequencedCommand): void {
    try {
      this.model.set("_preview", { view_id: this.viewId, ...entry });
      this.model.save_changes();
    } catch (error) {
      console.debug(error); // the kernel is unreachable; the committed edit will time out
    }
  }

  /** Sends every unacknowledged command, so that order is preserved if a message is lost. */
  private sendQueue(): void {
    this.lastSentSequence = this.queue.pending.at(-1)?.sequence ?? this.lastSentSequence;
    sendToKernel(this.model, { view_id: this.viewId, queue: this.queue.pending });
  }

  private handleTimeout(): void {
    this.queue.restartTimer();
    this.onStateChange();
    this.sendQueue();
  }
}
