import { AnswerContent, serializeContent } from "../controls/answer-editor";
import { ControlSpec } from "../controls/kinds";
import { Plot } from "../screen/chart";
import { Block, GroupTableLayout } from "../screen/types";

export interface Question {
  id: string;
  text: string;
  /** The section name and the short title. */
  about: string[];
  context: Block[];
  /** The panel's answers, if they are shared. */
  group: { plot: Plot; blocks: Block[] } | null;
  /** The prefix of the key under which the answer is stored. */
  slot: string;
  /** A hash of the question's definition. */
  fingerprint: string;
  /** One spec, or two with opposite range orders for counterbalancing. */
  specs: ControlSpec[];
  /** The study's answer when the questionnaire was generated. `revision` is its version count. */
  earlier: AnswerContent;
  revision: number;
}

export interface QuestionnaireData {
  study: string;
  title: string;
  expert: string;
  round: number;
  /** The study's revision at generation. The import applies the renames made since then. */
  revision: number;
  briefing: Block[];
  consent: { text: string; key: string } | null;
  assets: Record<string, string>;
  /** The spec of the practice question, or null if no question asks for percentiles. */
  practice: ControlSpec | null;
  questions: Question[];
  tables: GroupTableLayout[];
}

interface StoredAnswer extends AnswerContent {
  /** The revision of the study's answer on which this edit is based. */
  revision?: number;
  /** The `serializeContent` result for this answer in the last exported answer file. */
  sent?: string;
  /** The ISO time of the last edit. The import uses it to order answer files. */
  time?: string;
  /** The last complete answer, which stays in effect while this one is a draft. */
  counting?: StoredAnswer;
}

interface StoredProgress {
  expert: string;
  page: number;
  mirror: number;
  /** The consent text that the expert accepted. */
  consent?: string;
  answers: Record<string, StoredAnswer>;
}

function pickAnswerFields({ value, typed, finished, rationale, time }: StoredAnswer): StoredAnswer {
  return { value, typed, finished, rationale, time };
}

export function isDraft({ finished, typed, value }: AnswerContent): boolean {
  return !finished && (typed.length > 0 || value.some((fieldValue) => fieldValue !== null));
}

/** A person whose progress this browser holds. */
export interface Respondent {
  storageKey: string;
  name: string;
  /** Whether an answer has changed since the last answer file was saved. */
  hasUnexportedAnswers: boolean;
}

/**
 * Stores the expert's answers in localStorage, so they persist and are shared among tabs.
 *
 * A questionnaire that names no expert has one storage key per respondent. Each tab selects its own.
 */
export class ProgressStore {
  /** False if the browser blocks localStorage, as some email previews do. */
  isStorageAvailable = true;
  /** The key of the selected respondent. */
  storageKey: string;
  /** The start of all this questionnaire's keys. A key is a JSON array. */
  private readonly keyPrefix: string;
  /** The last progress read or written, by key. It is the only copy if storage is unavailable. */
  private cache = new Map<string, StoredProgress>();

  constructor(private questionnaire: QuestionnaireData) {
    const { study, expert, round } = questionnaire;
    this.storageKey = JSON.stringify(["elicit", study, expert, round]);
    this.keyPrefix = this.storageKey.slice(0, -1);
    if (!expert) this.selectNewRespondent();
  }

  /** Selects an empty progress record, which is stored once it has a name. */
  selectNewRespondent(): void {
    this.storageKey = `${this.keyPrefix},"${Date.now()} ${Math.random()}"]`;
  }

  /** Returns the named respondents of this questionnaire, in the order in which they started. */
  listRespondents(): Respondent[] {
    const storedKeys = this.tryStorage(() => Object.keys(localStorage)) ?? [];
    return [...new Set([...storedKeys, ...this.cache.keys()])]
      .filter((key) => key === `${this.keyPrefix}]` || key.startsWith(`${this.keyPrefix},`))
      .sort()
      .map((storageKey) => {
        const { expert, answers } = this.loadProgress(storageKey);
        const hasUnexportedAnswers = Object.values(answers).some(
          (answer) => answer.sent !== serializeContent(answer),
        );
        return { storageKey, name: expert, hasUnexportedAnswers };
      })
      .filter(({ name }) => name);
  }

  /** Returns the result of `access`, or undefined if localStorage is or becomes unavailable. */
  private tryStorage<T>(access: () => T): T | undefined {
    try {
      if (this.isStorageAvailable) return access();
    } catch {
      this.isStorageAvailable = false;
    }
    return undefined;
  }

  private loadProgress(storageKey: string): StoredProgress {
    const progress: StoredProgress =
      this.tryStorage(() => JSON.parse(localStorage.getItem(storageKey) ?? "null")) ??
      this.cache.get(storageKey) ??
      this.createEmptyProgress();
    this.cache.set(storageKey, progress);
    return progress;
  }

  /** The stored progress. It is reloaded on each access, since another tab may have changed it. */
  get current(): StoredProgress {
    return this.loadProgress(this.storageKey);
  }

  private get cachedProgress(): StoredProgress {
    return this.cache.get(this.storageKey) ?? this.current;
  }

  updateProgress(mutate: (progress: StoredProgress) => void): void {
    const progress = this.current;
    const hadName = progress.expert !== "";
    mutate(progress);
    if (hadName || progress.expert)
      this.tryStorage(() => localStorage.setItem(this.storageKey, JSON.stringify(progress)));
  }

  /** Erases the selected respondent's progress, and no one else's. */
  clearProgress(): void {
    this.updateProgress((progress) =>
      Object.assign(progress, this.createEmptyProgress(), { consent: undefined }),
    );
    if (!this.questionnaire.expert) this.selectNewRespondent();
  }

  private createEmptyProgress(): StoredProgress {
    return {
      expert: this.questionnaire.expert,
      page: 0,
      mirror: Math.round(Math.random()),
      answers: {},
    };
  }

  getSpec(question: Question): ControlSpec {
    return question.specs[this.cachedProgress.mirror % question.specs.length];
  }

  private getRangeOrder(question: Question): string[] {
    const spec = this.getSpec(question);
    return "ranges" in spec ? spec.ranges.map(({ name }) => name) : [];
  }

  /** Returns the key of the answer to `question`. It depends on the wording and the range order. */
  private getAnswerKey(question: Question): string {
    return [question.slot, ...this.getRangeOrder(question)].join(" ");
  }

  /**
   * Returns the local answer to `question`, unless a different answer in the study superseded it.
   */
  private getStoredAnswer(progress: StoredProgress, question: Question): StoredAnswer | undefined {
    const stored = progress.answers[this.getAnswerKey(question)];
    const isCurrent = (stored?.revision ?? 0) >= question.revision;
    return isCurrent || stored?.sent === serializeContent(question.earlier) ? stored : undefined;
  }

  getAnswers(): AnswerContent[] {
    const progress = this.current;
    return this.questionnaire.questions.map(
      (question) => this.getStoredAnswer(progress, question) ?? question.earlier,
    );
  }

  recordAnswer(question: Question, content: AnswerContent): void {
    this.updateProgress((progress) => {
      const previous = this.getStoredAnswer(progress, question);
      const revision = Math.max(question.revision, previous?.revision ?? 0);
      const lastComplete = previous
        ? previous.finished
          ? pickAnswerFields(previous)
          : previous.counting
        : undefined;
      const counting = isDraft(content) ? lastComplete : undefined;
      const metadata = { revision, sent: previous?.sent, counting, time: new Date().toISOString() };
      progress.answers[this.getAnswerKey(question)] = { ...content, ...metadata };
    });
  }

  /** Builds the JSON file that formats/answer_file.py reads, and marks its answers as exported. */
  createAnswerFile(): Blob {
    const answers: object[] = [];
    this.updateProgress((progress) => {
      for (const question of this.questionnaire.questions) {
        const stored = this.getStoredAnswer(progress, question);
        if (!stored) continue;
        stored.sent = serializeContent(stored);
        const spec = this.getSpec(question);
        const presentation =
          "layout" in spec ? { order: this.getRangeOrder(question), layout: spec.layout } : {};
        const { id, fingerprint } = question;
        for (const content of stored.counting ? [stored.counting, stored] : [stored]) {
          answers.push({
            question: id,
            fingerprint,
            ...presentation,
            ...pickAnswerFields(content),
          });
        }
      }
    });
    const { study, round, revision } = this.questionnaire;
    const { expert, consent } = this.cachedProgress;
    const metadata = {
      study,
      round,
      revision,
      expert,
      addressed: this.questionnaire.expert !== "",
      consent,
    };
    const file = {
      format: "elicit-answers",
      version: 1,
      time: new Date().toISOString(),
      ...metadata,
    };
    return new Blob([JSON.stringify({ ...file, answers }, null, 1)], { type: "application/json" });
  }
}
