import "../controls/controls.css";
import "../screen/screen.css";
import "../screen/standalone.css";
import { Command } from "../screen/types";
import { ScreenView } from "../screen/view";
import "./questionnaire.css";
import { QuestionnaireData } from "./progress-store";
import { OfflineSession } from "./session";

const questionnaire: QuestionnaireData = JSON.parse(document.getElementById("pack")!.textContent!);
const session = new OfflineSession(questionnaire);
const main = document.querySelector("main")!;
main.replaceChildren();
const view = new ScreenView(
  main,
  { state: "idle", sendCommand, getAsset: (key) => questionnaire.assets[key] },
  1,
);

function render(): void {
  view.renderScreen(session.buildScreen());
}

/** Handles `command`, and pushes a history entry if the page changes, so the Back button works. */
function sendCommand(command: Command): void {
  const previousPages = session.getVisiblePages();
  session.handleCommand(command);
  if (!previousPages.includes(session.page)) history.pushState(session.page, "");
  render();
}

addEventListener("popstate", ({ state }) => {
  view.commitEdits();
  session.handleCommand({ type: "GoToPage", page: state ?? 0 });
  render();
});
addEventListener("storage", ({ key }) => key === session.progress.storageKey && render());
history.replaceState(session.page, "");
render();
