"""The dashboard's Class tab, which is designed for projection."""

from collections.abc import Callable
from functools import partial

from elicit_widgets.dashboard.components.room_participants import RoomParticipantList
from elicit_widgets.dashboard.model import DashboardModel
from elicit_widgets.dashboard.tabs.base import BaseResultsTab, compose_columns
from elicit_widgets.formatting import format_count
from elicit_widgets.room.admin_client import RoomAdminClient
from elicit_widgets.study.question import Question
from elicit_widgets.study.study import Study
from elicit_widgets.training.classroom import plots
from elicit_widgets.training.classroom.question_sets import QuestionSetEditor
from elicit_widgets.training.classroom.record import (
    CalibrationClassResults,
    get_question_set_name,
    is_revealed_to_class,
)
from elicit_widgets.training.question_bank import find_built_in_question
from elicit_widgets.ui.blocks import Block, HorizontalContainer, StyledContainer, Table, Text
from elicit_widgets.ui.plot import Plot

_SECTION_LABELS = {"choose": "Choose questions", "ask": "Ask and reveal", "standings": "Standings"}


class ClassroomTab(BaseResultsTab):
    """Runs a calibration class: choosing questions, asking and revealing them, and the standings.

    Args:
        render_sheets: Renders the archive of every member's feedback sheet.
    """

    def __init__(self, model: DashboardModel, render_sheets: Callable[[Study], bytes]) -> None:
        super().__init__(model)
        self._render_sheets, study = render_sheets, model.study
        self._question_chooser = QuestionSetEditor(self)
        self._participants = RoomParticipantList(self, RoomAdminClient(study), model.download_file)
        self._section = "ask" if study.state.questions else "choose"
        self._reviewed_question_id = ""  # overrides the class's current question

    def on_deactivate(self) -> None:
        """Switch from the "choose" section to "ask" if the study has questions."""
        super().on_deactivate()
        if self._section == "choose" and self.study.state.questions:
            self._section = "ask"

    def get_unsaved_text_backup(self) -> dict[str, object]:
        return super().get_unsaved_text_backup() | {"unsaved_text": {}}

    def compose_body(self) -> list[Block]:
        self._plots: list[Plot | None] = []
        section_buttons: list[Block] = [
            self.create_button(
                f"show {section}",
                label,
                partial(setattr, self, "_section", section),
                primary=section == self._section,
            )
            for section, label in _SECTION_LABELS.items()
        ]
        room = HorizontalContainer(
            "room", [self.create_button("room", "Let people join", self.model.host.open_room)]
        )
        toolbar = StyledContainer(
            "bar", "toolbar", [StyledContainer("parts", "segments", section_buttons), room]
        )
        composers = {
            "choose": self._question_chooser.build_blocks,
            "ask": self._compose_current_question_section,
            "standings": self._compose_leaderboard_and_set_plots,
        }
        blocks = composers[self._section]()
        return [
            toolbar,
            *self.build_message_blocks("room"),
            compose_columns("class", blocks, self.compose_charts("class", self._plots)),
            *self._participants.compose_join_requests(show_names=False),
        ]

    def _lock_seeds_and_download_feedback(self) -> None:
        self.model.download_file("feedback.zip", self._render_sheets(self.study))

    @property
    def _class_results(self) -> CalibrationClassResults:
        return self.get_or_compute("record", partial(CalibrationClassResults, self.study))

    def _get_current_question(self, seeds: list[Question]) -> Question | None:
        """Return the seed under review, or else the last opened or revealed one, or None."""
        state = self.study.state
        cued_id = state.requested_question_id
        visible_questions = {
            seed.id: seed
            for seed in seeds
            if seed.id in state.question_access or is_revealed_to_class(state, seed.id)
        }
        return visible_questions.get(self._reviewed_question_id) or visible_questions.get(
            cued_id or ""
        )

    def _open_question(self, question_id: str) -> None:
        self._reviewed_question_id = ""
        self.study.open_questions(question_id)

    def _reveal_truth_to_all(self, question_id: str) -> None:
        self._reviewed_question_id = ""
        self.study.reveal_to_all(question_id)

    def _skip_question(self, question_id: str) -> None:
        """Exclude `question_id` without revealing it, and open the next unrevealed seed."""
        with self.study.transaction() as state:
            questions = state.list_interview_questions()
            index = questions.index(state.require_question(question_id))
            remaining_ids = [
                question.id
                for question in questions[index + 1 :] + questions[:index]
                if question.is_seed and not is_revealed_to_class(state, question.id)
            ]
            self.study.close_questions(question_id)
            self.study.exclude(question=question_id, reason="Skipped in class")
            if remaining_ids:
                self._open_question(remaining_ids[0])

    def _confirm_skip(self, question_id: str) -> None:
        warning = (
            "Nobody will see this question's answer or get points for it. You can include it again "
            "under Progress."
        )
        self.request_confirmation(
            "step", warning, "Skip it", partial(self._skip_question, question_id)
        )

    def _compose_current_question_section(self) -> list[Block]:
        state = self.study.state
        if not (seeds := [seed for seed in state.list_interview_questions() if seed.is_seed]):
            return [Text("The class has no questions yet. Choose some first.", "note")]
        unrevealed = [seed for seed in seeds if not is_revealed_to_class(state, seed.id)]
        if (question := self._get_current_question(seeds)) is None:
            member_count_text = Text(
                f"The class has {format_count(len(state.experts), 'member')} so far."
            )
            return [
                StyledContainer(
                    "stage",
                    "stage",
                    [member_count_text, *self._compose_next_buttons(unrevealed, None)],
                )
            ]
        question_set = [
            seed for seed in seeds if get_question_set_name(seed) == get_question_set_name(question)
        ]
        position_label = (
            f"{get_question_set_name(question)}, question {question_set.index(question) + 1} of "
            f"{len(question_set)}"
        )
        stage: list[Block] = [Text(position_label, "quiet"), Text(question.wording, "heading")]
        if question in unrevealed:
            stage += self._compose_answer_count_and_buttons(question)
        else:
            stage += [
                *self._compose_truth_and_set_plot(question),
                *self._compose_next_buttons(unrevealed, question),
            ]
        review_options = {
            seed.id: f"{get_question_set_name(seed)}: {seed.wording}"
            for seed in seeds
            if seed not in unrevealed or not state.is_question_closed(seed.id) or seed == question
        }
        blocks: list[Block] = [StyledContainer("stage", "stage", stage)]
        if len(review_options) > 1 and state.is_led:
            review_question = partial(setattr, self, "_reviewed_question_id")
            menu = self.create_menu(
                "look", "Look back at", review_options, question.id, review_question
            )
            blocks.append(StyledContainer("look", "wide", [menu]))
        return blocks

    def _compose_answer_count_and_buttons(self, question: Question) -> list[Block]:
        state, question_id = self.study.state, question.id
        experts = state.list_included_experts()
        answered_count = sum(
            bool(state.get_valid_answer(expert, question_id)) for expert in experts
        )
        label = "Reveal" if answered_count == len(experts) else "Reveal without the rest"
        buttons: list[Block] = [
            self.create_button(
                f"reveal {question_id}",
                label,
                partial(self._reveal_truth_to_all, question_id),
                "step",
                primary=answered_count == len(experts),
                enabled=answered_count > 0,
            )
        ]
        if state.is_question_closed(question_id):
            buttons.append(
                self.create_button(
                    "reopen", "Open it again", partial(self._open_question, question_id), "step"
                )
            )
        skip = partial(self._confirm_skip, question_id)
        buttons.append(
            self.create_button(f"skip {question_id}", "Skip this question", skip, "step")
        )
        return [
            Text(f"{answered_count} of {len(experts)} have answered."),
            HorizontalContainer("steps", buttons),
            *self.build_message_blocks("step"),
        ]

    def _compose_truth_and_set_plot(self, question: Question) -> list[Block]:
        """Build the blocks that state the truth of `question`, and set the tab's answer plot."""
        record, training_question = self._class_results, find_built_in_question(question)
        self._plots = [plots.plot_revealed_answers(record, question)]
        blocks: list[Block] = [
            Text(f"The answer: {question.kind_definition.format_truth(question)}", "success"),
            Text(plots.describe_hit_count(record, question)),
        ]
        return [*blocks, Text(training_question.source, "quiet")] if training_question else blocks

    def _compose_next_buttons(
        self, unrevealed: list[Question], previous: Question | None
    ) -> list[Block]:
        show_standings = partial(setattr, self, "_section", "standings")
        is_end_of_set = not unrevealed or bool(
            previous and get_question_set_name(previous) != get_question_set_name(unrevealed[0])
        )
        buttons: list[Block] = []
        if is_end_of_set:
            buttons.append(
                self.create_button("standings", "See the standings", show_standings, primary=True)
            )
        if unrevealed:
            question_id, title = unrevealed[0].id, get_question_set_name(unrevealed[0])
            label = f"Start {title}" if is_end_of_set or not previous else "Next question"
            open_next = partial(self._open_question, question_id)
            buttons.append(
                self.create_button(
                    f"open {question_id}", label, open_next, "step", primary=not is_end_of_set
                )
            )
        return [HorizontalContainer("onward", buttons), *self.build_message_blocks("step")]

    def _compose_leaderboard_and_set_plots(self) -> list[Block]:
        """Build the leaderboard and class statistics, and set the tab's calibration plots."""
        record = self._class_results
        if not record.member_scores:
            return [Text("The standings begin with the first reveal.", "note")]
        self._plots = [plots.plot_class_calibration(record), plots.plot_class_reliability(record)]
        sentences = (
            plots.describe_pool_performance(record),
            plots.describe_improvement_between_sets(record),
        )
        stage: list[Block] = [
            Text(f"After {format_count(len(record.revealed), 'question')}", "heading"),
            Table(plots.build_leaderboard(record)),
            *(Text(sentence) for sentence in sentences if sentence),
            Table(plots.build_class_score_table(record)),
        ]
        return [
            StyledContainer("standings", "standings", stage),
            self.create_button(
                "sheets", "Save everyone's feedback sheet", self._lock_seeds_and_download_feedback
            ),
            *self.build_message_blocks("sheets"),
        ]
