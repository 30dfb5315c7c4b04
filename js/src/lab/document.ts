import { registerWidgetManager, WidgetRenderer } from "@jupyter-widgets/jupyterlab-manager";
import { PathExt } from "@jupyterlab/coreutils";
import {
  ABCWidgetFactory,
  DocumentModel,
  DocumentRegistry,
  DocumentWidget,
  TextModelFactory,
} from "@jupyterlab/docregistry";
import type { IOutput } from "@jupyterlab/nbformat";
import { OutputAreaModel, SimplifiedOutputArea } from "@jupyterlab/outputarea";
import { IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { Panel, Widget } from "@lumino/widgets";
import { getMissingPackageMessage } from "./kernel";
import { setActiveExpertId, getActiveExpertId, getWindowId } from "./window-state";

export const STUDY_FILE_TYPE = "elicit-study";
export const EXCALIBUR_FILE_TYPE = "excalibur-study";

/** An empty document model. Only the kernel reads the file, so truths never reach the browser. */
class StudyModel extends DocumentModel {
  /** Returns no metadata. The widget manager calls this to look for saved widget state. */
  getMetadata(): undefined {
    return undefined;
  }
}

export class StudyModelFactory extends TextModelFactory {
  get name(): string {
    return STUDY_FILE_TYPE;
  }
  get fileFormat(): null {
    return null;
  }
  createNew(): StudyModel {
    return new StudyModel({ languagePreference: "python" });
  }
}

/** The panel of an open study. A dedicated kernel renders its content. */
class StudyPanel extends Panel {
  private statusWidget = new Widget();
  private output?: SimplifiedOutputArea;
  private isRestarting = false;
  private activeExpertId: string;

  constructor(
    private context: DocumentRegistry.Context,
    private rendermime: IRenderMimeRegistry,
    openDocument: (path: string) => void,
  ) {
    super();
    this.node.style.cssText = "overflow: auto; padding: 4px 16px 24px";
    this.statusWidget.node.style.cssText = "padding: 0.6em 0; color: var(--jp-ui-font-color1)";
    this.statusWidget.node.role = "status";
    this.addWidget(this.statusWidget);
    this.activeExpertId = getActiveExpertId(context.path);
    this.node.addEventListener("elicit-open", (event) => {
      const { name, expert_id: activeExpertId } = (event as CustomEvent).detail;
      const path = PathExt.join(PathExt.dirname(context.path), name);
      setActiveExpertId(path, activeExpertId);
      openDocument(path);
    });
    this.node.addEventListener("elicit-active-expert", (event) => {
      this.activeExpertId = (event as CustomEvent).detail.expert_id;
      setActiveExpertId(context.path, this.activeExpertId);
    });
    this.node.addEventListener("elicit-silent", () => {
      const isReachable =
        this.kernel?.status === "idle" && this.kernel.connectionStatus === "connected";
      if (isReachable) void this.renderStudy();
    });
    context.pathChanged.connect(() => setActiveExpertId(context.path, this.activeExpertId));
    this.showStatus("Opening the study…");

    const session = context.sessionContext;
    const manager = registerWidgetManager(
      context as Parameters<typeof registerWidgetManager>[0],
      rendermime,
      ([] as WidgetRenderer[]).values(),
    );
    this.disposed.connect(() => manager.dispose());
    void session.ready.then(() => {
      void this.renderStudy();
      session.kernelChanged.connect(() => void this.renderStudy(), this);
      session.statusChanged.connect((_, status) => this.handleKernelStatus(status), this);
      // A kernel's working directory is fixed at startup, so a moved file needs a new kernel.
      context.pathChanged.connect(() => void session.changeKernel({ name: this.kernel?.name }));
    });
  }

  private get kernel() {
    return this.context.sessionContext.session?.kernel;
  }

  private showStatus(text: string): void {
    this.statusWidget.node.textContent = text;
    this.statusWidget.setHidden(!text);
    this.toggleClass("ew-has-status", text !== "");
  }

  private handleKernelStatus(status: string): void {
    if (status === "restarting" || status === "autorestarting") {
      this.isRestarting = true;
      // Keep the old view until the new one is ready, to preserve text that is being typed.
      this.showStatus("The kernel is restarting. Saved answers are safe.");
    } else if (status === "idle" && this.isRestarting) {
      this.isRestarting = false;
      void this.renderStudy();
    }
  }

  private async renderStudy(): Promise<void> {
    if (!this.kernel) {
      this.showStatus(
        "The study has no kernel. Saved answers are safe. Close this tab and open it again.",
      );
      return;
    }
    // A JSON string is a valid Python literal, so a file name cannot inject code.
    const showArguments = [PathExt.basename(this.context.path), getWindowId(), this.activeExpertId];
    const code = [
      "import gc; gc.set_threshold(50_000)", // frequent garbage collection slows the imports
      "from elicit_widgets.widgets.document import show_document",
      `show_document(*${JSON.stringify(showArguments)})`,
    ].join("\n");
    const future = this.kernel.requestExecute({ code, store_history: false });
    const outputs: IOutput[] = [];
    future.onIOPub = ({ header, content }) => {
      if (["display_data", "error"].includes(header.msg_type)) {
        outputs.push({ ...content, output_type: header.msg_type } as IOutput);
      }
    };
    const reply = await future.done.catch(() => null);
    if (!reply || this.isDisposed) return;
    const missingPackageMessage = getMissingPackageMessage(
      reply.content,
      this.context.sessionContext.kernelDisplayName,
    );
    const model = new OutputAreaModel({
      trusted: true,
      values: missingPackageMessage ? [] : outputs,
    });
    this.output?.dispose();
    this.output = new SimplifiedOutputArea({ model, rendermime: this.rendermime });
    this.addWidget(this.output);
    this.showStatus(missingPackageMessage);
  }
}

export class StudyWidgetFactory extends ABCWidgetFactory<DocumentWidget> {
  constructor(
    private rendermime: IRenderMimeRegistry,
    private openDocument: (path: string) => void,
  ) {
    super({
      name: "Elicitation study",
      modelName: STUDY_FILE_TYPE,
      fileTypes: [STUDY_FILE_TYPE, EXCALIBUR_FILE_TYPE],
      defaultFor: [STUDY_FILE_TYPE, EXCALIBUR_FILE_TYPE],
      preferKernel: true,
      canStartKernel: true,
      autoStartDefault: true, // the default kernel has the package, so skip the dialog
      shutdownOnClose: true,
    });
  }

  protected createNewWidget(context: DocumentRegistry.Context): DocumentWidget {
    // Answers are on disk already. A save or a checkpoint could only put an older copy over them.
    const doNothing = async () => undefined;
    Object.assign(context, {
      save: doNothing,
      saveAs: doNothing,
      createCheckpoint: doNothing,
      restoreCheckpoint: doNothing,
      listCheckpoints: async () => [],
    });
    const content = new StudyPanel(context, this.rendermime.clone(), this.openDocument);
    const widget = new DocumentWidget({ content, context });
    widget.toolbar.hide();
    return widget;
  }
}
