"""Handling of tied percentiles, which put a point mass on one value.

The statistics need densities. A point mass therefore gets a small interval, its cell, over which
the tied percentiles are spread, and any result inside the cell is snapped back to the value. An
integer's cell extends half a unit each way. A bound's cell is a narrow interval outside the bound.
"""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from elicit_widgets.array_types import Array
from elicit_widgets.study.question import Question

_BOUND_CELL_WIDTH = 0.01  # as a fraction of the answers' range


def has_tie(values: Sequence[float]) -> bool:
    return len(set(values)) < len(values)


def extend_limits_for_ties(
    question: Question, answers: Sequence[Sequence[float]]
) -> tuple[float, float]:
    """Return `question`'s limits, extended to leave room for spreading the ties in `answers`."""
    lower, upper = question.limits
    if question.count:
        return lower - 0.5, upper + 0.5
    low, high = min(answer[0] for answer in answers), max(answer[-1] for answer in answers)
    on_lower, on_upper = (
        any(list(answer).count(bound) > 1 for answer in answers) for bound in (lower, upper)
    )
    if question.log:
        factor = (high / low if high > low else math.e) ** _BOUND_CELL_WIDTH
        return lower / factor**on_lower, upper * factor**on_upper
    fallback_range = upper - lower if math.isfinite(upper - lower) else abs(low) or 1.0
    cell_width = _BOUND_CELL_WIDTH * (high - low or fallback_range)
    return lower - cell_width * on_lower, upper + cell_width * on_upper


def spread_tied_percentiles(
    values: Sequence[float], question: Question, limits: Sequence[float]
) -> list[float]:
    """Return `values` with equal percentiles spread over a small interval, so that they increase.

    `limits` are the question's limits as extended by `extend_limits_for_ties`.
    """
    spread: list[float] = []
    for value, run in groupby(values):
        if (size := len(list(run))) == 1:
            spread.append(value)
        elif question.count:
            half_width = 0.45 * min(
                [1, *(abs(other - value) for other in values if other != value)]
            )
            spread += np.linspace(value - half_width, value + half_width, size).tolist()
        elif value == question.limits[0]:
            spread += np.linspace(limits[0], value, size + 1)[1:].tolist()
        else:  # a truth that equals a percentile counts as below it
            spread += np.linspace(value - 1e-9 * (limits[1] - value), limits[1], size + 1)[
                :-1
            ].tolist()
    return spread


def snap_to_support(values: Array, question: Question) -> Array:
    """Clip `values`, in `question`'s unit, to its limits, and round them if it is a count."""
    snapped: Array = (np.round(values) if question.count else values).clip(*question.limits) + 0.0
    return snapped
