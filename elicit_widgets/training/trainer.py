"""Calibration training: a session whose questions are drawn from a bank, one at a time."""

import hashlib
from pathlib import Path

from elicit_widgets.errors import InputError, validate_choice
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.study.state.state import TRAINING_PURPOSE
from elicit_widgets.study.study import Study
from elicit_widgets.training.question_bank import (
    QUESTION_MIXES,
    TrainingQuestion,
    classify_question_mix,
    find_built_in_question,
    select_next_question,
    shuffle_bank,
)
from elicit_widgets.training.scoring import AnswerScore, is_scorable, score_answer
from elicit_widgets.training.screen_builder import (
    BET_ADVICE,
    TrainingScreenBuilder,
    TrainingSnapshot,
)
from elicit_widgets.ui import commands
from elicit_widgets.ui.blocks import Screen


def get_default_progress_path(entries: list[TrainingQuestion]) -> Path:
    """Return a progress file path that is unique to the bank, so that two banks never share one."""
    if all(find_built_in_question(entry.question) for entry in entries):
        return Path("my-training.elicit").absolute()
    encoded_ids = repr(sorted(entry.question.id for entry in entries)).encode()
    return Path(f"my-training-{hashlib.sha256(encoded_ids).hexdigest()[:6]}.elicit").absolute()


class TrainingSession(InterviewSession):
    """A calibration training session, whose study stores the questions drawn and the answers.

    Args:
        study: The trainee's progress, which may be empty.
        bank: The questions to draw from.
        seed: The random seed for the order of the questions.
        autosave_path: The file to which an in-memory `study` is saved at its first answer.
    """

    shows_advice = False  # a suggested correction would anchor the trainee

    def __init__(
        self,
        study: Study,
        bank: list[TrainingQuestion],
        seed: int | None,
        autosave_path: Path | None = None,
    ) -> None:
        self.bank = {entry.question.id: entry for entry in shuffle_bank(bank, seed)}
        self.bet = ""
        self.flagged_answer: tuple[str, object] | None = None
        """The question id and value of the last answer not locked because of a unit warning."""
        self._autosave_path = autosave_path
        super().__init__(study, "", feedback="after-each")

    def _initialize_for_study(
        self, study: Study, expert: str, feedback: str | None, live: bool
    ) -> None:
        state = study.get_current_state()
        if (state.experts or state.questions) and not state.is_training:
            raise InputError(f"{study.title} is a study, and not a trainer's saved progress.")
        if not state.experts:
            study.record_purpose(TRAINING_PURPOSE)
        trainee = next(iter(state.experts), f"Trainee {state.id[:6]}")
        self.mix = classify_question_mix(entry.question for entry in self.bank.values())
        if self.mix == "both":
            self.mix = (
                classify_question_mix(list(state.questions.values())[-2:])
                if state.questions
                else "ranges"
            )
        super()._initialize_for_study(study, trainee, feedback, live)
        if self.current_question_id is None:
            self._add_and_show_next_question()

    def _find_resume_question_id(self) -> str | None:
        """Return the id of the most recently drawn question, or None."""
        self._had_questions = bool(self.visible_questions)
        return self.visible_questions[-1].id if self.visible_questions else None

    @property
    def next_question(self) -> TrainingQuestion | None:
        return select_next_question(list(self.bank.values()), self.study.state, self.mix)

    def score_locked_answers(self) -> dict[str, AnswerScore]:
        """Return the score of each locked answer by question id, in the order drawn."""
        state, scores = self.study.state, {}
        for question_id, question in state.questions.items():
            is_revealed = (
                is_scorable(question)
                and self.disclosure.get_revealed_truth(question_id) is not None
            )
            if is_revealed and (value := self.get_uncorrected_value(question_id)):
                entry = find_built_in_question(question)
                scores[question_id] = score_answer(
                    question, value, state.levels, entry and entry.baseline_loss
                )
        return scores

    def _get_blocking_unit_warning(self) -> str:
        """Return the warning that blocked locking the current answer, or "" if it has changed."""
        if self.flagged_answer is None:
            return ""
        question_id, value = self.flagged_answer
        if question_id != self.current_question_id:
            return ""
        current_value = self.get_displayed_response(question_id).value
        if current_value != value:
            return ""
        return self.bank[question_id].get_unit_warning(current_value)

    def _execute_write_command(self, command: commands.Command) -> None:
        match command:
            case commands.ReplaceQuestion(question_id):
                if question_id == self.current_question_id:
                    self._add_and_show_next_question()
            case commands.ChooseBet(choice):
                validate_choice("The bet", choice, BET_ADVICE)
                self.bet = choice
            case commands.SetQuestionMix(mix):
                self._set_mix_and_replace_empty_question(mix)
            case commands.ContinueTrainingInFile(text):
                self._save_or_open_progress_file(text.strip())
            case commands.LockAndRevealTruths(str(question_id), force=False) if (
                self._has_implausible_answer(question_id)
            ):
                self.flagged_answer = question_id, self.get_displayed_response(question_id).value
            case _:
                super()._execute_write_command(command)

    def _has_implausible_answer(self, question_id: str) -> bool:
        return question_id in self.bank and bool(
            self.bank[question_id].get_unit_warning(self.get_displayed_response(question_id).value)
        )

    def _buffer_or_reject_edit(self, edit: commands.EditAnswer) -> None:
        self.bet = ""  # the bet applied to the previous range
        super()._buffer_or_reject_edit(edit)

    def _save_answers_and_bookmark(self, command: commands.Command) -> None:
        super()._save_answers_and_bookmark(command)
        if self._autosave_path and not self.study.path and self.study.state.answers:
            path, self._autosave_path = self._autosave_path, None
            # Another tab may have created the default file in the meantime.
            unique_path = path.with_stem(f"{path.stem}-{self.study.state.id[:6]}")
            self.study.save_as(unique_path if path.exists() else path)

    def _set_mix_and_replace_empty_question(self, mix: str) -> None:
        """Select the question types to ask, and replace an empty question of another type."""
        validate_choice("The kind of question", mix, QUESTION_MIXES)
        self.mix = mix
        if (
            self.current_question_id
            and self.get_displayed_response(self.current_question_id).content.is_empty
        ):
            current_mix = classify_question_mix(
                [self.study.state.questions[self.current_question_id]]
            )
            if mix not in ("both", current_mix):
                self._add_and_show_next_question()

    def _add_and_show_next_question(self) -> None:
        if entry := self.next_question:
            self.current_question_id = self.study.add_question(**entry.question.field_values).id
            self.bet = ""
            self.answer_buffer.clear_undo_stack()

    def _save_or_open_progress_file(self, filename: str) -> None:
        """Save unsaved answers to `filename`, or if there are none, open or create that file."""
        if not filename:
            raise InputError("Name a file for your progress.")
        path = Path(filename if filename.endswith(".elicit") else f"{filename}.elicit")
        if self.study.path or not self.study.state.answers:
            self._initialize_for_study(Study(path), "", "after-each", live=False)
        else:
            self.study.save_as(path)

    def _build_screen(self) -> Screen:
        snapshot = TrainingSnapshot(
            bank=self.bank,
            mix=self.mix,
            bet=self.bet,
            scores=self.score_locked_answers(),
            has_next_question=self.next_question is not None,
            unit_warning=self._get_blocking_unit_warning(),
        )
        return TrainingScreenBuilder(self, snapshot).build_screen()
