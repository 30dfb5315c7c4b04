"""Prava's three estimators of over-precision (chapters 3 and 4), as exact order statistics.

Each takes seed answers along the last axis, and returns (location, left, right) along a new last
axis. NaN marks what has no solution.
"""

import numpy as np
from scipy.special import ndtri

from elicit_widgets.array_types import Array
from elicit_widgets.stats.assessments import PercentileAssessments
from elicit_widgets.stats.pp_plot import compute_plotting_positions

MIN_SEED_COUNT = 3


def _compute_expected_tail_counts(seeds: PercentileAssessments) -> tuple[int, int]:
    """Return how many truths a calibrated expert has in each tail, with a minimum of 1."""
    positions = compute_plotting_positions(seeds.log.shape[-1])
    low, high = positions < seeds.levels[0], positions > seeds.levels[-1]
    return max(1, int(low.sum())), max(1, int(high.sum()))


def _estimate_width_multiplier(errors: Array, tail_count: int) -> Array:
    """Return the multiplier nearest 1 that `tail_count` of the standardized `errors` exceed."""
    ordered = np.sort(errors, axis=-1)
    tail_count = min(tail_count, ordered.shape[-1] - 1)
    return _nonpositive_to_nan(
        np.clip(1.0, ordered[..., -tail_count - 1], ordered[..., -tail_count])
    )


def _nonpositive_to_nan(spread: Array) -> Array:
    return np.where(spread > 1e-9, spread, np.nan)  # rounding error can make a zero positive


def _estimate_location_multiplier(medians: Array, truths: Array) -> Array:
    """Return the positive multiplier of `medians`, nearest 1, that splits `truths` evenly.

    At most half of the truths lie on either side of their multiplied medians.
    """
    half = medians.shape[-1] // 2
    crossings = np.divide(truths, medians, out=np.full(medians.shape, np.inf), where=medians != 0)
    order = np.argsort(crossings, axis=-1)
    crossings = np.take_along_axis(crossings, order, -1)
    signs = np.take_along_axis(np.sign(medians), order, -1)

    # Sweep the multiplier upward: each crossing takes one truth to the other side of its median.
    start = np.where(medians == 0, truths, medians)
    passed = np.cumsum(signs, axis=-1)
    below_counts = (start < 0).sum(-1, keepdims=True) + passed - (signs > 0)
    above_counts = (start > 0).sum(-1, keepdims=True) - passed - (signs < 0)
    is_balanced = (below_counts <= half) & (above_counts <= half) & (crossings > 0) & (signs != 0)
    nearest = np.where(is_balanced, np.abs(crossings - 1), np.inf).argmin(-1, keepdims=True)
    best = np.take_along_axis(np.where(is_balanced, crossings, np.nan), nearest, -1)[..., 0]
    is_already_balanced = ((truths < medians).sum(-1) <= half) & (
        (truths > medians).sum(-1) <= half
    )
    return np.where(is_already_balanced, 1.0, best)


def fit_normal_correction(seeds: PercentileAssessments, truths: Array) -> Array:
    """Estimate one width multiplier for both sides, with the location fixed at 1."""
    spread = _estimate_width_multiplier(
        np.abs(seeds.compute_standardized_errors(truths)), sum(_compute_expected_tail_counts(seeds))
    )
    return np.stack([np.ones_like(spread), spread, spread], axis=-1)


def fit_binormal_correction(seeds: PercentileAssessments, truths: Array) -> Array:
    """Estimate a location multiplier, and a width multiplier for each side from its tail."""
    location = _estimate_location_multiplier(seeds.median, truths)
    errors = truths - location[..., None] * seeds.median
    low, high = _compute_expected_tail_counts(seeds)
    left, right = (
        _estimate_width_multiplier(-errors / seeds.lower_half_width, low),
        _estimate_width_multiplier(errors / seeds.upper_half_width, high),
    )
    return np.stack([location, left, right], axis=-1)


def fit_multiparameter_correction(seeds: PercentileAssessments, truths: Array) -> Array:
    """Estimate a location multiplier, and a width multiplier for each side from all its errors.

    Each width multiplier is the mean ratio of observed to expected z-scores (Prava, eq. 4.6).
    """
    location = _estimate_location_multiplier(seeds.median, truths)
    errors = truths - location[..., None] * seeds.median
    distribution = seeds.to_binormal()
    scores = np.sort(errors / np.where(errors < 0, distribution.left, distribution.right), axis=-1)
    n = scores.shape[-1]
    side_count = (n - 1) // 2
    expected = ndtri(compute_plotting_positions(n))
    left = (scores[..., :side_count] / expected[:side_count]).mean(-1)
    right = (scores[..., -side_count:] / expected[-side_count:]).mean(-1)
    return np.stack([location, _nonpositive_to_nan(left), _nonpositive_to_nan(right)], axis=-1)


def apply_correction(parameters: Array, answers: PercentileAssessments) -> PercentileAssessments:
    """Correct `answers` with the (location, left, right) multipliers in `parameters`."""
    location, left, right = np.moveaxis(parameters, -1, 0)
    return answers.shift_and_scale(location * answers.median, left, right)
