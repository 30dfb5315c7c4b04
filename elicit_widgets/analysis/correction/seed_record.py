"""Conversion of one expert's seed answers to arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from elicit_widgets.analysis.point_masses import (
    extend_limits_for_ties,
    has_tie,
    spread_tied_percentiles,
)
from elicit_widgets.array_types import Array
from elicit_widgets.stats.assessments import PercentileAssessments, to_analysis_scale
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState


def build_assessments(
    questions: Sequence[Question], values: Sequence[Any], levels: tuple[float, ...]
) -> PercentileAssessments:
    """Convert `values`, a tuple per question, to `PercentileAssessments` with no ties."""
    log = [question.log for question in questions]
    limits, values = [question.limits for question in questions], list(values)
    for index, question in enumerate(questions):
        if has_tie(values[index]):
            limits[index] = extend_limits_for_ties(question, [values[index]])
            values[index] = spread_tied_percentiles(values[index], question, limits[index])
    signed = [question.sign == "any" for question in questions]
    return PercentileAssessments.from_user_units(values, levels, log, limits, signed)


@dataclass(frozen=True)
class ExpertSeedAnswers:
    """The seed questions, answers and truths that a correction is fitted to."""

    questions: list[Question]
    assessments: PercentileAssessments
    truths: Array  # on the analysis scale
    percentiles: list[tuple[float, ...]]  # in each question's unit, with any ties

    @classmethod
    def from_percentiles(cls, state: StudyState, values: Mapping[str, Any]) -> ExpertSeedAnswers:
        """Build the seed data from `values`, which maps question ids to percentiles."""
        questions = [state.questions[question_id] for question_id in values]
        assessments = build_assessments(questions, list(values.values()), state.levels)
        truths = np.array([question.truth for question in questions], dtype=float)
        percentiles = [tuple(answer) for answer in values.values()]
        return cls(questions, assessments, to_analysis_scale(truths, assessments.log), percentiles)


def get_uncorrected_seed_percentiles(
    state: StudyState, expert: str, round: int | None = None
) -> dict[str, Any]:
    """Return `expert`'s percentiles by seed id, as they were before any adopted correction."""
    return {
        question_id: state.compute_percentiles(question_id, answer.value)
        for question_id, question in state.questions.items()
        if question.is_percentile_seed and question_id not in state.excluded["question"]
        if (answer := state.get_uncorrected_answer(expert, question_id, round))
    }
