"""The interface that an interview session requires from every question kind."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import Table
from elicit_widgets.question_views.event_feedback import EventCalibrationFeedback
from elicit_widgets.question_views.percentile_feedback import PercentileCalibrationFeedback
from elicit_widgets.question_views.response import QuestionResponse
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.ui.blocks import Area, Block
from elicit_widgets.ui.form_content import FormValues
from elicit_widgets.ui.plot import Plot


@dataclass(frozen=True)
class DisclosedFeedbackData:
    """The data that an expert is allowed to see. An answer's view uses no other confidential data.

    Attributes:
        truth: The question's truth, once it is revealed.
        feedback: The calibration feedback on the expert's revealed percentile seeds.
        reviewed: Whether the expert has requested the feedback that needs no truth.
        show_advice: Whether a suggested correction may be shown beside the answer.
        editable: Whether the expert can still change the answer.
        smooth: Whether the expert has requested a parametric fit to the answer.
        event_feedback: The calibration feedback on the expert's revealed events.
    """

    truth: Any = None
    feedback: PercentileCalibrationFeedback | None = None
    reviewed: bool = False
    show_advice: bool = True
    editable: bool = True
    smooth: bool = False
    event_feedback: EventCalibrationFeedback | None = None


@dataclass(frozen=True)
class ExpertAnswerView:
    """The messages, plots and panels that display one expert's answer.

    Attributes:
        suggestion: The corrected answer that the expert can adopt, or None.
        overlay: The (x, y) points of a curve to draw over the input control. See `QuestionForm`.
    """

    messages: list[Block] = field(default_factory=list)
    plots: dict[Area, Plot] = field(default_factory=dict)
    panels: dict[Area, list[Block]] = field(default_factory=dict)
    suggestion: Any = None
    overlay: list[tuple[float, float]] = field(default_factory=list)


class AnswerForm(ABC):
    """The input form for one question and one expert, or for any expert if `expert` is None."""

    coherence_feedback_label: ClassVar[str] = ""
    """The label of the button for feedback that needs no truth. Empty if the kind has none."""

    adopt_label: ClassVar[str] = "Adopt the corrected values"

    def __init__(self, state: StudyState, question: Question, expert: str | None) -> None:
        self.state, self.question, self.expert = state, question, expert

    @abstractmethod
    def build_control_spec(self) -> dict[str, Any]:
        """Build the options of the input control in js/src/controls. The "kind" key names it."""

    def build_control_spec_variants(self) -> list[dict[str, Any]]:
        """Build the control's options once per input order that an expert can be assigned.

        An offline questionnaire picks one of them.
        """
        return [self.build_control_spec()]

    @abstractmethod
    def to_field_values(self, value: Any) -> tuple[float | None, ...]:
        """Convert the stored answer `value` to the numbers in the form's fields."""

    @abstractmethod
    def to_answer_value(self, content: FormValues) -> Any:
        """Convert the form's `content`, complete or not, to the value that the study stores."""

    def is_complete_and_valid(self, content: FormValues) -> bool:
        """Return whether `content` is a complete answer that passes the study's validation."""
        kind_definition, levels = self.question.kind_definition, self.state.levels
        try:
            value = kind_definition.parse_answer_value(
                self.to_answer_value(content), self.question, levels
            )
        except InputError:
            return False
        if content.typed or kind_definition.is_answer_incomplete(value):
            return False
        return kind_definition.find_answer_error(value, self.question, levels) is None

    def is_rounding_of(self, value: Any, reference: Any) -> bool:
        """Return whether the answer `value` is close enough to `reference` to be a rounding."""
        field_pairs = zip(self.to_field_values(value), self.to_field_values(reference), strict=True)
        return all(
            math.isclose(edited or 0, original or 0, rel_tol=0.1)
            for edited, original in field_pairs
        )

    def describe_entered_values(self, value: Any) -> str:
        """Describe `value` as it was entered if percentiles are derived from it, or return ""."""
        return ""

    def describe_partial_answer(self, content: FormValues) -> str:
        """Return a message about the form pages that the expert has not reached, or ""."""
        return ""

    @abstractmethod
    def build_answer_view(
        self, response: QuestionResponse, disclosed: DisclosedFeedbackData
    ) -> ExpertAnswerView:
        """Build the plots, tables and advice for `response`, using only the `disclosed` data."""

    @abstractmethod
    def build_shared_answers_plot_and_table(
        self, title: str, answers: Mapping[str, Any], viewer_label: str
    ) -> tuple[Plot, Table]:
        """Build a plot and a table of the panel's shared `answers`, which are keyed by label.

        `viewer_label` is the key of the viewing expert's answer, or "" if there is none.
        """

    def build_form_content(self, answer: Answer | None) -> FormValues:
        """Build the form content that displays the stored `answer`."""
        if answer is None:
            return FormValues()
        if answer.value is None or not answer.matches_question_format(self.question):
            return FormValues(rationale=answer.rationale)
        fields = self.to_field_values(answer.value)
        finished = not answer.draft and not answer.find_validation_error(
            self.question, self.state.levels
        )
        return FormValues(fields, tuple(answer.typed), finished, answer.rationale)
