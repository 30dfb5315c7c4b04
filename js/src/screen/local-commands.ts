/** The commands that a page handles itself. They are never sent to Python. */
export type LocalCommand =
  // The offline questionnaire
  | { type: "StartQuestionnaire"; text?: string }
  | { type: "GoToPage"; page: number }
  | { type: "SaveAnswerFile" }
  | { type: "ClearProgress" }
  | { type: "ShowRespondents" }
  | { type: "ResumeRespondent"; storageKey: string }
  | { type: "AddRespondent"; name: string }
  | { type: "RenameRespondent"; name: string }
  // The room's join form
  | { type: "SubmitJoinForm"; text: string };
