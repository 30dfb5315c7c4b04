"""The presenter for interval-probability questions."""

from collections.abc import Mapping
from typing import Any, ClassVar

import pandas as pd

from elicit_widgets.formatting import format_list, format_number, round_significant
from elicit_widgets.question_views.field_spec import EditorFieldDefinition
from elicit_widgets.question_views.intervals.form import IntervalProbabilityForm
from elicit_widgets.question_views.intervals.plots import build_panel_interval_view
from elicit_widgets.question_views.intervals.ranges import describe_interval
from elicit_widgets.question_views.presenter import (
    AnswerWorksheet,
    PanelResultsView,
    PlotOptions,
    QuestionKindPresenter,
)
from elicit_widgets.results.results import StudyResults
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.kinds.intervals import IntervalQuestionKind
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState


class IntervalProbabilityPresenter(QuestionKindPresenter):
    """The presenter for questions that ask for the probabilities of several ranges."""

    kind = IntervalQuestionKind.name
    title = "Chances of ranges"
    description = "How likely each of several ranges is. These are de-biased, scored and pooled."
    form_class = IntervalProbabilityForm
    fields = ("unit", "cuts", "truth", "sign")
    field_specs: ClassVar[dict[str, EditorFieldDefinition]] = {
        "cuts": EditorFieldDefinition(
            "Cuts between the ranges",
            "Such as 8.5; 9; 10",
            is_semantic=True,
            is_unit_dependent=True,
        ),
        "ordering": EditorFieldDefinition(
            "Order of the ranges",
            options={"maxlog": "Easy (MaxLog)", "minlog": "Hard (MinLog)", "random": "Random"},
        ),
        "layout": EditorFieldDefinition(
            "Pages", options={"same-page": "All on one", "separate-pages": "One each"}
        ),
    }
    advanced_fields = ("lower_bound", "upper_bound", "ordering", "layout")
    heading_ranks = {"Interval probabilities": 2}  # noqa: RUF012

    def describe_analysis_method(self, results: StudyResults) -> list[str]:
        text = (
            "Interval probabilities were corrected for partition dependence and carryover with the "
            "model of Prava (chapter 2), estimated by its posterior mean. The evidence for that "
            "estimator is simulation of the model, and not real answers. The pool is their mean"
        )
        text += ", with the study's weights." if results.probability_pool.is_weighted else "."
        if any(
            question.kind == self.kind and question.is_seed
            for question in results.list_answered_questions()
        ):
            text += (
                " Where there is a true value, the single ranges as stated, scaled to 100%, were "
                "scored by the ranked probability score."
            )
        return [text]

    def list_references(self, results: StudyResults) -> list[str]:
        return ["Prava, V. R. Doctoral thesis, Johns Hopkins University."]

    def list_kind_specific_details(self, question: Question) -> list[str]:
        return [f"cuts at {format_list(format_number(cut, 15) for cut in question.cuts)}"]

    def build_panel_view(
        self, results: StudyResults, question: Question, options: PlotOptions
    ) -> PanelResultsView:
        view = build_panel_interval_view(results, question)
        plots = [view.probability_plot, view.bias_plot]
        return PanelResultsView(plots, view.table, view.heading, view.sentences)

    def build_result_tables(
        self, results: StudyResults, questions: list[Question]
    ) -> dict[str, pd.DataFrame]:
        fits = {question.id: results.get_interval_fit(question) for question in questions}
        parts = {
            question_id: fit.probabilities.join(fit.biases) for question_id, fit in fits.items()
        }
        pooled = {
            question_id: pd.Series(
                results.probability_pool.pool_interval_probabilities(question_id, fit),
                fit.probabilities.columns,
            )
            for question_id, fit in fits.items()
        }
        return {
            "Intervals": pd.concat(parts, names=["question"]),
            "Pooled intervals": pd.concat(pooled, names=["question", "outcome"]).to_frame("pooled"),
        }

    def build_answer_sheet(
        self,
        state: StudyState,
        questions: list[Question],
        expert: str,
        initial_answers: Mapping[str, Answer],
    ) -> AnswerWorksheet:
        label_columns = ["expert", "question", "text", "interval", "range", "cuts", "pages"]
        rows: list[list[Any]] = [[*label_columns, "chance (%)", "rationale"]]
        for question in questions:
            cuts = "; ".join(map(repr, question.cuts))
            initial_answer = initial_answers.get(question.id)
            for index, interval in enumerate(
                IntervalProbabilityForm(state, question, expert).get_interval_order()
            ):
                rows.append(
                    [
                        expert,
                        question.id,
                        question.text,
                        interval,
                        describe_interval(question, interval),
                        cuts,
                        "same-page",
                    ]
                )
                if initial_answer:
                    probability = initial_answer.value.get(interval)
                    percent = (
                        None if probability is None else round_significant(100 * probability, 15)
                    )
                    rows[-1] += [percent, "" if index else initial_answer.rationale]
        return AnswerWorksheet(
            "Ranges",
            rows,
            input_columns=range(len(label_columns), len(label_columns) + 1),
            limits=[(0, 100)] * (len(rows) - 1),
            hidden_columns=("interval", "cuts", "pages"),
        )
