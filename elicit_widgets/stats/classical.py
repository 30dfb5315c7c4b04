"""Cooke's Classical Model, batched over subsets of the seed questions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from elicit_widgets.array_types import Array
from elicit_widgets.stats import scores
from elicit_widgets.stats.assessments import PercentileAssessments
from elicit_widgets.stats.bounds import move_percentile_toward_bound
from elicit_widgets.stats.mixture import compute_pooled_percentiles

TIE_TOLERANCE = 1e-9  # scores within this relative difference differ only by rounding error
# an answer with more probability in a tail is extended to `_EXTENDED_LEVEL`
_MAX_TAIL_PROBABILITY = 0.1
_EXTENDED_LEVEL = 0.05
_PER_QUESTION_FIELDS = (
    "values",
    "truths",
    "overshoot",
    "bounds",
    "fixed_range",
    "log",
    "signed",
    "tie_offsets",
)


class ClassicalScores(NamedTuple):
    """The Classical Model's scores of experts or pools. The last axis of `counts` is the bin."""

    calibration: Array
    information: Array
    counts: Array


def needs_tail_extension(levels: tuple[float, ...]) -> bool:
    """Return whether over 10% of the probability lies beyond an outer level, as for quartiles."""
    return max(levels[0], 1 - levels[-1]) > _MAX_TAIL_PROBABILITY + 1e-9


def _move_level_axis_first(percentiles: Array) -> Array:
    """Move the last axis of `percentiles` to the front, faster than `np.moveaxis` does."""
    return percentiles.transpose(-1, *range(percentiles.ndim - 1))


def divide_or_nan(numerator: Array, denominator: Array) -> Array:
    """Divide `numerator` by `denominator`, giving NaN for 0 / 0 without a warning."""
    with np.errstate(invalid="ignore"):
        return numerator / denominator


@dataclass(frozen=True)
class ClassicalModel:
    """A panel's percentiles on the analysis scale. Every question has at least one answer."""

    values: Array  # (question, expert, level), NaN where there is no answer
    truths: Array  # NaN for targets
    levels: tuple[float, ...]
    overshoot: Array  # (question, side), as are `bounds` and `fixed_range`
    bounds: Array
    fixed_range: Array  # NaN where the intrinsic range is not set
    log: Array  # by question, as is `signed`
    signed: Array  # whether the quantity can take either sign on the analysis scale
    tie_offsets: Array  # shaped like `values`: how far each tied value was moved within its cell
    power: float = 1.0
    extends_tails: bool = False

    def select_questions(self, mask: Array) -> Self:
        """Return the model restricted to the questions where `mask` is true."""
        fields: dict[str, Any] = {
            name: getattr(self, name).compress(mask, 0) for name in _PER_QUESTION_FIELDS
        }
        return replace(self, **fields)

    def select_experts(self, experts: Array) -> Self:
        """Return the model restricted to `experts` and the questions that they answered."""
        subset = replace(
            self, values=self.values[:, experts], tie_offsets=self.tie_offsets[:, experts]
        )
        return subset.select_questions(subset.answered_mask.sum(1) > 0)

    @cached_property
    def seed_submodel(self) -> Self:
        """The model restricted to the seed questions."""
        is_target = np.isnan(self.truths)
        return self.select_questions(~is_target) if is_target.any() else self

    @cached_property
    def without_truths(self) -> Self:
        """A copy with every truth removed, so that no intrinsic range depends on a truth."""
        return replace(self, truths=np.full_like(self.truths, np.nan))

    @cached_property
    def tie_adjusted_truths(self) -> Array:
        """The truths, with any on a tie moved to the mean of the tie's spread percentiles."""
        is_tied = (np.abs(self.tie_offsets) > 0).any(-1, keepdims=True)
        is_hit = is_tied & np.isclose(
            self.values - self.tie_offsets, self.truths[:, None, None], 1e-12, 0
        )
        offsets = np.where(is_hit, self.tie_offsets, 0).sum((1, 2)) / np.maximum(
            is_hit.sum((1, 2)), 1
        )
        return np.asarray(self.truths + offsets)

    @cached_property
    def bin_probabilities(self) -> Array:
        return scores.compute_bin_probabilities(self.levels)

    @cached_property
    def answered_mask(self) -> Array:
        """A mask by (question, expert) that is true where there is an answer."""
        return ~np.isnan(self.values[..., 0])

    @cached_property
    def assessments(self) -> PercentileAssessments:
        """The answers by (question, expert), with the analysis scale treated as linear."""
        is_log = np.zeros((len(self.values), 1), dtype=bool)
        return PercentileAssessments(
            self.values, self.levels, is_log, self.bounds[:, None], self.signed[:, None]
        )

    @cached_property
    def with_extended_tails(self) -> Self:
        """The model used for pooling, with extrapolated 5th and 95th percentiles if needed.

        If `extends_tails` is set, levels such as quartiles gain those of a Normal distribution.
        """
        if not (self.extends_tails and needs_tail_extension(self.levels)):
            return self
        assessments, levels, parts = self.assessments, list(self.levels), [self.values]
        for side, outward, level in ((0, -1, _EXTENDED_LEVEL), (-1, 1, 1 - _EXTENDED_LEVEL)):
            if min(self.levels[side], 1 - self.levels[side]) <= _MAX_TAIL_PROBABILITY + 1e-9:
                continue
            outer_percentile, fixed = self.values[..., side], self.fixed_range[:, side, None]
            extrapolated = assessments.median + (outer_percentile - assessments.median) * ndtri(
                level
            ) / ndtri(self.levels[side])
            bound = np.where(
                outward * (fixed - outer_percentile) > 0,
                fixed,
                assessments.get_implied_bounds()[side],
            )
            index = 0 if side == 0 else len(levels)
            parts.insert(
                index,
                move_percentile_toward_bound(bound, extrapolated, outer_percentile, outward, level)[
                    ..., None
                ],
            )
            levels.insert(index, level)
        return replace(self, values=np.concatenate(parts, axis=-1), levels=tuple(levels))

    @cached_property
    def stated_range(self) -> Array:
        """The lowest and highest percentile of any expert, by (question, side)."""
        lows, highs = self.values[..., 0], self.values[..., -1]
        return np.array([np.fmin.reduce(lows, axis=1), np.fmax.reduce(highs, axis=1)]).T

    @property
    def stated_range_widths(self) -> Array:
        """The width of `stated_range`, by (question, 1)."""
        return self.stated_range[:, 1:] - self.stated_range[:, :1]

    @cached_property
    def intrinsic_range(self) -> Array:
        """The intrinsic range by (question, side).

        It extends past any limit that an answer is on.
        """
        # Negating the lower limits makes both sides one case, in which larger is further out.
        outward = np.array([-1.0, 1.0])
        stated_range = self.stated_range * outward
        extent = np.fmax(stated_range, self.truths[:, None] * outward)
        limits: Array = extent + self.overshoot * (extent[:, :1] + extent[:, 1:])
        bounds, fixed = self.bounds * outward, self.fixed_range * outward
        np.minimum(limits, bounds, out=limits, where=bounds > stated_range)
        np.copyto(limits, fixed, where=(fixed > stated_range) & (fixed >= extent))
        limits *= outward
        return limits

    @cached_property
    def knots(self) -> Array:
        """The percentiles with the intrinsic range's limits added, by (question, expert, knot).

        A missing answer has all of its percentiles at the upper limit, and never gets any weight.
        """
        knots = np.empty((*self.answered_mask.shape, len(self.levels) + 2))
        knots[..., 1:-1] = np.fmin(self.values, self.intrinsic_range[:, 1:, None])
        knots[..., 0], knots[..., -1] = self.intrinsic_range[:, :1], self.intrinsic_range[:, 1:]
        return knots

    @cached_property
    def information(self) -> Array:
        """The information scores by (question, expert), with 0 where there is no answer."""
        return self.compute_information(self.values)

    def compute_information(self, percentiles: Array) -> Array:
        """Return the information scores of `percentiles` (question, expert or pool, level)."""
        knots = np.empty((len(self.levels) + 2, *percentiles.shape[:-1]))
        knots[1:-1] = _move_level_axis_first(percentiles)
        low, high, lowest, highest = (
            knots[1],
            knots[-2],
            self.intrinsic_range[:, :1],
            self.intrinsic_range[:, 1:],
        )
        # A predictive pool can exceed the intrinsic range, which is then extended to contain it.
        margin = 0.1 * (high - low)
        knots[0] = np.where(low <= lowest, low - margin, lowest)
        knots[-1] = np.where(high >= highest, high + margin, highest)
        information: Array = np.fmax(
            scores.compute_information_score(knots, self.bin_probabilities), 0
        )
        return information

    def one_hot_encode_truth_bins(self, percentiles: Array) -> Array:
        """Return an array (bin, question, column) that is 1 in the truth's bin of `percentiles`."""
        return scores.one_hot_encode_truth_bins(
            _move_level_axis_first(percentiles), self.truths[:, None]
        )

    def compute_scaled_pinball_losses(self, percentiles: Array) -> Array:
        """Return the pinball loss of `percentiles`, divided by the width of `stated_range`."""
        return (
            scores.compute_pinball_loss(percentiles, self.truths[:, None], self.levels)
            / self.stated_range_widths
        )

    def pool_percentiles(self, weights: Array) -> Array:
        """Return the linear pools' percentiles by (question, pool, level).

        `weights` is by (pool, question or 1, expert).
        """
        knots, knot_levels = self.with_extended_tails.knots, self.with_extended_tails.levels
        return compute_pooled_percentiles(
            knots, knot_levels, self.answered_mask, weights.swapaxes(0, 1), self.levels
        )

    def normalize_weights(self, weights: Array) -> Array:
        """Scale `weights` to sum to 1 over each question's respondents, or NaN if they sum to 0."""
        answered_weights = weights * self.answered_mask
        return divide_or_nan(answered_weights, answered_weights.sum(-1, keepdims=True))


class SeedSubsetScorer:
    """Scores experts and pools on each row of `subsets`, which is a mask over the seeds."""

    def __init__(self, panel: ClassicalModel, subsets: Array | None = None) -> None:
        self.seed_submodel = seeds = panel.seed_submodel
        self.subsets = np.ones((1, len(seeds.truths))) if subsets is None else subsets
        self.answer_counts = self.subsets @ seeds.answered_mask
        sizes = self.subsets.sum(1, keepdims=True)
        self.is_eligible = (2 * self.answer_counts >= sizes) & (self.answer_counts > 0)
        self.min_answer_counts = np.where(self.is_eligible, self.answer_counts, sizes).min(
            1, keepdims=True
        )

    @cached_property
    def expert_scores(self) -> ClassicalScores:
        """The experts' scores by (subset, expert)."""
        seeds = self.seed_submodel
        counts = (self.subsets @ seeds.one_hot_encode_truth_bins(seeds.values)).transpose(1, 2, 0)
        terms = self.subsets.T[..., None] * seeds.information[:, None]
        return self._compute_classical_scores(counts, terms, self.min_answer_counts)

    def score_pools(
        self, percentiles: Array, subsets: Array | slice = slice(None)
    ) -> ClassicalScores:
        """Score `percentiles` (seed, pool, level), each pool on its corresponding subset."""
        masks = self.subsets[subsets].T
        counts = (masks * self.seed_submodel.one_hot_encode_truth_bins(percentiles)).sum(1).T
        terms = masks * self.seed_submodel.compute_information(percentiles)
        return self._compute_classical_scores(counts, terms, self.min_answer_counts[subsets, 0])

    def _compute_classical_scores(
        self, counts: Array, information_by_seed: Array, min_answer_counts: Array
    ) -> ClassicalScores:
        answer_counts = counts.sum(-1)
        effective_seed_count = self.seed_submodel.power * np.minimum(
            min_answer_counts, answer_counts
        )
        # `cumsum` rounds the same for any column count, so a one-expert pool equals its expert.
        total = information_by_seed.cumsum(0)[-1:].sum(0)
        calibration = scores.compute_calibration_score(
            counts, self.seed_submodel.bin_probabilities, effective_seed_count
        )
        return ClassicalScores(calibration, divide_or_nan(total, answer_counts), counts)

    def get_thresholded_calibration(self, alphas: Array) -> Array:
        """Return calibration by (subset, alpha, expert), with 0 if ineligible or below `alphas`."""
        calibration = np.where(self.is_eligible, self.expert_scores.calibration, 0)[:, None]
        return np.where(calibration >= alphas[..., None] * (1 - TIE_TOLERANCE), calibration, 0)
