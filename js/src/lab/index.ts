import { ILayoutRestorer, JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { WidgetTracker } from "@jupyterlab/apputils";
import { DocumentWidget } from "@jupyterlab/docregistry";
import { IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { commandsPlugin } from "./commands";
import { studyIcon } from "./icon";
import {
  EXCALIBUR_FILE_TYPE,
  STUDY_FILE_TYPE,
  StudyWidgetFactory,
  StudyModelFactory,
} from "./document";

const documentsPlugin: JupyterFrontEndPlugin<void> = {
  id: "elicit_widgets:documents",
  description: "Opens .elicit files as live documents.",
  autoStart: true,
  requires: [IRenderMimeRegistry],
  optional: [ILayoutRestorer],
  activate(
    app: JupyterFrontEnd,
    rendermime: IRenderMimeRegistry,
    restorer: ILayoutRestorer | null,
  ) {
    const openDocument = (path: string) => void app.commands.execute("docmanager:open", { path });
    const factory = new StudyWidgetFactory(rendermime, openDocument);
    const tracker = new WidgetTracker<DocumentWidget>({ namespace: STUDY_FILE_TYPE });
    app.docRegistry.addFileType({
      name: STUDY_FILE_TYPE,
      displayName: "Elicitation study",
      extensions: [".elicit"],
      fileFormat: "base64",
      icon: studyIcon,
    });
    app.docRegistry.addFileType({
      name: EXCALIBUR_FILE_TYPE,
      displayName: "EXCALIBUR study",
      extensions: [".dtt"],
      icon: studyIcon,
    });
    app.docRegistry.addModelFactory(new StudyModelFactory());
    app.docRegistry.addWidgetFactory(factory);
    factory.widgetCreated.connect((_, widget) => {
      widget.title.icon = studyIcon;
      widget.context.pathChanged.connect(() => void tracker.save(widget));
      void tracker.add(widget);
    });
    void restorer?.restore(tracker, {
      command: "docmanager:open",
      args: (widget) => ({ path: widget.context.path, factory: factory.name }),
      name: (widget) => widget.context.path,
    });
  },
};

export default [documentsPlugin, commandsPlugin];
