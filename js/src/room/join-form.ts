import { Block, Command, Screen } from "../screen/types";
import { Transport } from "../transport/transport";
import { createNoticeScreen } from "./notice";
import { ServerMessage } from "./messages";
import { ReconnectingSocket } from "./socket";

const UNREACHABLE_MESSAGE = "The room cannot be reached. Check your network, and try again.";

/** Prompts for the join code and a name, then redirects to the personal link from the server. */
export class JoinForm implements Transport {
  readonly state = "idle";
  readonly warning = "";
  onScreen: (screen: Screen) => void = () => {};
  onStateChange: () => void = () => {};
  private code = "";
  private isRequestPending = false;

  constructor(private initialCode: string) {}

  start(): void {
    if (this.initialCode) this.sendJoinRequest(this.initialCode, "");
    else this.showPrompt();
  }

  getAsset(): string {
    return "";
  }

  flushCommands(): void {}

  sendCommand(command: Command): void {
    if (command.type !== "SubmitJoinForm") return;
    if (this.code) this.sendJoinRequest(this.code, command.text);
    else this.sendJoinRequest(command.text, "");
  }

  private showPrompt(errorMessage = ""): void {
    const [id, label, buttonLabel] = this.code
      ? ["name", "Your name, as the facilitator knows it", "Ask to join"]
      : ["code", "The code that the facilitator shows", "Continue"];
    const command: Command = { type: "SubmitJoinForm", text: "" };
    const prompt: Block = {
      type: "TextFieldWithButton",
      id,
      label,
      text: "",
      button_label: buttonLabel,
      command,
    };
    const screen = createNoticeScreen("Join the room", [], [prompt]);
    if (errorMessage) screen.messages = [{ type: "Text", text: errorMessage, tone: "error" }];
    this.onScreen(screen);
  }

  private sendJoinRequest(code: string, name: string): void {
    if (this.isRequestPending) return;
    this.isRequestPending = true;
    const handleReply = (message: ServerMessage) => {
      socket.stop();
      this.isRequestPending = false;
      if (message.type !== "JoinCodeAccepted")
        return this.showPrompt(
          message.type === "ConnectionRejected" ? message.reason : UNREACHABLE_MESSAGE,
        );
      this.code = code;
      if (message.secret) location.replace(`#${message.secret}`);
      else this.showPrompt();
    };
    const socket = new ReconnectingSocket(
      () => socket.sendMessage({ type: "JoinMessage", code, name }),
      handleReply,
      () => handleReply({ type: "ConnectionRejected", reason: UNREACHABLE_MESSAGE }),
    );
  }
}
