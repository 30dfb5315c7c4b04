"""A panel's answers, standardised for the predictive pool, with outliers downweighted."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from elicit_widgets.array_types import Array
from elicit_widgets.stats.classical import ClassicalModel

# At each of these ratios to the rest of the panel, an answer's weight is halved.
_OUTLIER_DISTANCE, _OUTLIER_WIDTH, _OUTLIER_SMALLNESS = 6.0, 12.0, 50.0
_MAX_LOG_WIDENING = 3.0
_MIN_LENGTH, MAX_LENGTH = 1e-7, 1e12  # in units of the panel's scale


def compute_trimmed_mean(values: Array, tail_divisor: int = 4) -> Array:
    """Average each row of `values`, omitting NaN and 1 / `tail_divisor` of it at each end.

    A value on the edge of a tail counts in part, so the result does not jump, as an order
    statistic does, when an expert is added.
    """
    counts = (~np.isnan(values)).sum(1, keepdims=True)
    trimmed = counts / tail_divisor
    weights = np.diff(np.arange(values.shape[1] + 1).clip(trimmed, counts - trimmed))
    ordered = np.where(weights > 0, np.sort(values, axis=1), 0)
    mean: Array = (weights * ordered).sum(1, keepdims=True) / (counts - 2 * trimmed)
    return mean


def _compute_outlier_weights(
    offset: Array, width: Array, magnitude: Array, is_one_signed: Array
) -> Array:
    """Return a factor for each answer's weight, which falls from 1 toward 0 for an outlier.

    Args:
        offset: The answer's median less the panel's centre.
        width: Its larger half-width.
        magnitude: Its largest absolute percentile.
        is_one_signed: Whether it is on a linear scale and cannot change sign.
    """
    spread = np.exp(compute_trimmed_mean(np.log(np.hypot(width, 2 * offset))))
    # An answer in too large a unit lies near 0, which is no great distance on a linear scale.
    log_magnitude = np.log(magnitude)
    with np.errstate(over="ignore"):
        smallness = np.exp(compute_trimmed_mean(log_magnitude) - log_magnitude)
        excess = (
            (offset / spread / _OUTLIER_DISTANCE) ** 2
            + (width / spread / _OUTLIER_WIDTH) ** 2
            + np.where(is_one_signed, smallness / _OUTLIER_SMALLNESS, 0) ** 2
        )
    weights: Array = 1 / (1 + np.minimum(excess, MAX_LENGTH))
    return weights


def _fit_half_width(offsets: Array, scores: Array) -> Array:
    """Fit a half-Normal to `offsets` at Normal `scores`, and return its 90% half-width."""
    half_width: Array = offsets @ scores * (ndtri(0.95) / (scores @ scores))
    return half_width


class StandardizedAnswers(NamedTuple):
    """Answers by (question, expert), relative to the panel's `center` and in units of its `scale`.

    Where there is no answer, `outlier_weight` is 0 and the other fields hold finite placeholders.

    Attributes:
        lower_half_width, upper_half_width: The half-widths of the answer's 90% interval.
        lower_distance, upper_distance: The distances from `median` to the bounds.
        outlier_weight: A factor for the expert's weight, which is small for an outlier.
        max_widening: By question, what widening may add on a log scale. Otherwise it is infinite.
    """

    center: Array
    scale: Array
    median: Array
    lower_half_width: Array
    upper_half_width: Array
    lower_distance: Array
    upper_distance: Array
    outlier_weight: Array
    max_widening: Array

    @classmethod
    def from_panel(cls, panel: ClassicalModel) -> Self:
        assessments, scores = panel.assessments, ndtri(panel.levels)
        offsets = assessments.values - assessments.median[..., None]
        lower_width = _fit_half_width(offsets, scores.clip(max=0))
        upper_width = _fit_half_width(offsets, scores.clip(min=0))
        lower, upper = assessments.get_implied_bounds()
        center = compute_trimmed_mean(assessments.median, tail_divisor=3)
        outlier_weight = _compute_outlier_weights(
            assessments.median - center,
            np.maximum(lower_width, upper_width),
            np.abs(assessments.values).max(-1),
            ((lower >= 0) | (upper <= 0)) & ~panel.log[:, None],
        )
        outlier_weight = np.where(panel.answered_mask, outlier_weight, 0)
        spreads = np.hypot((lower_width + upper_width) / 2, 2 * (assessments.median - center))
        log_spreads = np.log(spreads)
        log_spreads = np.where(panel.answered_mask, log_spreads, 0)
        scale = np.exp(np.average(log_spreads, axis=1, weights=outlier_weight, keepdims=True))

        median = assessments.median.clip(lower + _MIN_LENGTH * scale, upper - _MIN_LENGTH * scale)
        with np.errstate(over="ignore"):
            fields = np.array(
                [median - center, lower_width, upper_width, median - lower, upper - median]
            )
            fields = np.where(panel.answered_mask, fields / scale, 1)
        lower_width, upper_width = fields[1:3].clip(_MIN_LENGTH, MAX_LENGTH)
        lower_distance, upper_distance = fields[3:].clip(_MIN_LENGTH)
        median = fields[0].clip(-MAX_LENGTH, MAX_LENGTH)
        max_widening = np.where(panel.log[:, None], _MAX_LOG_WIDENING / scale, np.inf)
        return cls(
            center,
            scale,
            median,
            lower_width,
            upper_width,
            lower_distance,
            upper_distance,
            outlier_weight,
            max_widening,
        )

    def take(self, rows: Array) -> Self:
        """Return the answers to the questions that `rows` selects."""
        return type(self)(*(field[rows] for field in self))
