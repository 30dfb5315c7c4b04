"""The presenter for percentile questions."""

from collections.abc import Mapping
from typing import Any, ClassVar

import pandas as pd

from elicit_widgets.formatting import format_list, format_number, format_ordinal
from elicit_widgets.question_views.field_spec import EditorFieldDefinition
from elicit_widgets.question_views.percentiles.form import PercentileForm
from elicit_widgets.question_views.percentiles.panel_view import PercentilePanelViewBuilder
from elicit_widgets.question_views.percentiles.sheets import build_percentile_result_tables
from elicit_widgets.question_views.presenter import (
    AnswerWorksheet,
    PanelResultsView,
    PlotOptions,
    QuestionKindPresenter,
)
from elicit_widgets.results.recalibration import (
    describe_equal_weight_default,
    describe_recalibrated_targets,
)
from elicit_widgets.results.results import StudyResults
from elicit_widgets.stats.correction_methods import METHODS
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.kinds.percentiles import PercentileQuestionKind
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.values import MAX_MAGNITUDE

_TARGETS_HEADING, _SEEDS_HEADING = "Target questions", "Seed questions"
_SCORING_TEXT = (
    "Experts were scored by Cooke's Classical Model (Hanea and Nane, 2021). Calibration is "
    "the chi-square p-value of where the seed questions' true values fell among an expert's "
    "percentiles. Information is measured against a uniform or log-uniform background, on a range "
    "that spans all answers and the true value, plus the overshoot."
)
_REFERENCE = "Hanea, A. M. and Nane, G. F. (2021). An In-Depth Perspective on the Classical Model."
_NO_SEEDS_TEXT = "No question with a known answer was answered, so the experts were not scored."
_MIXTURE_TEXT = "The pool is a weighted mixture of the experts' distributions."
_POINT_MASSES_TEXT = (
    "Percentiles that tie on a bound, or in a count, were pooled as a real chance of exactly that "
    "value. Information has no finite value for such a mass, so it was scored as if "
    "spread over one unit of a count, or over a hundredth of the answers' span at a bound."
)
_TAILS_TEXT = "Each was first given the 5th and 95th percentiles that a Normal curve would have."


def _get_input_limits(question: Question) -> tuple[float, float]:
    low, high = question.limits
    return max(low, 1 / MAX_MAGNITUDE) if question.log else low, high


class PercentilePresenter(QuestionKindPresenter):
    """The presenter for percentile questions, and the base for kinds analyzed as percentiles."""

    kind: ClassVar[str] = PercentileQuestionKind.name
    title = "Percentiles"
    description = "A low, a middle and a high value. These are scored and pooled."
    form_class = PercentileForm
    fields: ClassVar[tuple[str, ...]] = (
        "unit",
        "truth",
        "scale",
        "sign",
        "lower_bound",
        "upper_bound",
        "is_count",
    )
    field_specs: ClassVar[dict[str, EditorFieldDefinition]] = {
        "is_count": EditorFieldDefinition(
            "Is it a count?",
            options={"": "No", "yes": "Yes: a whole number from 0"},
            is_semantic=True,
        ),
        "range_low": EditorFieldDefinition("Scoring from", "Automatic", is_unit_dependent=True),
        "range_high": EditorFieldDefinition("Scoring to", "Automatic", is_unit_dependent=True),
        "overshoot_low": EditorFieldDefinition("Overshoot below", "As for the study"),
        "overshoot_high": EditorFieldDefinition("Overshoot above", "As for the study"),
    }
    advanced_fields: ClassVar[tuple[str, ...]] = (
        "range_low",
        "range_high",
        "overshoot_low",
        "overshoot_high",
    )
    heading_ranks = {_TARGETS_HEADING: 1, _SEEDS_HEADING: 9}  # noqa: RUF012

    def describe_analysis_method(self, results: StudyResults) -> list[str]:
        pool, model = results.pool, results.panel.model
        sentences = [] if pool.pooling_method.recalibrates else ["Answers were pooled as given."]
        if method := results.state.corrected_by:
            sentences = [
                f"Every answer was first changed by the {METHODS[method].title} correction."
            ]
        sentences.append(
            pool.pooling_method.description
            if results.panel.seed_ids
            else pool.pooling_method.description_without_seeds
        )
        sentences += [
            describe_equal_weight_default(
                results, results.panel.widely_answered_seed_count, "seed question"
            ),
            describe_recalibrated_targets(results),
        ]
        if pool.pooling_method.is_classical:
            sentences.append(_MIXTURE_TEXT)
            if model.with_extended_tails is not model:
                sentences.append(_TAILS_TEXT)
        if pool.alpha:
            alpha_note = (
                ", which gives the pool its best score on the seeds," if pool.is_optimized else ""
            )
            sentences.append(
                f"Experts with a calibration below {format_number(pool.alpha, 3)}{alpha_note} have "
                f"no weight."
            )
        if wide_question_ids := results.panel.log_scale_candidate_ids:
            sentences.append(
                f"The answers to {format_list(wide_question_ids)} span four orders of magnitude, "
                f"but were analysed "
                "on a linear scale, where the largest values count most."
            )
        scores = _SCORING_TEXT if results.panel.seed_ids else _NO_SEEDS_TEXT
        if classical := results.global_weight_pool:
            scores += (
                f" Its own pool is shown for comparison. {classical.pooling_method.description}"
            )
        return [
            " ".join(filter(None, sentences)),
            scores,
            *([_POINT_MASSES_TEXT] if results.panel.point_mass_mask.any() else []),
        ]

    def list_references(self, results: StudyResults) -> list[str]:
        return [_REFERENCE] if results.panel.seed_ids else []

    def get_report_heading(self, question: Question) -> str:
        return _SEEDS_HEADING if question.is_seed else _TARGETS_HEADING

    def get_role_or_kind_label(self, question: Question) -> str:
        return "seed" if question.is_seed else "target"

    def list_kind_specific_details(self, question: Question) -> list[str]:
        return ["a count"] if question.count else []

    def build_panel_view(
        self, results: StudyResults, question: Question, options: PlotOptions
    ) -> PanelResultsView:
        builder = PercentilePanelViewBuilder(results, question.id, options)
        return PanelResultsView(
            [builder.plot_ranges()],
            builder.build_pools_table(),
            "In short",
            builder.describe_results(),
            builder.plot_cdfs_and_densities,
            builder.build_answers_table(),
            builder.is_log,
        )

    def build_result_tables(
        self, results: StudyResults, questions: list[Question]
    ) -> dict[str, pd.DataFrame]:
        return build_percentile_result_tables(results)

    def build_answer_sheet(
        self,
        state: StudyState,
        questions: list[Question],
        expert: str,
        initial_answers: Mapping[str, Answer],
    ) -> AnswerWorksheet:
        levels, last = state.levels, len(state.levels) - 1
        extremes_first = sorted(range(len(levels)), key=lambda index: min(index, last - index))
        label_columns = ["expert", "question", "text", "unit"]
        header = [
            *label_columns,
            *(f"{format_ordinal(levels[index])} percentile" for index in extremes_first),
        ]
        rows: list[list[Any]] = [[*header, "rationale"]]
        for question in questions:
            rows.append([expert, question.id, question.text, question.unit])
            if initial_answer := initial_answers.get(question.id):
                rows[-1] += [
                    *(initial_answer.value[index] for index in extremes_first),
                    initial_answer.rationale,
                ]
        return AnswerWorksheet(
            "Percentiles",
            rows,
            input_columns=range(len(label_columns), len(header)),
            limits=[_get_input_limits(question) for question in questions],
            instructions=[
                f"The {format_ordinal(levels[0])} percentile has a {levels[0]:.0%} chance of a "
                f"truth "
                "below it.",
                f"The {format_ordinal(levels[-1])} percentile has a {1 - levels[-1]:.0%} chance of "
                f"a "
                "truth above it.",
                "Think of those first. The truth is as likely to be above the 50th as below it.",
            ],
        )
