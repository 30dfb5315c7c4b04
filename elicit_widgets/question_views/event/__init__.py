"""The presenters for event and true-or-false questions."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from elicit_widgets.formatting import format_count, format_list, round_significant
from elicit_widgets.question_views.event.form import EventProbabilityForm, TrueFalseForm
from elicit_widgets.question_views.event.plots import build_probability_table, plot_probabilities
from elicit_widgets.question_views.field_spec import EditorFieldDefinition
from elicit_widgets.question_views.presenter import (
    AnswerWorksheet,
    PanelResultsView,
    PlotOptions,
    QuestionKindPresenter,
)
from elicit_widgets.results.recalibration import describe_equal_weight_default
from elicit_widgets.results.results import StudyResults
from elicit_widgets.stats.event_forecasts import compute_weighted_nanmean
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.kinds.event import (
    EventQuestionKind,
    StatementQuestionKind,
    order_probabilities_by_outcome,
)
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState

_TARGETS_HEADING, _SEEDS_HEADING = "Events", "Events with a known outcome"
_BRIER_REFERENCE = (
    "Brier, G. W. (1950). Verification of forecasts expressed in terms of probability. Monthly "
    "Weather Review 78."
)
_POOL_DESCRIPTIONS = {
    "predictive": "Probabilities of events were averaged, with more weight for a lower Brier "
    "score on the seeds, and then recalibrated on them by logistic regression.",
    "mean": "Chances of events were pooled by their plain mean.",
    "weighted": "Chances of events were pooled by their mean, with the study's weights.",
}


class EventQuestionPresenter(QuestionKindPresenter):
    """The presenter for questions that ask for the probability of an event or of its outcomes."""

    kind: ClassVar[str] = EventQuestionKind.name
    title = "Event"
    description = "How likely it is, or each of several outcomes. These are scored and pooled."
    form_class: ClassVar[type[EventProbabilityForm]] = EventProbabilityForm
    fields: ClassVar[tuple[str, ...]] = ("event_outcomes", "truth")
    field_specs: ClassVar[dict[str, EditorFieldDefinition]] = {
        "event_outcomes": EditorFieldDefinition(
            "Outcomes", "Empty for yes or no. Or such as Wet; Dry; Flooded", is_semantic=True
        ),
    }
    advanced_fields = ()
    hints: ClassVar[dict[str, str]] = {"truth": "Yes, no or an outcome, if it is known"}
    heading_ranks = {_TARGETS_HEADING: 3, _SEEDS_HEADING: 10}  # noqa: RUF012
    sheet_title: ClassVar[str] = "Events"
    instruction: ClassVar[str] = (
        "On Events, give each a chance from 0 to 100%. Those of a question's outcomes "
        "add up to 100."
    )

    def describe_analysis_method(self, results: StudyResults) -> list[str]:
        scores = " They were scored by the Brier score and the log score."
        pool = results.probability_pool
        reason = describe_equal_weight_default(
            results, pool.panel.widely_answered_seed_count, "seed event"
        )
        pooling = (
            f"{_POOL_DESCRIPTIONS[pool.method]} {pool.describe_recalibration() or reason}".strip()
        )
        return [pooling + scores if results.probability_panel.seed_mask.any() else pooling]

    def list_references(self, results: StudyResults) -> list[str]:
        return [_BRIER_REFERENCE] if results.probability_panel.seed_mask.any() else []

    def get_report_heading(self, question: Question) -> str:
        return _SEEDS_HEADING if question.is_seed else _TARGETS_HEADING

    def list_kind_specific_details(self, question: Question) -> list[str]:
        return [f"outcomes {format_list(question.outcomes)}"] if question.outcomes else []

    def build_panel_view(
        self, results: StudyResults, question: Question, options: PlotOptions
    ) -> PanelResultsView:
        panel, pool = results.probability_panel, results.probability_pool
        event_index = [event.id for event in panel.events].index(question.id)
        row_mask = panel.outcome_rows.question == event_index
        matrix = panel.forecasts[row_mask]
        probabilities = {
            expert: column.tolist()
            for expert, column in zip(panel.experts, matrix.T, strict=True)
            if not np.isnan(column[0])
        }
        pools = {"Mean": compute_weighted_nanmean(matrix, np.ones(1)).tolist()}
        pools = {pool.title: pool.pooled_event_probabilities[row_mask].tolist()} | pools
        label = f"Pool: {pool.title.lower().removesuffix(' pool')}"
        if not np.isnan(pools[pool.title][0]):
            probabilities[label] = pools[pool.title]
        sentences = [
            f"{format_count(len(probabilities) - (label in probabilities), 'expert')} answered."
        ]
        if (panel_event := panel.events[event_index]).is_seed:
            sentences.append(
                f"The answer is “{panel_event.kind_definition.format_truth(panel_event)}”."
            )
        if recalibration := pool.describe_recalibration([question]):
            sentences.append(recalibration)
        plot = plot_probabilities(question, "Chances", probabilities, label)
        return PanelResultsView(
            [plot], build_probability_table(question, pools), "In short", [" ".join(sentences)]
        )

    def build_result_tables(
        self, results: StudyResults, questions: list[Question]
    ) -> dict[str, pd.DataFrame]:
        pool = results.probability_pool
        columns = ["pooled", "pool", "mean"]
        columns += ["odds_factor"] if pool.method == "predictive" else []
        table = pool.event_comparison.assign(pool=pool.title)[columns]
        return {"Events": table.rename(columns={"odds_factor": "recalibration odds factor"})}

    def build_answer_sheet(
        self,
        state: StudyState,
        questions: list[Question],
        expert: str,
        initial_answers: Mapping[str, Answer],
    ) -> AnswerWorksheet:
        label_columns = ["expert", "question", "text", "outcome"]
        rows: list[list[Any]] = [[*label_columns, "chance (%)", "rationale"]]
        for question in questions:
            initial_answer = initial_answers.get(question.id)
            for index, outcome in enumerate(question.outcomes or [""]):
                rows.append([expert, question.id, question.text, outcome])
                if initial_answer:
                    probability = (
                        order_probabilities_by_outcome(initial_answer.value, question)[index] or 0
                    )
                    rows[-1] += [
                        round_significant(100 * probability, 15),
                        "" if index else initial_answer.rationale,
                    ]
        return AnswerWorksheet(
            self.sheet_title,
            rows,
            input_columns=range(len(label_columns), len(label_columns) + 1),
            limits=[(0, 100)] * (len(rows) - 1),
            hidden_columns=() if any(question.outcomes for question in questions) else ("outcome",),
            instructions=[self.instruction],
        )


class TrueFalsePresenter(EventQuestionPresenter):
    """The presenter for true-or-false questions."""

    kind = StatementQuestionKind.name
    title = "True or false"
    description = "How likely a statement is to be true. These are scored and pooled."
    form_class = TrueFalseForm
    fields = ("truth",)
    hints: ClassVar[dict[str, str]] = {"truth": "True or false, if it is known"}
    sheet_title = "Statements"
    instruction = "On Statements, give the chance that each is true, from 0 to 100%."
