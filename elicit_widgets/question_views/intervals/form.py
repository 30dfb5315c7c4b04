"""The answer form for interval probabilities."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

from elicit_widgets.analysis.probabilities import (
    normalize_interval_probabilities,
    score_interval_answer,
)
from elicit_widgets.formatting import Table as Rows
from elicit_widgets.formatting import format_exact_percent
from elicit_widgets.question_views.answer_form import (
    AnswerForm,
    DisclosedFeedbackData,
    ExpertAnswerView,
)
from elicit_widgets.question_views.intervals.plots import (
    build_expert_interval_view,
    build_interval_plot_and_table,
)
from elicit_widgets.question_views.intervals.ranges import describe_interval
from elicit_widgets.question_views.response import QuestionResponse
from elicit_widgets.stats.intervals.questionnaire import get_interval_order
from elicit_widgets.study.kinds.intervals import (
    INTERVAL_LETTERS,
    convert_range_names_to_spans,
    convert_spans_to_range_names,
)
from elicit_widgets.study.question import Question
from elicit_widgets.ui.blocks import Block, CollapsibleSection, StyledContainer, Table, Text
from elicit_widgets.ui.form_content import FormValues
from elicit_widgets.ui.plot import Plot

_BIAS_EXPLANATION = (
    "The model treats each answer as a mix of what you believe and three pulls: partition "
    "dependence, logical carryover and previous-response carryover, in the order below. One "
    "person's answers say little about these, so this is no diagnosis."
)


def build_interval_control_spec(question: Question, order: Sequence[str]) -> dict[str, Any]:
    """Build the input control's options for `question`, with its intervals in `order`."""
    return {
        "kind": "intervals",
        "ranges": [
            {"name": name, "words": describe_interval(question, name), "span": list(span)}
            for name, span in zip(order, convert_range_names_to_spans(order), strict=True)
        ],
        "parts": len(question.cuts) + 1,
        "layout": question.layout,
    }


class IntervalProbabilityForm(AnswerForm):
    """The form that asks for the probability of each of a question's intervals."""

    coherence_feedback_label = "I have finished: show how my answers fit together"

    def _get_order_for_expert_index(self, expert_index: int) -> list[str]:
        """Return the interval names in the order assigned to the expert at `expert_index`."""
        question = self.question
        seed = self.state.get_shuffle_seed(question)
        return convert_spans_to_range_names(
            get_interval_order(question.ordering, len(question.cuts) + 1, expert_index, seed)
        )

    def get_interval_order(self) -> list[str]:
        """Return the interval names in the order in which this expert is asked.

        Successive experts alternate between an order and its mirror image. An expert who has
        started to answer keeps the order of that answer.
        """
        if self.expert is None:
            return self._get_order_for_expert_index(0)
        order = self._get_order_for_expert_index(
            [*self.state.experts, self.expert].index(self.expert)
        )
        history = self.state.answers.get((self.expert, self.question.id), [])
        for answer in reversed(history):
            if (
                answer.value
                and not answer.after_reveal
                and answer.matches_question_format(self.question)
            ):
                return list(dict.fromkeys([*answer.value, *order]))
        return order

    def build_control_spec(self) -> dict[str, Any]:
        return build_interval_control_spec(self.question, self.get_interval_order())

    def build_control_spec_variants(self) -> list[dict[str, Any]]:
        if self.expert is not None:
            return [self.build_control_spec()]
        return [
            build_interval_control_spec(self.question, self._get_order_for_expert_index(index))
            for index in (0, 1)
        ]

    def to_field_values(self, value: Any) -> tuple[float | None, ...]:
        return tuple(value.get(name) for name in self.get_interval_order())

    def to_answer_value(self, content: FormValues) -> Any:
        return dict(zip(self.get_interval_order(), content.value, strict=False))

    def is_complete_and_valid(self, content: FormValues) -> bool:
        return not content.is_empty and not content.typed

    def describe_partial_answer(self, content: FormValues) -> str:
        if self.question.layout == "same-page" or content.is_empty or content.value[-1] is not None:
            return ""
        answered_count = sum(field is not None for field in content.value)
        return f"You have answered {answered_count} of its {len(content.value)} ranges."

    def build_shared_answers_plot_and_table(
        self, title: str, answers: Mapping[str, Any], viewer_label: str
    ) -> tuple[Plot, Rows]:
        return build_interval_plot_and_table(self.question, title, answers, viewer_label)

    def _build_truth_message(self, response: QuestionResponse, truth: float | None) -> list[Block]:
        if truth is None:
            return []
        message = f"The true value is {self.question.kind_definition.format_truth(self.question)}."
        interval = INTERVAL_LETTERS[bisect_right(self.question.cuts, truth)]
        if response.value is not None and interval in response.value:
            message += (
                f" You gave a probability of {format_exact_percent(response.value[interval])} to "
                f"“{describe_interval(self.question, interval)}”."
            )
        return [Text(message, "note")]

    def _build_score_blocks(self, value: Any) -> list[Block]:
        """Build a sentence with the score of `value`. The truth must have been revealed."""
        score = score_interval_answer(
            self.question, normalize_interval_probabilities(self.question, value)
        )
        message = f"Your ranked probability score is {score:.2f}. 0 is perfect, and 1 is the worst."
        return [] if math.isnan(score) else [Text(message)]

    def build_answer_view(
        self, response: QuestionResponse, disclosed: DisclosedFeedbackData
    ) -> ExpertAnswerView:
        messages = self._build_truth_message(response, disclosed.truth)
        if response.value is None:
            return ExpertAnswerView(messages)
        details = [] if disclosed.truth is None else self._build_score_blocks(response.value)
        if not disclosed.reviewed:
            sections = [CollapsibleSection("score", "Your score", details)] if details else []
            return ExpertAnswerView([*messages, *sections])
        view = build_expert_interval_view(self.question, response.value)
        details = [Table(view.table), *details, Text(_BIAS_EXPLANATION), Table(view.bias_table)]
        return ExpertAnswerView(
            messages,
            plots={"answer": view.probability_plot},
            panels={
                "headline": [
                    StyledContainer("headline", "headline", [Text(view.sentences[0])]),
                    *map(Text, view.sentences[1:]),
                ],
                "answer": [
                    CollapsibleSection(
                        "interval-details", "The numbers behind this chart", details
                    ),
                ],
            },
        )
