import { downloadFile } from "../controls/dom";
import { AnswerContent } from "../controls/answer-editor";
import { summarizeAnswer, ControlSpec } from "../controls/kinds";
import { Block, Button, Command, EditAnswer, QuestionForm, Screen } from "../screen/types";
import { createButtonBlock, createTextBlock } from "./blocks";
import { isDraft, QuestionnaireData, ProgressStore } from "./progress-store";
import { buildNameChangePage, buildRespondentListPage } from "./respondent-pages";

const BRIEFING_PAGE = 0;
const PRACTICE_PAGE = 1;
const FIRST_QUESTION_PAGE = 2; // after the briefing and the practice
const EMPTY_CONTENT: AnswerContent = { value: [], typed: [], finished: false, rationale: "" };

const WELCOME_PARAGRAPHS = [
  "You are asked about things that you cannot know exactly. What counts is saying how uncertain you are.",
  "Think of the extremes first: what would have to happen for the truth to surprise you? Most people are too sure.",
  "Please look nothing up.",
];
const INSTRUCTION_PARAGRAPHS = [
  "Leave a question empty to skip it.",
  "Nothing is sent anywhere. This browser keeps your progress, and at the end you save a small file to send to the facilitator.",
];

function createGoCommand(page: number): Command {
  return { type: "GoToPage", page };
}

function createForm(
  question: string,
  spec: ControlSpec,
  content: AnswerContent,
  isPractice = false,
): QuestionForm {
  return {
    question,
    spec,
    content,
    editable: true,
    what_if: isPractice,
    semantic_revision: null,
    creation_revision: null,
    round: null,
    overlay: [],
  };
}

function summarizeContent(spec: ControlSpec, content: AnswerContent): string {
  if (isDraft(content)) return "unfinished";
  return content.finished ? summarizeAnswer(spec, content.value) : "skipped";
}

/** The session of the offline questionnaire. It runs without Python, so it gives no feedback. */
export class OfflineSession {
  readonly progress: ProgressStore;
  page = BRIEFING_PAGE;
  private practiceContent = EMPTY_CONTENT;
  private savedFileName = "";
  private reviewPage: number;
  /** The question about the respondent's identity that hides the pages, with any typed name. */
  private identityPrompt: { type: "list" | "nameChange"; name: string } | null = null;

  constructor(private questionnaire: QuestionnaireData) {
    this.progress = new ProgressStore(questionnaire);
    this.reviewPage = FIRST_QUESTION_PAGE + questionnaire.questions.length;
    this.goToPage(this.progress.current.page);
    // After a reload, the person at the device may be someone else.
    if (!questionnaire.expert && this.progress.listRespondents().length) this.showRespondentList();
  }

  handleCommand(command: Command): void {
    this.savedFileName = "";
    switch (command.type) {
      case "EditAnswer":
        return this.applyEdit(command);
      case "GoToQuestion":
        return this.goToPage(this.getQuestionPage(String(command.question)));
      case "GoToPage":
        return this.goToPage(command.page);
      case "StartQuestionnaire":
        return this.questionnaire.expert
          ? this.startAs(this.questionnaire.expert)
          : this.startOrPromptForIdentity(String(command.text).trim());
      case "ShowRespondents":
        return this.showRespondentList();
      case "ResumeRespondent":
        this.progress.storageKey = command.storageKey;
        return this.openSelectedRespondent();
      case "AddRespondent":
        this.progress.selectNewRespondent();
        // A new person reads the briefing and gives consent, even if the name is known.
        this.progress.updateProgress((progress) => (progress.expert = command.name));
        return this.openSelectedRespondent();
      case "RenameRespondent":
        return this.startAs(command.name);
      case "SaveAnswerFile":
        this.savedFileName = `answers-${this.progress.current.expert.replace(/[^\p{L}\p{N}]+/gu, "-")}.json`;
        return downloadFile(this.savedFileName, this.progress.createAnswerFile());
      case "ClearProgress":
        if (!confirm("Remove your answers from this browser? A saved file is not affected."))
          return;
        this.progress.clearProgress();
        return this.goToPage(BRIEFING_PAGE);
    }
  }

  private showRespondentList(duplicateName = ""): void {
    this.identityPrompt = { type: "list", name: duplicateName };
  }

  private openSelectedRespondent(): void {
    this.identityPrompt = null;
    this.practiceContent = EMPTY_CONTENT;
    this.goToPage(this.progress.current.page);
  }

  /** Starts as `name`, unless that could attribute one person's answers to another. */
  private startOrPromptForIdentity(name: string): void {
    if (!name) return;
    const { expert, answers } = this.progress.current;
    const namesake = this.progress
      .listRespondents()
      .find(
        (other) =>
          other.storageKey !== this.progress.storageKey &&
          other.name.localeCompare(name, undefined, { sensitivity: "base" }) === 0,
      );
    if (namesake) this.showRespondentList(namesake.name);
    else if (expert && name !== expert && Object.keys(answers).length)
      this.identityPrompt = { type: "nameChange", name };
    else this.startAs(name);
  }

  /** Stores `name` and the consent for the selected respondent, and leaves the briefing. */
  private startAs(name: string): void {
    this.identityPrompt = null;
    this.progress.updateProgress((progress) => {
      progress.expert = name;
      progress.consent = this.questionnaire.consent?.text;
    });
    this.goToPage(this.questionnaire.practice ? PRACTICE_PAGE : FIRST_QUESTION_PAGE);
  }

  private getQuestionPage(question: string): number {
    return (
      FIRST_QUESTION_PAGE + this.questionnaire.questions.findIndex(({ id }) => id === question)
    );
  }

  private getTableOnPage(page: number): QuestionnaireData["tables"][number] | undefined {
    const id = this.questionnaire.questions[page - FIRST_QUESTION_PAGE]?.id;
    return this.questionnaire.tables.find(({ rows }) => rows.some((row) => row.question === id));
  }

  /**
   * Returns the page numbers displayed with `page`. Each row of a group table has its own number.
   */
  getVisiblePages(page = this.page): number[] {
    return (
      this.getTableOnPage(page)?.rows.map((row) => this.getQuestionPage(row.question)) ?? [page]
    );
  }

  private goToPage(page: number): void {
    if (this.identityPrompt) return; // the browser's Back button must not bypass it
    const { expert, consent } = this.progress.current;
    const hasConsent = !this.questionnaire.consent || consent === this.questionnaire.consent.text;
    if (page === PRACTICE_PAGE && !this.questionnaire.practice) page = BRIEFING_PAGE;
    this.page = expert && hasConsent ? Math.min(page, this.reviewPage) : BRIEFING_PAGE;
    this.progress.updateProgress((progress) => (progress.page = this.page));
  }

  private applyEdit({ question: id, content, what_if: isPractice }: EditAnswer): void {
    if (isPractice) this.practiceContent = content;
    else
      this.progress.recordAnswer(
        this.questionnaire.questions.find((question) => question.id === id)!,
        content,
      );
  }

  buildScreen(): Screen {
    const { title, round, questions } = this.questionnaire;
    const answers = this.progress.getAnswers();
    const warning =
      "This browser cannot keep your progress. Save your answers before you close it.";
    return {
      title: round > 1 ? `${title}, round ${round}` : title,
      progress: [answers.filter((answer) => answer.finished).length, questions.length],
      toolbar: this.buildToolbar(),
      banner: this.progress.isStorageAvailable ? "" : warning,
      notices: [],
      storage_key: "",
      context: [],
      position: "",
      heading: "",
      introduction: [],
      form: null,
      table: null,
      navigation: [
        this.createBackButton(),
        createButtonBlock("next", "Next", createGoCommand(this.page + 1), true),
      ],
      status: createTextBlock(""),
      messages: [],
      panels: {},
      plots: {},
      saved: true,
      ...this.buildPageParts(answers),
    };
  }

  private buildToolbar(): Block[] {
    if (this.questionnaire.expert || this.identityPrompt?.type === "list") return [];
    if (!this.progress.listRespondents().length) return [];
    const { expert } = this.progress.current;
    const label = expert ? `Not ${expert}? Switch person` : "Switch person";
    return [createButtonBlock("switch", label, { type: "ShowRespondents" })];
  }

  private createBackButton(): Button {
    return createButtonBlock(
      "back",
      "Back",
      createGoCommand(this.getVisiblePages(this.getVisiblePages()[0] - 1)[0]),
    );
  }

  private buildPageParts(answers: AnswerContent[]): Partial<Screen> {
    if (this.identityPrompt) {
      const { type, name } = this.identityPrompt;
      const page =
        type === "list"
          ? buildRespondentListPage(this.progress.listRespondents(), name)
          : buildNameChangePage(this.progress.current.expert, name);
      return { ...page, progress: [0, 0] };
    }
    if (this.page === BRIEFING_PAGE) return this.buildBriefingPage();
    if (this.page === PRACTICE_PAGE) return this.buildPracticePage(this.questionnaire.practice!);
    return this.page < this.reviewPage
      ? this.buildQuestionPage(answers)
      : this.buildReviewPage(answers);
  }

  private buildBriefingPage(): Partial<Screen> {
    const { expert, briefing, consent } = this.questionnaire;
    const startLabel = consent ? "I agree, and start" : "Start";
    const introduction = [
      ...(briefing.length ? briefing : WELCOME_PARAGRAPHS.map((text) => createTextBlock(text))),
    ];
    introduction.push(...INSTRUCTION_PARAGRAPHS.map((text) => createTextBlock(text)));
    if (consent) {
      const blocks: Block[] = [
        createTextBlock("Consent", "heading"),
        { type: "RichText", key: consent.key },
      ];
      introduction.push({ type: "StyledContainer", id: "consent", style: "card", blocks });
    }
    const namePrompt: Block = {
      type: "TextFieldWithButton",
      id: "name",
      label: "Your name, as the facilitator knows it",
      text: this.progress.current.expert,
      button_label: startLabel,
      command: { type: "StartQuestionnaire" },
    };
    return {
      heading: expert ? `Welcome, ${expert}` : "Welcome",
      introduction,
      navigation: [
        expert
          ? createButtonBlock("start", startLabel, { type: "StartQuestionnaire" }, true)
          : namePrompt,
      ],
    };
  }

  private buildPracticePage(spec: ControlSpec): Partial<Screen> {
    const { value, finished } = this.practiceContent;
    const rangeCheckText = `Would you be truly surprised by fewer than ${value[0]}, or more than ${value[value.length - 1]}? If not, widen the range. Then count them, if you like.`;
    return {
      heading: "Practice: how many books are in your home?",
      introduction: [
        createTextBlock("This one is not saved. Try typing, and dragging the handles.", "quiet"),
      ],
      form: createForm("", spec, this.practiceContent, true),
      messages: finished ? [createTextBlock(rangeCheckText, "note")] : [],
    };
  }

  private buildQuestionPage(answers: AnswerContent[]): Partial<Screen> {
    const index = this.page - FIRST_QUESTION_PAGE;
    const question = this.questionnaire.questions[index];
    const nextCommand = createGoCommand(Math.max(...this.getVisiblePages()) + 1);
    return {
      context: question.context,
      position: [
        `Question ${index + 1} of ${this.questionnaire.questions.length}`,
        ...question.about,
      ].join(" · "),
      heading: question.text,
      form: createForm(question.id, this.progress.getSpec(question), answers[index]),
      plots: { group: question.group?.plot },
      panels: { group: question.group?.blocks },
      navigation: [
        this.createBackButton(),
        createButtonBlock("next", "Next", nextCommand, true),
        createButtonBlock("review", "Review and save", createGoCommand(this.reviewPage)),
      ],
      ...this.buildTablePage(answers),
    };
  }

  private buildTablePage(answers: AnswerContent[]): Partial<Screen> {
    const [table, { questions }] = [this.getTableOnPage(this.page), this.questionnaire];
    if (!table) return {};
    const questionIndices = this.getVisiblePages().map((page) => page - FIRST_QUESTION_PAGE);
    const forms = questionIndices.map((index) =>
      createForm(questions[index].id, questions[index].specs[0], answers[index]),
    );
    const positionText = `Questions ${questionIndices[0] + 1} to ${questionIndices[0] + questionIndices.length} of ${questions.length}`;
    return {
      position: positionText,
      heading: table.title,
      table: { layout: table, forms, notes: forms.map(() => "") },
    };
  }

  private buildReviewPage(answers: AnswerContent[]): Partial<Screen> {
    const links = this.questionnaire.questions.map((question, index) => {
      const label = `${question.text}: ${summarizeContent(this.progress.getSpec(question), answers[index])}`;
      return createButtonBlock(`go ${index}`, label, createGoCommand(FIRST_QUESTION_PAGE + index));
    });
    const unfinished = links.filter((_, index) => isDraft(answers[index]));
    const warning = createTextBlock(
      "These are unfinished or out of order. Mend them before you save.",
      "warning",
    );
    const answered = `${answers.filter((answer) => answer.finished).length} of ${answers.length}`;
    const savedMessage = `Saved as ${this.savedFileName}, probably among your downloads. Send that file to the facilitator. You can still change your answers and save again.`;
    return {
      heading: "Save your answers",
      introduction: [
        createTextBlock(
          `${this.progress.current.expert}, you have answered ${answered} questions.`,
        ),
        ...(unfinished.length ? [warning, ...unfinished] : []),
      ],
      navigation: [
        this.createBackButton(),
        createButtonBlock("save", "Save answer file", { type: "SaveAnswerFile" }, true),
        createButtonBlock("clear", "Remove my answers", { type: "ClearProgress" }),
      ],
      status: createTextBlock(this.savedFileName && savedMessage),
      messages: links.filter((link) => !unfinished.includes(link)),
    };
  }
}
