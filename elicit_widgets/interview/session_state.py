"""The state of an interview session, and the queries from which its screen is built."""

from typing import Any

import traitlets

from elicit_widgets.interview.answer_buffer import AnswerWriteBuffer, WhatIfAnswerBuffer
from elicit_widgets.interview.disclosure import ExpertDisclosurePolicy
from elicit_widgets.interview.question_changes import QuestionChangeTracker
from elicit_widgets.question_views.answer_form import DisclosedFeedbackData, ExpertAnswerView
from elicit_widgets.question_views.event_feedback import EventCalibrationFeedback
from elicit_widgets.question_views.percentile_feedback import PercentileCalibrationFeedback
from elicit_widgets.question_views.response import QuestionResponse
from elicit_widgets.stats.correction_methods import DEFAULT_METHOD, METHODS
from elicit_widgets.study.question import Question
from elicit_widgets.study.study import Study
from elicit_widgets.ui import commands
from elicit_widgets.ui.blocks import GroupTable
from elicit_widgets.ui.form_content import FormValues


class InterviewSessionState(traitlets.HasTraits):
    """The attributes and queries of an interview session that a screen builder reads.

    The subclass `InterviewSession` initializes the attributes, and changes them on each command.

    Attributes:
        study: The study that stores the answers.
        expert: The expert's current id.
        dry_run: Whether `study` is a copy that is discarded.
        answer_buffer: The expert's responses, including those that are not yet stored.
        disclosure: The policy that decides which truths and feedback the expert may see.
        current_question_id: The id of the question on screen, or None after the last one.
        command_error: The error message of the last command, if it was rejected.
        storage_error: The error message of the last failed access to the study file.
        rejected_edits: The error message and content of each late edit, by question id, until
            acknowledged.
        question_changes: The facilitator's changes to the questions that the expert has seen.
        is_request_offered: Whether the expert is offered the facilitator's requested question.
        is_round_new: Whether a round has begun since the expert last navigated.
        was_what_if_stopped: Whether the move to a requested question switched `what_if` off.
        group_table_cache: The cache key and the table of the most recently rendered group.
    """

    method = traitlets.Enum(list(METHODS), DEFAULT_METHOD, help="The correction that is shown.")
    in_sample = traitlets.Bool(False, help="Let a seed's own truth into its correction.")
    smooth = traitlets.Bool(False, help="Show a named distribution fitted to each answer.")
    show_methods = traitlets.Bool(False, help="Open the section of methods and fitted parameters.")
    show_record = traitlets.Bool(False, help="Open the section that lists each revealed answer.")
    what_if = traitlets.Bool(False, help="Try any change, on locked answers too. None is stored.")

    fits_correction = True
    """Whether the feedback has a fitted correction."""
    shows_advice = True
    """Whether a correction is suggested beside each answer."""
    is_confirming_lock = False
    """Whether the screen asks the expert to confirm which answers will be locked."""

    study: Study
    expert: str
    dry_run: bool
    answer_buffer: AnswerWriteBuffer
    disclosure: ExpertDisclosurePolicy
    current_question_id: str | None
    command_error: str
    storage_error: str
    rejected_edits: dict[str, tuple[str, FormValues]]
    question_changes: QuestionChangeTracker
    is_request_offered: bool
    is_round_new: bool
    was_what_if_stopped: bool
    group_table_cache: tuple[object, GroupTable] | None
    _what_if_buffer: WhatIfAnswerBuffer
    _active_edit: commands.EditAnswer | None
    _is_briefing_open: bool

    @property
    def has_briefing(self) -> bool:
        state = self.study.state
        return bool(state.briefing or state.background or state.consent)

    @property
    def must_consent(self) -> bool:
        return not self.study.state.has_consented(self.expert)

    @property
    def shows_briefing(self) -> bool:
        """Whether the screen shows the briefing instead of the current question."""
        return self.must_consent or (self._is_briefing_open and self.has_briefing)

    @property
    def visible_questions(self) -> list[Question]:
        state = self.study.state
        return [
            question
            for question in state.list_interview_questions()
            if state.is_question_visible(question.id)
        ]

    @property
    def active_buffer(self) -> AnswerWriteBuffer:
        """The buffer whose responses are displayed: the what-if buffer or the answer buffer."""
        return self._what_if_buffer if self.what_if else self.answer_buffer

    @property
    def is_editing(self) -> bool:
        return self._active_edit is not None

    def get_displayed_response(self, question_id: str) -> QuestionResponse:
        """Return the displayed response to `question_id`, including any edit in progress."""
        if (
            self._active_edit
            and self._active_edit.question == question_id
            and self._can_preview_edit(self._active_edit)
        ):
            return self.active_buffer.compute_edited_response(
                question_id, self._active_edit.content
            )
        return self.active_buffer.get_response(question_id)

    def get_uncorrected_value(self, question_id: str) -> Any:
        """Return the displayed answer to `question_id` before any adopted correction."""
        return (
            self.get_displayed_response(question_id).uncorrected_value
            if question_id == self.current_question_id
            else self.active_buffer.get_uncorrected_value(question_id)
        )

    @property
    def percentile_feedback(self) -> PercentileCalibrationFeedback | None:
        is_open_by_section: dict[commands.FeedbackSection, bool] = {
            "methods": self.show_methods,
            "record": self.show_record,
        }
        return self.disclosure.get_percentile_feedback(
            self.get_uncorrected_value,
            self.method if self.fits_correction else None,
            self.in_sample,
            [section for section, is_open in is_open_by_section.items() if is_open],
        )

    @property
    def event_feedback(self) -> EventCalibrationFeedback | None:
        return self.disclosure.get_event_feedback(self.get_uncorrected_value, self.fits_correction)

    def build_answer_view(self, question_id: str) -> ExpertAnswerView:
        disclosure = self.disclosure
        disclosed = DisclosedFeedbackData(
            disclosure.get_revealed_truth(question_id),
            self.percentile_feedback,
            disclosure.is_coherence_feedback_visible(question_id),
            self.shows_advice,
            self.active_buffer.can_edit(question_id),
            self.smooth,
            self.event_feedback,
        )
        return self.active_buffer.create_form(question_id).build_answer_view(
            self.get_displayed_response(question_id), disclosed
        )

    def list_page_ids(self, question_id: str) -> list[str]:
        """Return the ids of the visible questions on the page that contains `question_id`."""
        state = self.study.state
        group = next(
            (group for group in state.groups.values() if question_id in group.questions), None
        )
        return [
            member_id
            for member_id in (group.questions if group else [question_id])
            if self.is_question_asked(member_id)
        ]

    def list_current_page_ids(self) -> list[str]:
        return self.list_page_ids(self.current_question_id) if self.current_question_id else []

    def is_question_asked(self, question_id: str) -> bool:
        """Return whether `question_id` is the id of one of `visible_questions`."""
        state = self.study.state
        return (
            question_id in state.questions
            and question_id not in state.excluded["question"]
            and state.is_question_visible(question_id)
        )

    def get_requested_question_id(self) -> str | None:
        """Return the id of the question that the facilitator asked to show, if it is visible."""
        state = self.study.state
        question_id = state.requested_question_id if state.is_led else None
        return question_id if question_id and self.is_question_asked(question_id) else None

    def get_question_id_after(self, question_id: str) -> str | None:
        """Return the id of the question after `question_id`, or None if there is none."""
        question_ids = [question.id for question in self.visible_questions]
        later_ids = (
            question_ids[question_ids.index(question_id) + 1 :]
            if question_id in question_ids
            else []
        )
        return later_ids[0] if later_ids else None

    def _can_preview_edit(self, edit: commands.EditAnswer) -> bool:
        """Return whether `edit` is for the displayed, editable question in its current revision."""
        on_screen = edit.question == self.current_question_id and edit.what_if == self.what_if
        is_current = edit.semantic_revision in (
            None,
            self.study.state.semantic_revisions.get(edit.question),
        )
        return on_screen and is_current and self.active_buffer.can_edit(edit.question)
