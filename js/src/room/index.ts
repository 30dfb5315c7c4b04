import "../controls/controls.css";
import { createElement } from "../controls/dom";
import "../screen/screen.css";
import "../screen/layout.css";
import "../screen/standalone.css";
import { ScreenView } from "../screen/view";
import { encryptionReady } from "./encryption";
import { RoomTransport } from "./room-transport";
import { JoinForm } from "./join-form";
import "./room.css";

const NO_WEBASSEMBLY_MESSAGE =
  "This browser cannot encrypt your answers, because WebAssembly is turned off or too old. " +
  "Update it, allow this site in Lockdown Mode, or open the link in another browser.";

const fragment = location.hash.slice(1);
const isPersonalLink = fragment !== "" && !fragment.startsWith("join=");
const transport = isPersonalLink
  ? new RoomTransport(fragment)
  : new JoinForm(fragment.slice("join=".length));

const main = document.querySelector("main")!;
const warning = createElement("div", { className: "ew-connection", role: "status" });
const root = createElement("div", { className: "ew-screen" });
const view = new ScreenView(root, transport, 1);
main.prepend(warning);

function showWarning(): void {
  if (warning.textContent !== transport.warning) warning.textContent = transport.warning;
}

transport.onScreen = (screen) => {
  if (!root.isConnected) main.replaceChildren(warning, root);
  document.title = screen.title;
  view.renderScreen(screen);
  showWarning();
};
transport.onStateChange = () => {
  if (root.isConnected) view.renderStatus();
  showWarning();
};

function flushEdits(): void {
  view.commitEdits();
  transport.flushCommands();
}

addEventListener("pagehide", flushEdits);
document.addEventListener("visibilitychange", () => document.hidden && flushEdits());
addEventListener(
  "beforeunload",
  (event) => transport.state === "overdue" && event.preventDefault(),
);
addEventListener("hashchange", () => location.reload());
encryptionReady.catch(() =>
  main.replaceWith(createElement("p", { role: "alert", textContent: NO_WEBASSEMBLY_MESSAGE })),
);
if (transport instanceof JoinForm) transport.start();
