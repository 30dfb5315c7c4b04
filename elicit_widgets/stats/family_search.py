"""Fits parametric families to many judgements at once, by damped Gauss-Newton steps.

A judgement is a set of points on a CDF. A variant is a distribution family or its mirror image.
Each (variant, judgement, starting point) is a row of one batch, since numpy's cost is per call.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from elicit_widgets.array_types import Array
from elicit_widgets.stats.families import FamilyVariant

CRITERIA = ("normal-score", "probability")
_DIFFERENCE_STEP = 1e-6
_DIFFERENCE_OFFSETS = np.array([[0, 0], [_DIFFERENCE_STEP, 0], [0, _DIFFERENCE_STEP]])[:, None]
_MAX_ITERATIONS = 100
# An unsuitable family drifts past a bound with negligible improvement. Its search stops
# when truncation retains less than this fraction of its mass.
_MIN_RETAINED_MASS = 0.05
# A fit must put this share of the stated tail probability beyond a percentile that is on a bound.
_MIN_TAIL_SHARE = 0.6
_MAX_LOG_CENTER = 690.0  # beyond this, a scale parameter overflows


class CdfPointBatch(NamedTuple):
    """Points on cumulative distributions, by (judgement, point), padded with NaN.

    Attributes:
        bounds: The stated bounds by (judgement, side), infinite where there is none.
        implied_bounds: `bounds`, with 0 on a side where zero is only assumed to be a bound.
    """

    values: Array
    levels: Array
    bounds: Array
    implied_bounds: Array


class FamilyFits(NamedTuple):
    """Fit results by (variant, judgement), where a variant is a family or its mirror image.

    A value of the quantity is `origin` + `span` × the family's variable.

    Attributes:
        cost: The criterion's sum of squares. It is infinite where the variant is unsuitable.
        misfit: The largest error in cumulative probability, over all of the points.
        first, second: The family's two parameters.
        truncation_levels: The CDF values at which the family is truncated, along a last axis.
        outside_mass: The family's probability beyond the implied bounds, before truncation.
    """

    cost: Array
    misfit: Array
    first: Array
    second: Array
    origin: Array
    span: Array
    truncation_levels: Array
    outside_mass: Array


class _FamilyTraitColumns(NamedTuple):
    """The attributes of distribution families and their mirror images, as column vectors."""

    is_line: Array
    is_unit: Array
    is_exponential: Array
    is_heavy_tailed: Array
    is_mirrored: Array
    min_spread: Array


@cache
def _build_family_trait_columns(variants: tuple[FamilyVariant, ...]) -> _FamilyTraitColumns:
    rows = [
        (
            family.support == "line",
            family.support == "unit",
            family.is_exponential,
            family.is_heavy_tailed,
            is_mirrored,
            family.min_spread,
        )
        for family, is_mirrored in variants
    ]
    return _FamilyTraitColumns(*(np.array(column)[:, None] for column in zip(*rows, strict=True)))


def _compute_origins_and_spans(
    traits: _FamilyTraitColumns, judgements: CdfPointBatch
) -> tuple[Array, Array]:
    """Return each fit's origin and span, which are not finite where a required bound is missing."""
    lower, upper = judgements.implied_bounds.T
    origin = np.where(traits.is_line, 0.0, np.where(traits.is_mirrored, upper, lower))
    return origin, np.where(traits.is_unit, upper - lower, 1.0 - 2 * traits.is_mirrored)


class _GaussNewtonSolver:
    """A batch of least-squares problems, with rows sorted by family variant.

    Each row of `x` holds a judgement's points, followed by its two implied bounds.
    """

    def __init__(
        self, variants: Sequence[FamilyVariant], judgements: CdfPointBatch, criterion: str
    ) -> None:
        self.families = [variant.family for variant in variants]
        self.uses_probability_criterion = criterion == "probability"
        self.traits = traits = _build_family_trait_columns(tuple(variants))
        self.origin, self.span = origin, span = _compute_origins_and_spans(traits, judgements)
        is_line, is_unit, is_exponential = (
            trait[..., None] for trait in (traits.is_line, traits.is_unit, traits.is_exponential)
        )
        is_mirrored = span[..., None] < 0

        bounds = np.where(
            is_mirrored, judgements.implied_bounds[:, ::-1], judgements.implied_bounds
        )
        points = np.broadcast_to(judgements.values, (*origin.shape, judgements.values.shape[1]))
        x = (np.concatenate([points, bounds], axis=-1) - origin[..., None]) / span[..., None]
        logs = np.log(x)
        transformed = np.where(is_line, x, logs - np.where(is_unit, np.log1p(-x), 0))[..., :-2]
        levels = np.where(is_mirrored, 1 - judgements.levels, judgements.levels)
        is_inside = np.isfinite(transformed) & np.isfinite(origin + span)[..., None]
        # SHELF does not truncate, and the "probability" criterion exists to reproduce its fits.
        is_hard = np.isfinite(judgements.bounds) & (not self.uses_probability_criterion)
        is_truncated = np.where(is_mirrored, is_hard[:, ::-1], is_hard)

        # A variant is fitted to all of the points or not at all, so that no point is dropped.
        has_all_points = (is_inside | np.isnan(points)).all(-1)
        self.is_feasible = has_all_points & (
            np.fmax.reduce(transformed, -1) > np.fmin.reduce(transformed, -1)
        )
        variant_indices, _ = np.nonzero(self.is_feasible)
        center, spread = self._compute_starting_points(
            transformed[self.is_feasible], levels[self.is_feasible], is_inside[self.is_feasible]
        )
        self.start_count = center.shape[1]
        self.center: Array = center.ravel()
        self.spread: Array = spread.ravel()
        self.variant_indices = variant_indices.repeat(self.start_count)
        self.x, self.levels, self.is_inside, self.is_truncated = (
            part[self.is_feasible].repeat(self.start_count, axis=0)
            for part in (np.where(is_exponential, logs, x), levels, is_inside, is_truncated)
        )
        self.targets = self.levels if self.uses_probability_criterion else ndtri(self.levels)

    def _compute_starting_points(
        self, transformed: Array, levels: Array, is_inside: Array
    ) -> tuple[Array, Array]:
        """Return the center and spread of the least-squares Normal through all the points.

        SHELF's criterion has a local minimum for each tail that a fit can ignore, so for that
        criterion, subsets of the points give further starting points.
        """
        is_used = is_inside[:, None]
        if self.uses_probability_criterion:
            rank, count = is_inside.cumsum(1), is_inside.sum(1, keepdims=True)
            half = np.maximum(count // 2 + 1, 2)
            subsets = is_inside, rank <= half, rank > count - half, (rank == 1) | (rank == count)
            is_used = np.stack(subsets, axis=1) & is_used
        values, scores = (
            np.where(is_used, array[:, None], 0) for array in (transformed, ndtri(levels))
        )
        size = is_used.sum(-1)
        mean_value, mean_score = values.sum(-1) / size, scores.sum(-1) / size
        centered_scores = is_used * (scores - mean_score[..., None])
        spread = (centered_scores * (values - mean_value[..., None])).sum(-1) / (
            centered_scores * centered_scores
        ).sum(-1)
        return mean_value - spread * mean_score, spread

    def compute_parameters_and_cdfs(
        self, rows: Array, offsets: Array
    ) -> tuple[Array, Array, Array, Array]:
        """Return both parameters, and the CDF at the points and at the bounds.

        `offsets` (perturbation, row, 2) is relative to each row's starting point.
        """
        start_center: Array = self.center[rows, None]
        start_spread: Array = self.spread[rows, None]
        center = start_center + start_spread * offsets[..., :1]
        spread = start_spread * np.exp(offsets[..., 1:])
        x, probabilities = self.x[rows], np.empty((*offsets.shape[:2], self.x.shape[1]))
        first, second = np.empty((2, *center.shape))
        edges = np.searchsorted(
            self.variant_indices[rows], np.arange(len(self.families) + 1)
        ).tolist()
        for family, start, stop in zip(self.families, edges, edges[1:], strict=False):
            if start < stop:
                family_slice = np.s_[:, start:stop]
                first[family_slice], second[family_slice] = parameters = (
                    family.match_parameters_to_normal(center[family_slice], spread[family_slice])
                )
                probabilities[family_slice] = family.cdf(x[start:stop], *parameters)
        return first[..., 0], second[..., 0], probabilities[..., :-2], probabilities[..., -2:]

    def is_computable(self, rows: Array, offsets: Array) -> Array:
        """Return whether floating point can evaluate the family of each of `rows` at `offsets`."""
        variant_indices, spread = self.variant_indices[rows], self.spread[rows]
        center = self.center[rows] + spread * offsets[:, 0]
        is_in_range = self.traits.is_line[variant_indices, 0] | (np.abs(center) < _MAX_LOG_CENTER)
        is_resolved = spread * np.exp(offsets[:, 1]) > self.traits.min_spread[variant_indices, 0]
        return np.asarray(is_in_range & is_resolved)

    def truncate_probabilities(
        self, rows: Array, probabilities: Array, bound_levels: Array
    ) -> tuple[Array, Array]:
        """Return `probabilities` rescaled for truncation, and the truncation levels that apply."""
        bound_levels = np.where(self.is_truncated[rows], bound_levels, (0, 1))
        low, high = bound_levels[..., :1], bound_levels[..., 1:]
        rescaled: Array = (probabilities - low) / (high - low)
        return rescaled, bound_levels

    def compute_residuals(self, rows: Array, offsets: Array) -> tuple[Array, Array]:
        """Return the residuals at `offsets`, and the mass left by truncation at `offsets[0]`."""
        probabilities, bound_levels = self.truncate_probabilities(
            rows, *self.compute_parameters_and_cdfs(rows, offsets)[2:]
        )
        fitted = (
            probabilities
            if self.uses_probability_criterion
            else ndtri(probabilities.clip(1e-300, 1 - 1e-16))
        )
        residuals = np.where(self.is_inside[rows], fitted - self.targets[rows], 0)
        return residuals, bound_levels[0, :, 1] - bound_levels[0, :, 0]

    def minimize_costs(self) -> tuple[Array, Array]:
        """Return each row's best offset from its starting point, and the cost at that offset."""
        count = len(self.center)
        best, step = np.zeros((2, count, 2))
        cost, rows = np.full(count, np.inf), np.arange(count)
        min_gain = 1e-10 if self.uses_probability_criterion else 1e-6
        for _ in range(_MAX_ITERATIONS):
            trial = best[rows] + step[rows]
            residuals, retained_mass = self.compute_residuals(rows, trial + _DIFFERENCE_OFFSETS)
            residuals[1:] = (residuals[1:] - residuals[0]) / _DIFFERENCE_STEP
            (trial_cost, grad_a, grad_b), (_, aa, ab), (_, _, bb) = np.einsum(
                "irk,jrk->ijr", residuals, residuals
            )
            aa, bb = aa * (1 + 1e-9), bb * (1 + 1e-9)
            newton = np.array([ab * grad_b - bb * grad_a, ab * grad_a - aa * grad_b]) / (
                aa * bb - ab * ab
            )
            predicted_gain = -(newton[0] * grad_a + newton[1] * grad_b)
            newton /= np.maximum(1, np.abs(newton).max(0))
            is_better = trial_cost < cost[rows]
            best[rows[is_better]], cost[rows[is_better]] = trial[is_better], trial_cost[is_better]
            step[rows] = steps = np.where(is_better, newton, step[rows].T / 3).T
            is_done = is_better & ~(
                (predicted_gain > min_gain * trial_cost + 1e-20)
                & (retained_mass > _MIN_RETAINED_MASS)
            )
            rows = rows[~is_done & (np.abs(steps).max(1) > 1e-7)]
            if not len(rows):
                break
        return best, cost


def fit_families(
    variants: Sequence[FamilyVariant], judgements: CdfPointBatch, criterion: str
) -> FamilyFits:
    """Fit each distribution family in `variants` to each set of CDF points in `judgements`.

    `criterion` is the scale of the least-squares errors: "normal-score" or "probability".
    """
    with np.errstate(all="ignore"):
        solver = _GaussNewtonSolver(variants, judgements, criterion)
        offsets, costs = solver.minimize_costs()
        by_start = costs.reshape(-1, solver.start_count)
        rows = by_start.argmin(1) + solver.start_count * np.arange(len(by_start))
        first, second, probabilities, bound_levels = (
            array[0] for array in solver.compute_parameters_and_cdfs(rows, offsets[None, rows])
        )
        probabilities, truncation_levels = solver.truncate_probabilities(
            rows, probabilities, bound_levels
        )
        is_computable = solver.is_computable(rows, offsets[rows]) & (second > 1e-300)
    levels, x = solver.levels[rows], solver.x[rows]
    misfit = np.where(solver.is_inside[rows], np.abs(probabilities - levels), 0).max(1)
    drops_lower_tail = (x[:, :-2] == x[:, -2:-1]) & (probabilities < _MIN_TAIL_SHARE * levels)
    drops_upper_tail = (x[:, :-2] == x[:, -1:]) & (
        1 - probabilities < _MIN_TAIL_SHARE * (1 - levels)
    )
    is_valid = np.isfinite([misfit, first, second]).all(0) & is_computable
    is_valid &= ~(drops_lower_tail | drops_upper_tail).any(1)

    def scatter_rows(values: Array, fill_value: float) -> Array:
        result = np.full((*solver.is_feasible.shape, *values.shape[1:]), fill_value)
        result[solver.is_feasible] = values
        return result

    return FamilyFits(
        scatter_rows(np.where(is_valid, costs[rows], np.inf), np.inf),
        scatter_rows(misfit, np.nan),
        scatter_rows(first, np.nan),
        scatter_rows(second, np.nan),
        solver.origin,
        solver.span,
        scatter_rows(truncation_levels, np.nan),
        scatter_rows(bound_levels[:, 0] + 1 - bound_levels[:, 1], np.nan),
    )


def select_best_family_indices(
    variants: Sequence[FamilyVariant], fits: FamilyFits, criterion: str
) -> Array:
    """Return for each judgement the index in `variants` of the best-fitting family, or −1.

    Families that respect the bounds are preferred, and heavy-tailed ones are penalized.
    """
    max_outside_mass = 1e-9 if criterion == "probability" else 0.01  # the other criterion truncates
    traits = _build_family_trait_columns(tuple(variants))
    penalty = 1.0 + traits.is_heavy_tailed
    if criterion != "probability":  # between two bounds, prefer the beta in a near tie
        penalty = np.where(traits.is_unit, 0.5, penalty)
    cost = fits.cost * penalty + 1e-9 * np.arange(len(variants))[:, None]
    ranking_cost = np.where(fits.outside_mass <= max_outside_mass, cost, 1e9 + cost)
    return np.asarray(np.where(np.isfinite(cost).any(0), ranking_cost.argmin(0), -1))
