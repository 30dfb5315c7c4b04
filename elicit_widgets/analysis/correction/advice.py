"""Advice on rescaling an expert's intervals, checked against their seed answers."""

import math

import numpy as np

from elicit_widgets.analysis.correction.diagnosis import CalibrationDiagnosis
from elicit_widgets.array_types import Array
from elicit_widgets.formatting import format_count, format_number, round_significant
from elicit_widgets.stats.assessments import PercentileAssessments

_MAX_MULTIPLIER = 50  # a larger multiplier is useless as advice


def _round_multiplier_up(multiplier: float) -> float:
    """Round `multiplier` strictly up to two digits, so that it covers the truth that set it."""
    step = 10.0 ** (math.floor(math.log10(multiplier)) - 1)
    return round_significant((math.floor(multiplier / step + 1e-9) + 1) * step, 3)


def _find_widening_multipliers(errors: Array, max_misses: int) -> tuple[float, float]:
    """Return the smallest (lower, upper) multipliers that leave at most `max_misses` truths
    outside.
    """
    sorted_errors = np.sort(errors)
    candidates = []
    for below_count in range(max_misses + 1):
        required = -sorted_errors[below_count], sorted_errors[-1 - (max_misses - below_count)]
        lower, upper = (_round_multiplier_up(side) if side > 1 else 1.0 for side in required)
        candidates.append((lower, upper))
    return min(candidates, key=math.prod)


def _find_narrowing_multipliers(errors: Array, max_misses: int) -> tuple[float, float]:
    """Return equal multipliers, at most 1, that leave at most `max_misses` truths outside."""
    multiplier = _round_multiplier_up(max(0.1, np.sort(np.abs(errors))[-1 - max_misses]))
    return min(multiplier, 1.0), min(multiplier, 1.0)


def _format_side_advice(side: str, multiplier: float) -> str:
    """Return the advice to scale the "low" or "high" `side` of an interval by `multiplier`."""
    if multiplier == 1:
        return f"leave your {side} value where it is"
    return f"put your {side} value {format_number(multiplier)} times as far from the median"


def build_rescaling_advice(assessments: PercentileAssessments, truths: Array) -> list[str]:
    """Return sentences that advise how to rescale the intervals in `assessments` to cover `truths`.

    The advice never moves the median, so that an expert can apply it exactly.
    """
    diagnosis, errors = (
        CalibrationDiagnosis.from_assessments(assessments, truths),
        assessments.compute_standardized_errors(truths),
    )
    if diagnosis.category == "unclear":
        return []  # any advice would only fit noise
    max_misses = math.floor(len(truths) * diagnosis.nominal_miss_rate + 1e-9)
    find_multipliers = (
        _find_narrowing_multipliers
        if diagnosis.category == "under-confident"
        else _find_widening_multipliers
    )
    lower, upper = find_multipliers(errors, max_misses)
    if lower == upper == 1:
        return []
    if max(lower, upper) > _MAX_MULTIPLIER:
        return [
            "General advice: some true values were so far out that no simple widening would have "
            "caught them. Check the unit, and settle the order of magnitude first."
        ]
    hit_count = int(((errors >= -lower) & (errors <= upper)).sum())
    advice = [
        "General advice: keep your median, "
        f"{_format_side_advice('low', lower)}, and {_format_side_advice('high', upper)}. That "
        f"would have caught {hit_count} of your "
        f"{format_count(len(truths), 'true value')}."
    ]
    if assessments.log.any():
        advice.append(
            "Questions on a log scale work in ratios. With a median of 100 and a high value "
            "of 1000, twice as far up is 10 000."
        )
    return advice
