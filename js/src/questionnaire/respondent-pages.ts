import { Screen } from "../screen/types";
import { createButtonBlock, createTextBlock } from "./blocks";
import { Respondent } from "./progress-store";

/** Builds the page that asks who is answering. `duplicateName` is a typed name that is in use. */
export function buildRespondentListPage(
  respondents: Respondent[],
  duplicateName: string,
): Partial<Screen> {
  const duplicateWarning = `This browser already has a respondent named ${duplicateName}. If that is not you, start as a new person with a name that tells you apart.`;
  return {
    heading: "Who is answering?",
    introduction: [
      createTextBlock(
        "This browser keeps each person's answers separately. Starting as a new person removes nobody's answers.",
      ),
      ...(duplicateName ? [createTextBlock(duplicateWarning, "warning")] : []),
      ...respondents
        .filter(({ hasUnexportedAnswers }) => hasUnexportedAnswers)
        .map(({ name }) =>
          createTextBlock(`${name} has answers that are not yet saved to a file.`, "note"),
        ),
    ],
    navigation: [
      ...respondents.map(({ name, storageKey }) =>
        createButtonBlock(storageKey, `Continue as ${name}`, {
          type: "ResumeRespondent",
          storageKey,
        }),
      ),
      createButtonBlock("add", "Start as a new person", { type: "AddRespondent", name: "" }),
    ],
  };
}

/** Builds the page that asks whether `name`, typed over `previousName`, is another person's. */
export function buildNameChangePage(previousName: string, name: string): Partial<Screen> {
  return {
    heading: `Is ${name} a new person?`,
    introduction: [
      createTextBlock(
        `The answers so far were given by ${previousName}. A new person starts with no answers, and those of ${previousName} are kept.`,
      ),
    ],
    navigation: [
      createButtonBlock("add", `Start afresh as ${name}`, { type: "AddRespondent", name }, true),
      createButtonBlock("rename", `I am ${previousName}: correct my name`, {
        type: "RenameRespondent",
        name,
      }),
    ],
  };
}
