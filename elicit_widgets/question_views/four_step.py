"""The answer form and the presenter for four-step questions, which are analyzed as percentiles."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from elicit_widgets.formatting import (
    Table,
    format_exact_percent,
    format_number,
    format_percentiles,
    format_quantity,
    round_significant,
)
from elicit_widgets.question_views.answer_form import DisclosedFeedbackData, ExpertAnswerView
from elicit_widgets.question_views.percentile_feedback import round_derived_percentiles
from elicit_widgets.question_views.percentiles import PercentilePresenter
from elicit_widgets.question_views.percentiles.form import PercentileForm, Values
from elicit_widgets.question_views.presenter import AnswerWorksheet, PanelResultsView, PlotOptions
from elicit_widgets.question_views.response import QuestionResponse
from elicit_widgets.results.results import StudyResults
from elicit_widgets.stats.assessments import (
    find_median_index,
    from_analysis_scale,
    to_analysis_scale,
)
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.kinds.four_step import MIN_CONFIDENCE, STEPS, FourStepQuestionKind
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.ui.blocks import Block, Text
from elicit_widgets.ui.form_content import FormValues

_METHOD_TEXT = (
    "In four-step questions (Speirs-Bridge and others, 2010), experts gave a lowest and a highest "
    "value, a best guess and their confidence in that range. The best guess was taken as "
    "the median. Each side was scaled by the percentiles' coverage over the confidence, on the "
    "question's scale and within its bounds, and the result was analysed like stated percentiles."
)
_REFERENCE = (
    "Speirs-Bridge, A. and others (2010). Reducing overconfidence in the interval judgments of "
    "experts. Risk Analysis 30."
)


class FourStepForm(PercentileForm):
    """The form that asks for a lowest value, a highest value, a best guess and a confidence."""

    answer_label = "From your four steps"

    @property
    def _interval_probability(self) -> float:
        """The probability between the study's lowest and highest percentiles."""
        return self.state.levels[-1] - self.state.levels[0]

    def build_control_spec(self) -> dict[str, Any]:
        return super().build_control_spec() | {"kind": "four-step", "least": MIN_CONFIDENCE}

    def to_field_values(self, value: Any) -> tuple[float | None, ...]:
        return tuple(value.values())

    def to_answer_value(self, content: FormValues) -> Any:
        return dict(zip(STEPS, content.value, strict=False))

    def build_answer_view(
        self, response: QuestionResponse, disclosed: DisclosedFeedbackData
    ) -> ExpertAnswerView:
        view = super().build_answer_view(response, disclosed)
        if response.value is None or not response.content.finished:
            return view
        index = 0 if disclosed.truth is None else 1  # after the true value
        view.messages.insert(index, Text(self._describe_conversion(response.value)))
        return view

    def describe_entered_values(self, value: Any) -> str:
        return (
            f"{format_exact_percent(value['confidence'])} sure of "
            f"{self._format_range((value['low'], value['high']))}, with a best guess of "
            f"{format_quantity(value['best'], self.question.unit)}"
        )

    def _describe_conversion(self, value: Any) -> str:
        """Describe how the four steps in `value` become the credible interval that is scored."""
        confidence, coverage = value["confidence"], self._interval_probability
        if math.isclose(confidence, coverage):
            return (
                f"You are {format_exact_percent(confidence)} sure of "
                f"{self._format_range((value['low'], value['high']))}, so that is your "
                f"{self._interval_name}."
            )
        percentiles = self._compute_display_percentiles(value)
        notes = " on the log scale" if self.question.log else ""
        if {percentiles[0], percentiles[-1]} & set(self.question.limits):
            notes += ", up to the question's limits"
        if self.question.count and all(
            float(percentile).is_integer() for percentile in percentiles
        ):
            notes += ", in whole numbers"
        return (
            f"To be {format_number(100 * coverage)}% sure takes a "
            f"{'wider' if confidence < coverage else 'narrower'} range than to be "
            f"{format_exact_percent(confidence)} sure, so your {self._interval_name} is "
            f"{self._format_range(percentiles)}. Each end is {format_number(100 * coverage)} ÷ "
            f"{format_number(100 * confidence, 12)} times as far from your best guess{notes}."
        )

    def _format_suggestion(self, value: Any, suggestion: Values) -> str:
        """Format `suggestion` as the fields that give it at the confidence in `value`."""
        confidence = value["confidence"]
        median = suggestion[find_median_index(self.state.levels)]
        points = to_analysis_scale([suggestion[0], median, suggestion[-1]], self.question.log)
        scaled_points = points[1] + (points - points[1]) * confidence / self._interval_probability
        values = from_analysis_scale(scaled_points, self.question.log).clip(*self.question.limits)
        rounded = round_derived_percentiles(tuple(values.tolist()), self.question)
        low, best, high = (format_number(number, 15) for number in rounded)
        return (
            f"Lowest {low}, Best guess {best}, Highest {high}, still "
            f"{format_exact_percent(confidence)} sure"
        )

    def _build_truth_message(self, response: QuestionResponse, truth: float | None) -> list[Block]:
        """Compare `truth` with both the range that the expert gave and the one that is scored."""
        if truth is None or (value := response.value) is None:
            return super()._build_truth_message(response, truth)
        given_side = "inside" if value["low"] <= truth <= value["high"] else "outside"
        percentiles = self.state.compute_percentiles(self.question.id, value)
        scored_side = "inside" if percentiles[0] <= truth <= percentiles[-1] else "outside"
        message = (
            f"The true value is {format_quantity(truth, self.question.unit)}, {given_side} the "
            f"range that you gave ({self._format_range((value['low'], value['high']))})"
        )
        if not math.isclose(value["confidence"], self._interval_probability):
            message += (
                f" {'and' if given_side == scored_side else 'but'} {scored_side} your "
                f"{self._interval_name} "
                f"({self._format_range(self._compute_display_percentiles(value))}), which is the "
                "one that is scored"
            )
        return [Text(f"{message}.", "success" if scored_side == "inside" else "warning")]


def _build_raw_answers_table(results: StudyResults, question: Question) -> Table:
    """Build a table of each expert's four raw values and their standardized percentiles."""
    rows = [["As said", "Lowest", "Highest", "Best guess", "Confidence", "Standardised"]]
    for expert in results.experts:
        if answer := results.state.get_valid_answer(expert, question.id, results.round):
            *values, confidence = answer.value.values()
            standardized = format_percentiles(
                results.state.compute_percentiles(question.id, answer.value), question.limits
            )
            raw_cells = [
                *(format_number(value, 15) for value in values),
                f"{format_number(100 * confidence)}%",
            ]
            rows.append([results.display_names[expert], *raw_cells, " / ".join(standardized)])
    return rows


class FourStepPresenter(PercentilePresenter):
    """The presenter for four-step questions."""

    kind = FourStepQuestionKind.name
    title = "Four steps"
    description = (
        "Lowest, highest, best guess and confidence, as in IDEA. These are scored and pooled."
    )
    form_class = FourStepForm
    advanced_fields = ()

    def describe_analysis_method(self, results: StudyResults) -> list[str]:
        return [*super().describe_analysis_method(results), _METHOD_TEXT]

    def list_references(self, results: StudyResults) -> list[str]:
        return [*super().list_references(results), _REFERENCE]

    def list_kind_specific_details(self, question: Question) -> list[str]:
        return ["four steps", *super().list_kind_specific_details(question)]

    def build_panel_view(
        self, results: StudyResults, question: Question, options: PlotOptions
    ) -> PanelResultsView:
        return replace(
            super().build_panel_view(results, question, options),
            answers=_build_raw_answers_table(results, question),
        )

    def build_answer_sheet(
        self,
        state: StudyState,
        questions: list[Question],
        expert: str,
        initial_answers: Mapping[str, Answer],
    ) -> AnswerWorksheet:
        label_columns = ["expert", "question", "text", "unit"]
        rows: list[list[Any]] = [
            [*label_columns, "lowest", "highest", "best guess", "confidence (%)", "rationale"]
        ]
        for question in questions:
            rows.append([expert, question.id, question.text, question.unit])
            if initial_answer := initial_answers.get(question.id):
                *values, confidence = initial_answer.value.values()
                rows[-1] += [
                    *values,
                    round_significant(100 * confidence, 15),
                    initial_answer.rationale,
                ]
        return AnswerWorksheet(
            "Four steps",
            rows,
            input_columns=range(len(label_columns), len(label_columns) + len(STEPS)),
            limits=[
                (min(question.limits[0], 0), max(question.limits[1], 100)) for question in questions
            ],
            instructions=[
                "On Four steps, give the lowest and highest plausible values, and then "
                "your best guess.",
                "Last, say how sure you are that the truth is in that range, usually 50 to 100%.",
            ],
        )
