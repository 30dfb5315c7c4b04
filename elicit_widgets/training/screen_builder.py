"""Builds a trainee's screen: the interview screen with equivalent bets, points and sets."""

from typing import NamedTuple

import msgspec

from elicit_widgets.interview.screen_builder import InterviewScreenBuilder
from elicit_widgets.interview.session_state import InterviewSessionState
from elicit_widgets.question_views.answer_form import ExpertAnswerView
from elicit_widgets.question_views.response import QuestionResponse
from elicit_widgets.training.question_bank import (
    QUESTION_MIXES,
    TrainingQuestion,
    classify_question_mix,
)
from elicit_widgets.training.scoring import (
    SET_SIZE,
    AnswerScore,
    build_set_scores_table,
    describe_points,
    describe_set_result,
    plot_answer_scores,
    split_into_sets,
)
from elicit_widgets.ui import commands
from elicit_widgets.ui.blocks import (
    Block,
    Button,
    CollapsibleSection,
    HorizontalContainer,
    Menu,
    MenuOption,
    Screen,
    Table,
    Text,
    TextFieldWithButton,
)

_BET_PROMPT = (
    "To test your range, choose a bet. Would you rather win a prize if the answer falls in your "
    "range, or on a wheel that wins 9 times in 10?"
)
BET_ADVICE = {
    "My range": "Then you are more than 90% sure. Narrow the range until the bets feel equal.",
    "The wheel": "Then you are less than 90% sure. Widen the range until the bets feel equal.",
    "No preference": "Then this range is your 90% credible interval.",
}


class TrainingSnapshot(NamedTuple):
    """The state that a training session adds to `InterviewSessionState`, at the time of one screen.

    Attributes:
        bank: The questions to draw from, by id.
        mix: The selected key of `QUESTION_MIXES`.
        bet: The selected key of `BET_ADVICE`, or "".
        scores: The score of each locked answer by question id, in the order drawn.
        has_next_question: Whether `bank` has another question for `mix`.
        unit_warning: The warning that blocked locking the current answer, or "".
    """

    bank: dict[str, TrainingQuestion]
    mix: str
    bet: str
    scores: dict[str, AnswerScore]
    has_next_question: bool
    unit_warning: str


class TrainingScreenBuilder(InterviewScreenBuilder):
    """Builds a trainee's screen from the interview state `session` and the snapshot `training`."""

    def __init__(self, session: InterviewSessionState, training: TrainingSnapshot) -> None:
        super().__init__(session)
        self._training, self._scores = training, training.scores
        previous_count = len(self._scores) - (session.current_question_id in self._scores)
        self._set_index, self._index_in_set = divmod(previous_count, SET_SIZE)

    def build_screen(self) -> Screen:
        screen, scores = super().build_screen(), list(self._scores.values())
        if not scores:
            return screen
        table = Table(build_set_scores_table("Sets of ten", split_into_sets(scores)))
        return msgspec.structs.replace(
            screen,
            plots={**screen.plots, "detail": plot_answer_scores(scores)},
            panels={**screen.panels, "detail": [table]},
        )

    def format_title(self) -> str:
        return "Calibration training"

    def count_done_and_total(self) -> tuple[int, int]:
        return self._index_in_set + (self.session.current_question_id in self._scores), SET_SIZE

    def format_question_position(self, question_id: str) -> str:
        return f"Set {self._set_index + 1}, question {self._index_in_set + 1} of {SET_SIZE}"

    def build_toolbar(self) -> list[Block]:
        session = self.session
        if (
            session.what_if
            or classify_question_mix(entry.question for entry in self._training.bank.values())
            != "both"
        ):
            return self.build_what_if_switch()
        options = [
            MenuOption(label, commands.SetQuestionMix(mix)) for mix, label in QUESTION_MIXES.items()
        ]
        menu = Menu("mix", "Ask for", options, list(QUESTION_MIXES).index(self._training.mix))
        return [menu, *self.build_what_if_switch()]

    def build_navigation_buttons(self, question_id: str, response: QuestionResponse) -> list[Block]:
        session, can_draw = self.session, self._training.has_next_question
        if session.what_if:
            return [self.build_undo_button()]
        if session.disclosure.is_locked(question_id):
            return [
                Button(
                    "draw", "Next question", commands.ReplaceQuestion(question_id), True, can_draw
                )
            ]
        pass_button = Button(
            "pass", "Another question", commands.ReplaceQuestion(question_id), enabled=can_draw
        )
        return [self.build_lock_button(question_id), pass_button, self.build_undo_button()]

    def build_answer_feedback_blocks(
        self, question_id: str, response: QuestionResponse, view: ExpertAnswerView
    ) -> list[Block]:
        # With no correction, the table would only repeat the fields.
        blocks = self._build_unit_warning(question_id)
        blocks += [block for block in view.messages if isinstance(block, Text)]
        if self.session.what_if:
            return blocks + self._build_score_blocks(question_id)
        if (
            self.build_lock_button(question_id).enabled
            and self.state.questions[question_id].kind_definition.takes_percentiles
        ):
            bets: list[Block] = [Button(bet, bet, commands.ChooseBet(bet)) for bet in BET_ADVICE]
            blocks += [Text(_BET_PROMPT), HorizontalContainer("bets", bets)]
            if self._training.bet:
                blocks.append(Text(BET_ADVICE[self._training.bet], "note"))
        return blocks + self._build_score_blocks(question_id) + self._build_progress_file_prompt()

    def _build_unit_warning(self, question_id: str) -> list[Block]:
        warning = self._training.unit_warning
        if not (warning and self.build_lock_button(question_id).enabled):
            return []
        confirm_button = Button(
            "insist",
            "It is what I mean: lock it",
            commands.LockAndRevealTruths(question_id, force=True),
        )
        return [Text(warning, "warning"), confirm_button]

    def _build_score_blocks(self, question_id: str) -> list[Block]:
        if question_id not in self._scores:
            return []
        blocks: list[Block] = [Text(describe_points(self._scores[question_id]))]
        if self._index_in_set == SET_SIZE - 1:
            set_name, scores = list(split_into_sets(list(self._scores.values())).items())[-1]
            blocks.append(Text(describe_set_result(set_name, scores), "success"))
        entry = self._training.bank.get(question_id)
        if entry and entry.source:
            blocks.append(Text(entry.source, "quiet"))
        if not self._training.has_next_question:
            blocks.append(Text("That was the last question of its kind in the bank.", "note"))
        return blocks

    def _build_progress_file_prompt(self) -> list[Block]:
        path, command = self.session.study.path, commands.ContinueTrainingInFile()
        if not path and self.state.answers:
            return [TextFieldWithButton("file", "Progress file", "", "Save", command)]
        prompt = TextFieldWithButton("file", "Another file", "", "Resume or start it", command)
        title = f"Progress is kept in {path.name}" if path else "Progress is kept in a file"
        return [CollapsibleSection("keeping", title, [prompt])]
