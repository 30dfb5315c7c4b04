import { Block, Screen } from "../screen/types";

/** Builds a client-side screen with a message, for use when no session is active. */
export function createNoticeScreen(
  heading: string,
  sentences: string[] = [],
  navigation: Block[] = [],
): Screen {
  return {
    title: "Expert elicitation",
    progress: [0, 0],
    toolbar: [],
    banner: "",
    notices: [],
    context: [],
    position: "",
    heading,
    introduction: sentences.map((text) => ({ type: "Text", text, tone: "plain" })),
    form: null,
    table: null,
    navigation,
    status: { type: "Text", text: "", tone: "plain" },
    messages: [],
    panels: {},
    plots: {},
    saved: false,
    storage_key: "",
  };
}
