import { JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette, InputDialog, showErrorMessage } from "@jupyterlab/apputils";
import { PathExt } from "@jupyterlab/coreutils";
import { IDocumentWidget } from "@jupyterlab/docregistry";
import { IDefaultFileBrowser } from "@jupyterlab/filebrowser";
import { ILauncher } from "@jupyterlab/launcher";
import { studyIcon } from "./icon";
import { callLauncherFunction } from "./kernel";

const CATEGORY = "Expert elicitation";

function openDocument(app: JupyterFrontEnd, path: string): Promise<IDocumentWidget> {
  return app.commands.execute("docmanager:open", { path });
}

async function createStudy(app: JupyterFrontEnd, directory: string) {
  // The kernel turns an empty file into a study.
  const file = { path: directory, type: "file", ext: ".elicit" };
  return openDocument(app, (await app.serviceManager.contents.newUntitled(file)).path);
}

/** Returns an action that calls `functionName` in elicit_widgets.launcher and opens its file. */
function createLauncherAction(functionName: string) {
  return async (app: JupyterFrontEnd, directory: string) => {
    const name = await callLauncherFunction<string>(app.serviceManager, directory, functionName);
    return openDocument(app, PathExt.join(directory, name));
  };
}

async function openTutorial(app: JupyterFrontEnd, directory: string) {
  type Paths = Record<string, string>;
  const paths = await callLauncherFunction<Paths>(
    app.serviceManager,
    directory,
    "create_tutorials",
  );
  const { value } = await InputDialog.getItem({
    title: "Open a tutorial",
    items: Object.keys(paths),
    okLabel: "Open",
  });
  if (value === null) return;
  const notebook = await openDocument(app, PathExt.join(directory, paths[value]));
  await notebook.context.ready;
  await notebook.context.sessionContext.ready;
  // Running every cell ends at the last one, and a tutorial begins at the first.
  const cells = notebook.content as unknown as { scrollToItem(index: number): Promise<void> };
  void app.commands.execute("notebook:run-all-cells").then(() => cells.scrollToItem(0));
  return notebook;
}

const COMMANDS = [
  ["new-study", "New study", createStudy],
  ["example", "Example study", createLauncherAction("create_example")],
  ["class", "Calibration class", createLauncherAction("create_class")],
  ["tutorials", "Tutorials", openTutorial],
] as const;

export const commandsPlugin: JupyterFrontEndPlugin<void> = {
  id: "elicit_widgets:commands",
  description: "Launcher cards and palette commands.",
  autoStart: true,
  optional: [ILauncher, ICommandPalette, IDefaultFileBrowser],
  activate(
    app: JupyterFrontEnd,
    launcher: ILauncher | null,
    palette: ICommandPalette | null,
    browser: IDefaultFileBrowser | null,
  ) {
    COMMANDS.forEach(([name, label, action], rank) => {
      const command = `elicit_widgets:${name}`;
      app.commands.addCommand(command, {
        label: (args) => (args.isPalette ? `Elicitation: ${label}` : label),
        icon: (args) => (args.isPalette ? undefined : studyIcon),
        execute: (args) =>
          action(app, String(args.cwd ?? browser?.model.path ?? "")).catch((error: Error) =>
            showErrorMessage(label, error.message),
          ),
      });
      launcher?.add({ command, category: CATEGORY, rank });
      palette?.addItem({ command, category: CATEGORY, args: { isPalette: true } });
    });
  },
};
