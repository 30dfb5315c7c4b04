"""Controls what an expert may see. Truths and others' answers reach a screen only through here."""

from collections.abc import Callable
from typing import Any

from elicit_widgets.analysis.correction.seed_record import ExpertSeedAnswers
from elicit_widgets.analysis.probabilities import is_event_question
from elicit_widgets.errors import validate_choice
from elicit_widgets.interview.answer_buffer import AnswerWriteBuffer
from elicit_widgets.interview.shared_answers import SharedAnswersView, build_shared_view_cache_key
from elicit_widgets.question_views.event_feedback import EventCalibrationFeedback
from elicit_widgets.question_views.percentile_feedback import PercentileCalibrationFeedback
from elicit_widgets.question_views.response import DONE_STATUSES
from elicit_widgets.study.operations.configuration import FEEDBACK_MODES
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.ui.commands import FeedbackSection


class ExpertDisclosurePolicy:
    """Decides which truths, feedback and shared answers one expert may see.

    Args:
        buffer: The expert's answers.
        timing: When truths are revealed: one of `FEEDBACK_MODES`, or None for the study's setting.
        live: Whether to show the feedback that needs no truth from the first answer.
    """

    def __init__(self, buffer: AnswerWriteBuffer, timing: str | None, live: bool) -> None:
        if timing is not None:
            validate_choice("feedback", timing, FEEDBACK_MODES)
        self._buffer, self._timing, self._live = buffer, timing, live
        self._feedback_key: object = None
        self._feedback: PercentileCalibrationFeedback | None = None
        self._event_feedback_key: object = None
        self._event_feedback: EventCalibrationFeedback | None = None
        self._shared_view_key: object = ()
        self._shared_view: SharedAnswersView | None = None

    @property
    def _state(self) -> StudyState:
        return self._buffer.study.state

    @property
    def feedback_timing(self) -> str:
        return self._timing or self._state.feedback

    def is_locked(self, question_id: str) -> bool:
        return self._state.is_truth_revealed(self._buffer.expert, question_id)

    def get_revealed_truth(self, question_id: str) -> Any:
        if self.feedback_timing == "never" or not self.is_locked(question_id):
            return None
        return self._state.questions[question_id].truth

    def get_percentile_feedback(
        self,
        get_value: Callable[[str], Any],
        method: str | None,
        in_sample: bool,
        open_sections: list[FeedbackSection],
    ) -> PercentileCalibrationFeedback | None:
        """Return cached feedback on the revealed percentile seeds, or None if it is not allowed.

        `get_value` maps a question id to the expert's unadjusted answer.
        """
        state = self._state
        if self.feedback_timing == "never" or self._buffer.expert not in state.revealed:
            return None
        questions = [
            question
            for question in state.list_interview_questions()
            if question.kind_definition.gives_percentiles
        ]
        if not questions:
            return None
        seeds = [
            question for question in questions if question.is_seed and self.is_locked(question.id)
        ]
        values = {
            seed.id: state.compute_percentiles(seed.id, value)
            for seed in seeds
            if (value := get_value(seed.id))
        }
        visible_ids = [
            question.id
            for question in state.list_interview_questions()
            if state.is_question_visible(question.id) or question.id in values
        ]
        cache_key = values, seeds, method, in_sample, open_sections, visible_ids
        if cache_key != self._feedback_key:
            self._feedback = PercentileCalibrationFeedback(
                ExpertSeedAnswers.from_percentiles(state, values),
                method,
                {question_id: number for number, question_id in enumerate(visible_ids, 1)},
                in_sample=in_sample,
                open_sections=open_sections,
            )
            self._feedback_key = cache_key
        return self._feedback

    def get_event_feedback(
        self, get_value: Callable[[str], Any], show_recalibration: bool
    ) -> EventCalibrationFeedback | None:
        """Return cached feedback on the revealed events, or None if there is none to show.

        `get_value` maps a question id to the expert's unadjusted answer.
        """
        if self.feedback_timing == "never" or self._buffer.expert not in self._state.revealed:
            return None
        answers = [
            (question, value)
            for question in self._state.list_interview_questions()
            if is_event_question(question)
            and question.is_seed
            and self.is_locked(question.id)
            and (value := get_value(question.id))
        ]
        if answers != self._event_feedback_key:
            self._event_feedback, self._event_feedback_key = (
                EventCalibrationFeedback(answers, show_recalibration) if answers else None,
                answers,
            )
        return self._event_feedback

    def get_shared_answers_view(self, question_id: str) -> SharedAnswersView | None:
        """Return the cached view of the panel's shared answers to `question_id`, or None."""
        cache_key = build_shared_view_cache_key(self._state, self._buffer.expert, question_id)
        if cache_key != self._shared_view_key:
            self._shared_view, self._shared_view_key = (
                SharedAnswersView.from_form(self._buffer.create_form(question_id)),
                cache_key,
            )
        return self._shared_view

    def _is_done_and_saved(self, question: Question) -> bool:
        return (
            self._buffer.get_response_status(question.id) in DONE_STATUSES
            and question.id not in self._buffer.pending
        )

    def _list_ids_ready_for_feedback(
        self, questions: list[Question], question_id: str | None
    ) -> list[str]:
        """Return the ids of the answered `questions` on which `feedback_timing` allows feedback.

        Feedback on one question would influence the other answers, so "at-end" waits for all.
        """
        if self.feedback_timing == "never":
            return []
        if self.feedback_timing == "at-end" and not all(map(self._is_done_and_saved, questions)):
            return []
        if self.feedback_timing == "after-each" and question_id is not None:
            questions = [question for question in questions if question.id == question_id]
        return [
            question.id
            for question in questions
            if self._is_done_and_saved(question)
            and self._buffer.get_response_status(question.id) == "answered"
        ]

    def list_unfinished_seed_ids(self) -> list[str]:
        seeds = [
            question for question in self._state.list_interview_questions() if question.is_seed
        ]
        return [seed.id for seed in seeds if not self._is_done_and_saved(seed)]

    def list_lockable_seed_ids(
        self, question_id: str | None, has_complete_edit: bool = False
    ) -> list[str]:
        """Return the ids of the answered seeds that locking at `question_id` would reveal.

        `has_complete_edit` is whether an unsaved edit in progress answers `question_id`.
        """
        if self._state.is_led:
            return []  # the facilitator reveals them
        if question_id and has_complete_edit and self.feedback_timing == "after-each":
            return [question_id] if self._state.questions[question_id].is_seed else []
        return self._list_ids_ready_for_feedback(
            [question for question in self._state.list_interview_questions() if question.is_seed],
            question_id,
        )

    def list_coherence_feedback_questions(self) -> list[Question]:
        """Return the questions whose kind has coherence feedback, which needs no truth."""
        questions = self._state.list_interview_questions()
        return [
            question
            for question in questions
            if self._buffer.create_form(question.id).coherence_feedback_label
        ]

    def is_coherence_feedback_visible(self, question_id: str) -> bool:
        """Return whether the coherence feedback, which needs no truth, is visible for
        `question_id`.
        """
        seen = question_id in self._state.viewed_feedback.get(self._buffer.expert, ())
        return self._live or (seen and self.feedback_timing != "never")

    def list_unseen_coherence_feedback_ids(self, question_id: str | None) -> list[str]:
        """Return the question ids whose coherence feedback a request at `question_id` would newly
        show.
        """
        ready = self._list_ids_ready_for_feedback(
            self.list_coherence_feedback_questions(), question_id
        )
        unreviewed = [
            ready_id for ready_id in ready if not self.is_coherence_feedback_visible(ready_id)
        ]
        return unreviewed if question_id is None or question_id in unreviewed else []
