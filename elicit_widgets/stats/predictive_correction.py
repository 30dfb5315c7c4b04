"""The default correction, which shrinks an expert's errors toward those of real populations.

docs/correction.md explains the model, and scripts/fit_correction.py fits its constants.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from elicit_widgets.array_types import Array
from elicit_widgets.stats.assessments import PercentileAssessments

_TYPICAL_MISS_RATE = 0.4
_PRIOR_SEED_COUNT = 4  # the weight of the prior, in seeds
_EQUAL_WEIGHT_SEED_COUNT = 50  # at this count, the empirical error quantiles get half the weight
_MAX_LOG_WIDENING = 3.0  # what a log half-width can gain, in addition to half of itself
_MIN_RELATIVE_WIDTH, _TYPICAL_RELATIVE_WIDTH = 0.02, 0.3


class CorrectionCoefficients(NamedTuple):
    """The fitted coefficients: `shift` for the median, and the rest for log width multipliers."""

    base: float
    size: float
    large_size: float
    misses: float
    share: float
    width: float
    mean_width: float
    toward_zero: float
    tilt: float
    shift: float


CONSTANTS = CorrectionCoefficients(
    base=1.06,
    size=1.12,
    large_size=0.52,
    misses=1.04,
    share=-0.7,
    width=-0.26,
    mean_width=0.41,
    toward_zero=0.07,
    tilt=0.42,
    shift=1.25,
)


class SeedErrorStatistics(NamedTuple):
    """Statistics of an expert's seeds. The first five are means, shrunk toward a typical 0.

    Attributes:
        log_error: The log of the errors, in half-widths.
        excess_miss_rate: The expert's miss rate minus the typical miss rate.
        bias: Positive if the truths tend to lie above the medians.
        log_width: The log of the answers' relative widths.
        either_sign: The fraction of the seeds that straddle zero.
        empirical_weight: The weight of the last three fields, which come from error quantiles.
    """

    log_error: Array
    excess_miss_rate: Array
    bias: Array
    log_width: Array
    either_sign: Array
    empirical_weight: Array
    empirical_left: Array
    empirical_right: Array
    empirical_shift: Array


def _compute_z_scores_relative_to_p95(levels: tuple[float, ...]) -> Array:
    """Return the absolute z-scores of the outer `levels`, divided by the 95th percentile's."""
    scores: Array = np.abs(ndtri([levels[0], levels[-1]])) / ndtri(0.95)
    return scores


def _compute_log_relative_widths(answers: PercentileAssessments) -> Array:
    """Return the log of (high − low) / (|high| + |low|) in the user's units, 0 if typical.

    It is also 0 for a quantity of either sign, whose distance from zero means nothing.
    """
    low, high = answers.values[..., 0], answers.values[..., -1]
    widths = (high - low) / _compute_z_scores_relative_to_p95(answers.levels).mean()
    relative = np.where(answers.log, np.tanh(widths / 2), widths / (np.abs(low) + np.abs(high)))
    log_widths = np.log((np.minimum(relative, 1) + _MIN_RELATIVE_WIDTH) / _TYPICAL_RELATIVE_WIDTH)
    return np.asarray(np.where(answers.log | ~answers.signed, log_widths, 0))


def _compute_soft_signs(answers: PercentileAssessments) -> Array:
    """Return 1 for a linear answer above zero and −1 below it, and between them if it spans zero.

    It is 0 on a log scale and for a quantity of either sign, where both sides are alike.
    """
    low, high = answers.values[..., 0], answers.values[..., -1]
    return np.asarray(
        np.where(answers.log | answers.signed, 0, (low + high) / (np.abs(low) + np.abs(high)))
    )


def _estimate_empirical_correction(errors: Array, levels: tuple[float, ...]) -> Array:
    """Return the log left and right multipliers and the shift, from the quantiles of `errors`."""
    n = errors.shape[-1]
    ordered = np.sort(errors, axis=-1).clip(-50, 50)
    positions = np.clip(np.array([levels[0], 0.5, levels[-1]]) * (n + 1) - 1, 0, n - 1)
    below, above = ordered[..., positions.astype(int)], ordered[..., np.ceil(positions).astype(int)]
    low, median, high = np.moveaxis(below + (above - below) * (positions % 1), -1, 0)
    estimates: Array = np.stack([*np.log(np.maximum([median - low, high - median], 0.02)), median])
    estimates *= estimates**2 / (estimates**2 + 4 / n)  # shrink what sampling error could explain
    return estimates


def compute_seed_error_statistics(seeds: PercentileAssessments, truths: Array) -> Array:
    """Return an expert's error statistics on `seeds`, such as miss rate and bias, as an array.

    Its last axis holds the fields of `SeedErrorStatistics`.
    """
    errors, n = seeds.compute_standardized_errors(truths), truths.shape[-1]
    if not n:
        return np.zeros((*truths.shape[:-1], len(SeedErrorStatistics._fields)))
    scaled_errors = (errors * _compute_z_scores_relative_to_p95(seeds.levels).mean()).clip(-20, 20)
    squares = scaled_errors * scaled_errors
    log_errors = 0.5 * np.log(0.3**2 + squares)
    misses = 1 - 1 / (1 + squares * squares) - _TYPICAL_MISS_RATE
    low, high = np.minimum(seeds.values[..., 0], truths), np.maximum(seeds.values[..., -1], truths)
    straddles = ~seeds.log * (10 * np.minimum(-low, high) / (high - low)).clip(0, 1)
    features = [
        log_errors,
        misses,
        np.tanh(scaled_errors),
        _compute_log_relative_widths(seeds),
        straddles,
    ]
    shrunk = np.stack(features).sum(-1) / (n + _PRIOR_SEED_COUNT)
    empirical_weight = np.full((1, *shrunk.shape[1:]), n**3 / (n**3 + _EQUAL_WEIGHT_SEED_COUNT**3))
    return np.moveaxis(
        np.concatenate(
            [shrunk, empirical_weight, _estimate_empirical_correction(errors, seeds.levels)]
        ),
        0,
        -1,
    )


def _limit_log_widening(multiplier: Array, half_width: Array, log: Array) -> Array:
    """Damp `multiplier` where `log` is true, since it could add many orders of magnitude."""
    gain = np.maximum(multiplier - 1, 0)
    relative_gain = log * gain * half_width / (_MAX_LOG_WIDENING + half_width / 2)
    limited: Array = multiplier - gain + gain / np.hypot(1, relative_gain)
    return limited


def apply_correction(
    summary: Array, answers: PercentileAssessments, constants: CorrectionCoefficients = CONSTANTS
) -> PercentileAssessments:
    """Shift and rescale `answers` by `summary`, the expert's seed error statistics."""
    expert = SeedErrorStatistics(*np.moveaxis(summary, -1, 0))
    lower_width, upper_width = answers.lower_half_width, answers.upper_half_width
    common_term = (
        constants.base
        + constants.size * expert.log_error
        + constants.large_size * np.maximum(expert.log_error, 0)
        + constants.misses * expert.excess_miss_rate
        + constants.width * _compute_log_relative_widths(answers)
        + constants.mean_width * expert.log_width * (answers.log | ~answers.signed)
    )
    # Each term changes sign in a mirror image, so that negated inputs swap the two multipliers.
    asymmetry = constants.tilt * expert.bias - constants.toward_zero * _compute_soft_signs(answers)

    def compute_multiplier(
        offset: Array, half_width: Array, tail: float, empirical: Array
    ) -> Array:
        relative_width = 2 * half_width / (lower_width + upper_width)
        share = np.log(relative_width).clip(min=-3)
        typical = np.exp(tail * (offset + common_term + constants.share * share))
        typical = _limit_log_widening(typical, half_width, answers.log)
        blended: Array = typical ** (1 - expert.empirical_weight) * np.exp(
            expert.empirical_weight * empirical
        )
        return blended

    low_tail, high_tail = _compute_z_scores_relative_to_p95(answers.levels)
    left = compute_multiplier(-asymmetry, lower_width, low_tail, expert.empirical_left)
    right = compute_multiplier(asymmetry, upper_width, high_tail, expert.empirical_right)
    shift = (1 - expert.empirical_weight) * constants.shift * expert.bias
    shift += expert.empirical_weight * expert.empirical_shift
    median = answers.median + shift * np.where(shift < 0, lower_width, upper_width)
    return answers.shift_and_scale(
        median, left, right, answers.get_implied_bounds(2 * expert.either_sign)
    )
