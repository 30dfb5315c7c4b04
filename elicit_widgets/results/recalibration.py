"""Sentences and tables that compare a study's recalibrated results with equal-weight ones."""

from collections.abc import Iterable

import numpy as np

from elicit_widgets.analysis.recalibration import (
    RecalibrationComparison,
    describe_recalibration,
    format_factor,
)
from elicit_widgets.formatting import MISSING, Table, format_number
from elicit_widgets.results.results import StudyResults
from elicit_widgets.study.groups import DerivedQuantity
from elicit_widgets.study.question import Question
from elicit_widgets.study.settings import MIN_SEEDS_FOR_DEFAULT_POOLING


def describe_recalibrated_results(results: StudyResults, question_ids: Iterable[str]) -> str:
    """Describe the recalibration factors of the results of `question_ids`, or return ""."""
    items = (results.result_by_id.get(question_id) for question_id in question_ids)
    comparisons = [
        item.recalibration_comparison for item in items if item and item.recalibration_comparison
    ]
    return describe_recalibration(comparisons, len(results.panel.seed_ids)) if comparisons else ""


def describe_recalibrated_targets(results: StudyResults) -> str:
    """Describe the recalibration of the target quantities, or of the seeds if there are none."""
    by_id = results.result_by_id
    targets = [key for key, result in by_id.items() if not result.question.is_seed]
    return describe_recalibrated_results(results, targets or by_id)


def list_recalibration_notes(results: StudyResults) -> list[str]:
    """Return a sentence for the quantities and one for the events, where they are recalibrated."""
    notes = (
        describe_recalibrated_targets(results),
        results.probability_pool.describe_recalibration(),
    )
    return [note for note in notes if note]


def describe_equal_weight_default(results: StudyResults, seed_count: int, noun: str) -> str:
    """Explain why equal weights apply, if the reason is that there are only `seed_count` seeds."""
    if results.hide_truths or not results.settings.falls_back_to_equal_weights(seed_count):
        return ""
    return (
        f"That is the default when the panel has answered fewer than "
        f"{MIN_SEEDS_FOR_DEFAULT_POOLING} {noun}s."
    )


def compare_derived_to_equal_weights(
    results: StudyResults, derived: DerivedQuantity
) -> RecalibrationComparison | None:
    """Compare `derived` with its value under equal weights, if an input is recalibrated."""
    inputs = results.structure.list_input_questions(derived.id)
    if not any(
        results.result_by_id[question_id].recalibration_comparison for question_id in inputs
    ):
        return None
    levels = results.state.levels
    recalibrated, equal_weight = (
        np.quantile(joint.get_derived_draws(derived.id)[derived.id], levels).tolist()
        for joint in (results.joint, results.equal_weight_joint)
    )
    question = Question(derived.id, unit=derived.unit)
    return RecalibrationComparison(question, levels, recalibrated, equal_weight)


def _format_comparison_cells(comparison: RecalibrationComparison | None) -> list[str]:
    if not comparison:
        return [MISSING] * 3
    factor = format_factor(comparison.width_factor)
    shift = comparison.median_shift
    return [
        comparison.format_equal_weight_percentiles(),
        f"{factor} (log scale)" if comparison.question.log else factor,
        f"{'+' if shift > 0 else ''}{format_number(shift, 2)}",
    ]


def add_equal_weight_columns(
    rows: Table, comparisons: list[RecalibrationComparison | None]
) -> Table:
    """Append to `rows` the equal-weight results and the changes, if any is recalibrated."""
    if not any(comparisons):
        return rows
    cells = [
        ["Equal weights", "Width factor", "Median shift"],
        *map(_format_comparison_cells, comparisons),
    ]
    return [row + extra for row, extra in zip(rows, cells, strict=True)]
