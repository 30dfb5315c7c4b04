"""The answer form and the presenter for dependence questions."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from elicit_widgets.analysis.joint.sampler import build_correlation_matrix
from elicit_widgets.formatting import (
    Table,
    format_count,
    format_list,
    format_number,
    format_percent,
    format_quantity,
    round_significant,
)
from elicit_widgets.question_views.answer_form import (
    AnswerForm,
    DisclosedFeedbackData,
    ExpertAnswerView,
)
from elicit_widgets.question_views.field_spec import EditorFieldDefinition
from elicit_widgets.question_views.presenter import (
    AnswerWorksheet,
    PanelResultsView,
    PlotOptions,
    QuestionKindPresenter,
)
from elicit_widgets.question_views.response import QuestionResponse
from elicit_widgets.results.results import StudyResults
from elicit_widgets.stats.assessments import find_median_index
from elicit_widgets.stats.copula import CONCORDANCE_TOLERANCE, correlation_to_concordance
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.kinds.dependence import DependenceQuestionKind
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.ui.blocks import Block, Text
from elicit_widgets.ui.form_content import FormValues
from elicit_widgets.ui.plot import BLUE, GREY, ORANGE, Axis, Plot, PlotSeries

_METHOD_TEXT = (
    "For dependence, experts gave the chance that two quantities fall on the same side of their "
    "medians. The pool is the mean of those chances with the study's weights, and a chance c is a "
    "Gaussian copula's correlation of sin(π(c − ½)). Pairs that were not asked about were taken to "
    "be independent once all the other quantities are known (Dempster, 1972)."
)
_INVERSE_GOLDEN_RATIO = (5**0.5 - 1) / 2
# Radii of bivariate Normal points, one for each of the control's 100 evenly spaced angles.
_DISTANCES = (
    np.sqrt(-2 * np.log1p(-((np.arange(100) + 0.5) * _INVERSE_GOLDEN_RATIO % 1)))
    .clip(0.25, 3)
    .round(2)
)


def _plot_concordances(
    title: str, probabilities: Mapping[str, float], highlighted_label: str
) -> Plot:
    values, rows = np.array(list(probabilities.values())), np.arange(len(probabilities))
    is_highlighted = np.array([label == highlighted_label for label in probabilities])
    series = [
        PlotSeries("dashed", [0.5, 0.5], [-0.5, len(rows) - 0.5], GREY, "Unrelated"),
        PlotSeries("circle", values[~is_highlighted], rows[~is_highlighted], BLUE),
        PlotSeries("diamond", values[is_highlighted], rows[is_highlighted], ORANGE),
    ]
    axis, height = (
        Axis.create_percent_axis("Probability that both are high or both low"),
        max(15, min(26, 240 // len(rows))),
    )
    return Plot(title, axis, Axis.create_row_axis(list(probabilities)), series, row_height=height)


def _get_dependence_pair(state: StudyState, question: Question) -> list[Question]:
    return [state.questions[question_id] for question_id in question.between]


class DependenceAnswerForm(AnswerForm):
    """The form that asks how likely two quantities are to be on the same side of their medians."""

    def build_control_spec(self) -> dict[str, Any]:
        wordings = [
            question.wording for question in _get_dependence_pair(self.state, self.question)
        ]
        return {"kind": "dependence", "wordings": wordings, "distances": _DISTANCES.tolist()}

    def to_field_values(self, value: Any) -> tuple[float | None, ...]:
        return tuple(value)

    def to_answer_value(self, content: FormValues) -> Any:
        return content.value

    def build_answer_view(
        self, response: QuestionResponse, disclosed: DisclosedFeedbackData
    ) -> ExpertAnswerView:
        messages: list[Block] = []
        medians = []
        for letter, question in zip(
            "AB", _get_dependence_pair(self.state, self.question), strict=True
        ):
            if values := self.state.get_valid_percentiles(self.expert or "", question.id, None):
                median = round_significant(values[find_median_index(self.state.levels)], 6)
                medians.append(f"{format_quantity(median, question.unit)} for {letter}")
        if medians:
            messages.append(Text(f"You gave a median of {format_list(medians)}."))
        if response.value is not None and (
            conflicts := self._list_conflicting_pairs(response.value[0])
        ):
            warning = (
                f"This cannot hold together with what you said about {format_list(conflicts)}. "
                "Move one of these answers toward 50%."
            )
            messages.append(Text(warning, "warning"))
        return ExpertAnswerView(messages)

    def _list_conflicting_pairs(self, probability: float) -> list[str]:
        """Return labels of the other pairs whose answers are inconsistent with `probability`."""
        concordances = {
            question.between: answer.value[0]
            for question in self.state.list_included_questions()
            if all(question.between)
            and (answer := self.state.get_valid_answer(self.expert or "", question.id))
        } | {self.question.between: probability}
        question_ids = list(
            dict.fromkeys(question_id for pair in concordances for question_id in pair)
        )
        if len(concordances) < 3 or not _is_in_cycle(self.question.between, list(concordances)):
            return []
        feasible = correlation_to_concordance(
            build_correlation_matrix(question_ids, concordances, {})
        )
        adjusted_pairs = [
            pair
            for pair, concordance in concordances.items()
            if abs(feasible[question_ids.index(pair[0]), question_ids.index(pair[1])] - concordance)
            > CONCORDANCE_TOLERANCE
        ]
        if self.question.between not in adjusted_pairs:
            return []
        labels = {key: item.title or item.wording for key, item in self.state.questions.items()}
        return [
            f"“{labels[a]}” with “{labels[b]}”"
            for a, b in adjusted_pairs
            if (a, b) != self.question.between
        ]

    def build_shared_answers_plot_and_table(
        self, title: str, answers: Mapping[str, Any], viewer_label: str
    ) -> tuple[Plot, Table]:
        probabilities = {label: value[0] for label, value in answers.items()}
        table = [
            ["Who", "Both high or both low"],
            *([label, format_percent(probability)] for label, probability in probabilities.items()),
        ]
        return _plot_concordances(title, probabilities, viewer_label), table


def _is_in_cycle(pair: tuple[str, str], pairs: list[tuple[str, str]]) -> bool:
    """Return whether the edge `pair` is on a cycle of `pairs`. Only such answers can conflict."""
    reached, other_pairs = [pair[0]], [other for other in pairs if other != pair]
    for question_id in reached:
        reached += [
            b if a == question_id else a
            for a, b in other_pairs
            if question_id in (a, b) and {a, b} - set(reached)
        ]
    return pair[1] in reached


class DependencePresenter(QuestionKindPresenter):
    """The presenter for dependence questions."""

    kind = DependenceQuestionKind.name
    title = "Dependence"
    description = "How two of the quantities go together. It links their samples."
    form_class = DependenceAnswerForm
    fields = ("between_first", "between_second")
    field_specs: ClassVar[dict[str, EditorFieldDefinition]] = {
        "between_first": EditorFieldDefinition(
            "Between", is_question_reference=True, is_semantic=True
        ),
        "between_second": EditorFieldDefinition(
            "And", is_question_reference=True, is_semantic=True
        ),
    }
    advanced_fields = ()
    hints: ClassVar[dict[str, str]] = {"text": "Such as: Do rainfall and flow go together?"}
    heading_ranks: ClassVar[dict[str, int]] = {"Dependence": 4}

    def describe_analysis_method(self, results: StudyResults) -> list[str]:
        return [_METHOD_TEXT]

    def list_references(self, results: StudyResults) -> list[str]:
        return ["Dempster, A. P. (1972). Covariance selection. Biometrics 28."]

    def list_kind_specific_details(self, question: Question) -> list[str]:
        return [f"between {format_list(question.between)}"]

    def build_panel_view(
        self, results: StudyResults, question: Question, options: PlotOptions
    ) -> PanelResultsView:
        panel, question_id = results.probability_panel, question.id
        expert_values = zip(panel.experts, panel.concordances[question_id].tolist(), strict=True)
        probabilities = {
            expert: probability
            for expert, probability in expert_values
            if not np.isnan(probability)
        }
        first, second = (linked.wording for linked in _get_dependence_pair(results.state, question))
        sentences = [
            f"{format_count(len(probabilities), 'expert')} answered, on “{first}” and “{second}”."
        ]
        table, links = [], results.joint.dependence
        if question_id in results.probability_pool.concordances:
            probabilities["The pool"] = results.probability_pool.concordances[question_id]
        if question_id in links.index:
            pooled, sampled, correlation = links.loc[question_id].to_numpy()[2:].tolist()
            table = [
                ["Same side", "Pooled", "In the samples", "Correlation"],
                [
                    "Chance",
                    format_percent(pooled),
                    format_percent(sampled),
                    format_number(round(correlation, 2)),
                ],
            ]
            sentences += (
                [results.joint.dependence_conflict_warning]
                if abs(pooled - sampled) > CONCORDANCE_TOLERANCE
                else []
            )
        else:
            sentences.append("It has no effect until the pool has it and both quantities.")
        return PanelResultsView(
            [_plot_concordances("Chances", probabilities, "The pool")], table, "In short", sentences
        )

    def build_result_tables(
        self, results: StudyResults, questions: list[Question]
    ) -> dict[str, pd.DataFrame]:
        return {"Dependence": results.joint.dependence}

    def build_answer_sheet(
        self,
        state: StudyState,
        questions: list[Question],
        expert: str,
        initial_answers: Mapping[str, Answer],
    ) -> AnswerWorksheet:
        label_columns = ["expert", "question", "text", "range"]
        rows: list[list[Any]] = [[*label_columns, "chance (%)", "rationale"]]
        for question in questions:
            pair = "A: {}\nB: {}".format(
                *(other.wording for other in _get_dependence_pair(state, question))
            )
            rows.append([expert, question.id, question.text, pair])
            if initial_answer := initial_answers.get(question.id):
                rows[-1] += [
                    round_significant(100 * initial_answer.value[0], 15),
                    initial_answer.rationale,
                ]
        instruction = (
            "On Dependence, suppose that A is above your middle value, and give the chance that B "
            "is above yours too. 50% means that they are unrelated."
        )
        inputs, limits = (
            range(len(label_columns), len(label_columns) + 1),
            [(0.0, 100.0)] * len(questions),
        )
        return AnswerWorksheet("Dependence", rows, inputs, limits, instructions=[instruction])
