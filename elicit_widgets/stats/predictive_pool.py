"""The predictive pool: weights, widths and a shift, estimated from the seeds.

docs/predictive-pool.md explains the model, and scripts/fit_pool.py fits its constants.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import logit, softmax

from elicit_widgets.array_types import Array
from elicit_widgets.stats.pool_answers import MAX_LENGTH, StandardizedAnswers, compute_trimmed_mean
from elicit_widgets.stats.scores import compute_pinball_loss
from elicit_widgets.stats.smooth_mixture import (
    StudentTMixtureBatch,
    WarpedStudentT,
    compute_unsharpened_level,
    to_unbounded_half_width,
)

_PRIOR_SEED_COUNT = 6
_MAX_SEED_WEIGHT = 0.7  # reached at 14 seeds, which few of the fitted studies exceed
_MAX_LEARNED_WIDENING = 0.85  # added to a log half-width
_EXCESS_SHARPNESS = 0.3  # above 1, with no seeds
# `bias` is measured against a fixed pool, so that `SeedPerformance` is independent of `CONSTANTS`.
_REFERENCE_SKILL, _REFERENCE_WIDENING, _REFERENCE_LEVEL = -2.5, 2.0, 0.9


class PredictivePoolCoefficients(NamedTuple):
    """The fitted coefficients of the predictive pool.

    Attributes:
        skill, outward: Coefficients of an expert's log weight.
        base, few_experts, size, surprise, near_bound: Coefficients of their log half-widths.
        sharpening: The coefficient in the exponent of the mixture's odds.
        bias: The coefficient of the shift in the mixture's log odds.
    """

    skill: float
    outward: float
    base: float
    few_experts: float
    size: float
    surprise: float
    near_bound: float
    sharpening: float
    bias: float


CONSTANTS = PredictivePoolCoefficients(
    skill=-2.74,
    outward=0.47,
    base=0.44,
    few_experts=0.87,
    size=0.88,
    surprise=2.98,
    near_bound=1.1,
    sharpening=1.74,
    bias=1.6,
)


def _compute_shrunken_means(totals: Array, counts: Array) -> Array:
    """Divide `totals` by more than their `counts` of seeds, which shrinks the means toward 0."""
    means: Array = totals / np.maximum(counts + _PRIOR_SEED_COUNT, counts / _MAX_SEED_WEIGHT)
    return means


def _apply_soft_limit(values: Array, limit: Array | float) -> Array:
    """Keep `values` below `limit`, and leave small or negative ones unchanged."""
    limited: Array = values / np.hypot(1, np.maximum(values, 0) / limit)
    return limited


def _compute_reference_cdf_at_truths(
    seeds: StandardizedAnswers, truths: Array, weights: Array
) -> Array:
    """Return the CDF at `truths`, by (row of `weights`, seed), of a pool with fixed widening."""
    curves = WarpedStudentT.from_half_widths(
        seeds.median,
        _REFERENCE_WIDENING * to_unbounded_half_width(seeds.lower_half_width, seeds.lower_distance),
        _REFERENCE_WIDENING * to_unbounded_half_width(seeds.upper_half_width, seeds.upper_distance),
        (seeds.lower_distance, seeds.upper_distance),
        _REFERENCE_LEVEL,
    )
    levels = (
        weights
        @ (seeds.outlier_weight * curves.compute_cdf_and_pdf(truths)[0]).T
        / (weights @ seeds.outlier_weight.T)
    )
    clipped: Array = levels.clip(0, 1)
    return clipped


class SeedPerformance(NamedTuple):
    """Performance statistics averaged over seeds and shrunk toward 0. Each row is a seed subset.

    Attributes:
        log_loss: By expert, the log of their pinball loss relative to the others'. Lower is better.
        log_error: By expert, the log of their errors in units of their half-widths.
        panel_log_error: The log of the panel's errors, in units of its scale.
        bias: Positive if the truths tend to lie above the pool's median.
    """

    log_loss: Array
    log_error: Array
    panel_log_error: Array
    bias: Array

    @classmethod
    def from_seeds(cls, seeds: StandardizedAnswers, truths: Array, subsets: Array) -> Self:
        def average_terms(terms: Array) -> Array:
            is_present = ~np.isnan(terms)
            totals = subsets @ np.where(is_present, terms, 0)
            return _compute_shrunken_means(totals, subsets @ is_present)

        with np.errstate(over="ignore"):
            truths = ((truths[:, None] - seeds.center) / seeds.scale).clip(-MAX_LENGTH, MAX_LENGTH)
        errors = np.where(seeds.outlier_weight > 0, truths - seeds.median, np.nan)
        intervals = np.stack(
            [-seeds.lower_half_width, np.zeros_like(errors), seeds.upper_half_width], axis=-1
        )
        log_losses = np.log(compute_pinball_loss(intervals, errors, (0.05, 0.5, 0.95)))
        # Every term is capped, so that no single answer or truth dominates a mean.
        relative_losses = (log_losses - compute_trimmed_mean(log_losses)).clip(-3, 3)
        log_loss = average_terms(relative_losses - np.nanmean(relative_losses, 1, keepdims=True))
        standard_errors = errors / np.where(
            errors < 0, seeds.lower_half_width, seeds.upper_half_width
        )
        log_error = average_terms(np.log(np.hypot(0.3, standard_errors)).clip(max=3))
        panel_log_error = average_terms(np.log(np.hypot(0.6, truths)).clip(max=2))
        levels = _compute_reference_cdf_at_truths(
            seeds, truths, np.exp(_REFERENCE_SKILL * log_loss)
        )
        bias = _compute_shrunken_means(
            (subsets * np.tanh(logit(levels))).sum(1, keepdims=True), subsets.sum(1, keepdims=True)
        )
        return cls(log_loss, log_error, panel_log_error, bias)

    def take(self, rows: Array) -> Self:
        """Return the performance statistics of the seed subsets that `rows` selects."""
        return type(self)(*(field[rows] for field in self))


def compute_expert_weights(
    record: SeedPerformance, constants: PredictivePoolCoefficients = CONSTANTS
) -> Array:
    weights: Array = softmax(constants.skill * record.log_loss, axis=1)
    return weights


def build_predictive_mixture(
    record: SeedPerformance,
    answers: StandardizedAnswers,
    constants: PredictivePoolCoefficients = CONSTANTS,
) -> StudentTMixtureBatch:
    """Return a weighted, widened and shifted mixture of the experts for each row of `answers`.

    Each row uses the same row of the seed performance `record`, or its only row.
    """
    bound_distances = answers.lower_distance, answers.upper_distance
    half_widths = answers.lower_half_width, answers.upper_half_width
    # The fraction of the distance to each bound that the answer's interval spans.
    fractions = [
        np.minimum(width / distance, 1)
        for width, distance in zip(half_widths, bound_distances, strict=True)
    ]

    # With a bound close on one side, errors are largest on the other.
    open_direction = np.average(
        fractions[0] - fractions[1], axis=1, weights=answers.outlier_weight, keepdims=True
    )
    weights = answers.outlier_weight * np.exp(
        constants.skill * record.log_loss
        + constants.outward * open_direction * np.tanh(answers.median)
    )

    expert_count = answers.outlier_weight.sum(1, keepdims=True)
    learned = constants.surprise * record.panel_log_error + constants.size * record.log_error
    log_widening = (
        constants.base
        + constants.few_experts / np.sqrt(expert_count)
        # Real panels give no evidence on extreme records, so this term is not extrapolated.
        + _apply_soft_limit(learned, _MAX_LEARNED_WIDENING)
    )

    def widen_half_width(width: Array, distance: Array, fraction: Array) -> Array:
        width = to_unbounded_half_width(width, distance)
        # A bound absorbs part of any widening, which `near_bound` restores.
        restored = constants.near_bound * fraction * np.maximum(log_widening, 0)
        gain = width * np.expm1(log_widening + restored)
        widened: Array = width + _apply_soft_limit(gain, answers.max_widening + width)
        return widened

    # It stays above 1, since a lower exponent would make the tails heavier than the experts'.
    sharpness = 1 + _EXCESS_SHARPNESS * np.exp(-constants.sharpening * record.panel_log_error)
    lower_width, upper_width = map(
        widen_half_width, half_widths, bound_distances, fractions, strict=True
    )
    level = compute_unsharpened_level(0.95, sharpness)
    weights /= weights.sum(1, keepdims=True)
    # A shift moves a tail in proportion to its length, which a log scale would exponentiate.
    half_width = (weights * (lower_width + upper_width) / 2).sum(1, keepdims=True)
    shift = constants.bias * record.bias / np.hypot(1, half_width / answers.max_widening)
    return StudentTMixtureBatch(
        weights,
        WarpedStudentT.from_half_widths(
            answers.median, lower_width, upper_width, bound_distances, level
        ),
        sharpness=np.broadcast_to(sharpness[:, 0], len(weights)),
        shift=shift[:, 0],
    )
