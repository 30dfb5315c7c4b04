import { PathExt } from "@jupyterlab/coreutils";
import { KernelMessage, ServiceManager } from "@jupyterlab/services";

type ExecuteReply = KernelMessage.IExecuteReplyMsg["content"];

/** Returns an error message if `reply` is a ModuleNotFoundError, or else "". */
export function getMissingPackageMessage(reply: ExecuteReply, kernelName: string): string {
  if (reply.status !== "error" || reply.ename !== "ModuleNotFoundError") return "";
  return `The kernel "${kernelName}" lacks the elicit_widgets package (${reply.evalue}). Install it in that kernel's environment, or start JupyterLab with "elicit lab".`;
}

/** Calls `functionName` of elicit_widgets.launcher in a temporary kernel in `directory`. */
export async function callLauncherFunction<Result>(
  services: ServiceManager.IManager,
  directory: string,
  functionName: string,
): Promise<Result> {
  const session = await services.sessions.startNew({
    path: PathExt.join(directory, `elicit-${Date.now()}`),
    name: "",
    type: "console",
    kernel: { name: services.kernelspecs.specs?.default },
  });
  try {
    const code = `import json, elicit_widgets.launcher\nprint(json.dumps(elicit_widgets.launcher.${functionName}()))`;
    const future = session.kernel!.requestExecute({ code });
    let stdout = "";
    future.onIOPub = (message) => {
      if (KernelMessage.isStreamMsg(message) && message.content.name === "stdout") {
        stdout += message.content.text;
      }
    };
    const { content } = await future.done;
    if (content.status === "error") {
      throw new Error(getMissingPackageMessage(content, session.kernel!.name) || content.evalue);
    }
    return JSON.parse(stdout);
  } finally {
    void session.shutdown();
  }
}
