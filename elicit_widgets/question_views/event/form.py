"""The answer forms for event probabilities, which also show the suggested recalibration."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from elicit_widgets.analysis.probabilities import get_outcome_labels, get_outcome_probabilities
from elicit_widgets.formatting import Table as Rows
from elicit_widgets.formatting import format_exact_percent, format_probability, round_probability
from elicit_widgets.question_views.answer_form import (
    AnswerForm,
    DisclosedFeedbackData,
    ExpertAnswerView,
)
from elicit_widgets.question_views.event.plots import build_probability_table, plot_probabilities
from elicit_widgets.question_views.event_feedback import EventCalibrationFeedback
from elicit_widgets.question_views.response import QuestionResponse
from elicit_widgets.study.kinds.event import SUM_TOLERANCE, order_probabilities_by_outcome
from elicit_widgets.ui.blocks import Block, Table, Text
from elicit_widgets.ui.form_content import FormValues
from elicit_widgets.ui.plot import ORANGE, Plot, PlotSeries


class EventProbabilityForm(AnswerForm):
    """The form that asks for the probability of an event, or of each of its outcomes."""

    is_statement = False
    adopt_label = "Adopt the suggestion"

    def build_control_spec(self) -> dict[str, Any]:
        outcomes = list(self.question.outcomes)
        return {
            "kind": "event",
            "outcomes": outcomes,
            "statement": self.is_statement,
            "slack": SUM_TOLERANCE,
        }

    def to_field_values(self, value: Any) -> tuple[float | None, ...]:
        return order_probabilities_by_outcome(value, self.question)

    def to_answer_value(self, content: FormValues) -> Any:
        outcomes = self.question.outcomes
        return dict(zip(outcomes, content.value, strict=False)) if outcomes else content.value

    def build_answer_view(
        self, response: QuestionResponse, disclosed: DisclosedFeedbackData
    ) -> ExpertAnswerView:
        messages, feedback = (
            self._build_truth_message(response, disclosed.truth),
            disclosed.event_feedback,
        )
        if feedback is None:
            return ExpertAnswerView(messages)
        suggestion, markers = None, []
        if disclosed.show_advice and response.content.finished and not response.adopted:
            probabilities = get_outcome_probabilities(self.question, response.value)
            recalibrated = feedback.recalibrate_answer(
                self.question, np.array(probabilities)
            ).tolist()
            recalibrated = self._round_probabilities(recalibrated)
            suggestion = self.to_answer_value(FormValues(tuple(recalibrated)))
            messages += self._build_recalibration_advice(
                probabilities, recalibrated, feedback, disclosed.editable
            )
            if not self.question.outcomes:
                markers.append(
                    PlotSeries("diamond", probabilities, recalibrated, ORANGE, "This answer")
                )
        return ExpertAnswerView(
            messages,
            {"answer": feedback.build_reliability_plot(*markers)},
            feedback.blocks_by_area,
            suggestion,
        )

    def _round_probabilities(self, probabilities: Sequence[float]) -> list[float]:
        """Round `probabilities` once, so that the table, the advice and the Adopt button agree.

        With several outcomes, the most probable one absorbs the rounding error.
        """
        rounded = list(map(round_probability, probabilities))
        if self.question.outcomes:
            max_index = rounded.index(max(rounded))
            rounded[max_index] = round(rounded[max_index] + 1 - sum(rounded), 12)
        return rounded

    def _build_recalibration_advice(
        self,
        probabilities: list[float],
        recalibrated: list[float],
        feedback: EventCalibrationFeedback,
        editable: bool,
    ) -> list[Block]:
        if np.allclose(probabilities, recalibrated, atol=0):
            return [Text("The correction leaves this answer as it is.")]
        other_seeds = [seed for seed in feedback.questions if seed.id != self.question.id]
        evidence = f"{'your other answers and ' if other_seeds else ''}how most people do"
        advice = f"Going by {evidence}, {'try' if editable else 'the advice would have been'}"
        if not self.question.outcomes:
            suggested, given = format_probability(recalibrated[0]), probabilities[0]
            advice += f" {suggested} in place of your {format_exact_percent(given)}."
            return [Text(advice, "note")]
        rows = [
            [outcome, format_exact_percent(given), format_exact_percent(suggested)]
            for outcome, given, suggested in zip(
                self.question.outcomes, probabilities, recalibrated, strict=True
            )
        ]
        return [
            Text(f"{advice} the suggested probabilities below.", "note"),
            Table([["Outcome", "You gave", "Suggested"], *rows]),
        ]

    def _build_truth_message(self, response: QuestionResponse, truth: Any) -> list[Block]:
        """Build a message with `truth`, which quotes the probability as the expert typed it."""
        if truth is None:
            return []
        question = self.question
        true_outcome = question.kind_definition.format_truth(question)
        labels = list(get_outcome_labels(question))
        if question.outcomes:
            truth_text, subject = f"The outcome was “{true_outcome}”.", "to that outcome"
        elif self.is_statement:
            truth_text, subject = f"The statement is {true_outcome}.", "that it is true"
        else:
            truth_text = "It happened." if true_outcome in labels else "It did not happen."
            subject = "that it would happen"
        if (value := response.uncorrected_value or response.value) is None:
            return [Text(truth_text, "note")]
        probabilities = get_outcome_probabilities(question, value)
        given = probabilities[labels.index(true_outcome) if question.outcomes else 0]
        truth_probability = given if true_outcome in labels else 1 - given
        is_miss = truth_probability < 1 / max(len(probabilities), 2)
        verb = "first gave" if response.adopted and response.uncorrected_value else "gave"
        answer_text = f"You {verb} a probability of {format_exact_percent(given)} {subject}."
        return [Text(f"{truth_text} {answer_text}", "warning" if is_miss else "note")]

    def build_shared_answers_plot_and_table(
        self, title: str, answers: Mapping[str, Any], viewer_label: str
    ) -> tuple[Plot, Rows]:
        probabilities = {
            label: get_outcome_probabilities(self.question, value)
            for label, value in answers.items()
        }
        return plot_probabilities(
            self.question, title, probabilities, viewer_label
        ), build_probability_table(self.question, probabilities)


class TrueFalseForm(EventProbabilityForm):
    """The form that asks for the probability that a statement is true."""

    is_statement = True
