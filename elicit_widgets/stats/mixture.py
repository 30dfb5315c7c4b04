"""Linear pools of piecewise-uniform distributions (Hanea and Nane, section 3.1)."""

import math
from collections.abc import Sequence

import numpy as np

from elicit_widgets.array_types import Array

CHUNK_SIZE = 250_000  # elements per temporary array, so that it fits in the CPU cache
_LEVEL_TOLERANCE = 1e-14
_MAX_TABULATED_EXPERTS = 96  # above this, tabulating every CDF at every knot is too slow


def build_cdf_table(knots: Array, levels: Sequence[float]) -> tuple[Array, Array]:
    """Return each question's sorted knots, and each expert's CDF at those knots.

    `knots` is by (question, expert, knot). All experts have the same first and last knot.
    """
    question_count, expert_count, _ = knots.shape
    inner = knots[..., 1:-1].reshape(question_count, -1)
    size = inner.shape[1] + 2
    order = inner.argsort(axis=1, kind="stable")
    rows = np.arange(question_count)[:, None]
    grid = np.concatenate([knots[:, 0, :1], inner[rows, order], knots[:, 0, -1:]], axis=1)

    # Each linear segment of a CDF covers a run of the grid, from its knot to the next.
    ranks = np.empty(knots.shape, dtype=np.intp)
    ranks[..., 0], ranks[..., -1] = 0, size
    ranks[..., 1:-1] = order.argsort(axis=1).reshape(question_count, expert_count, -1) + 1
    run_lengths = (ranks[..., 1:] - ranks[..., :-1]).ravel()
    probabilities = np.array([0.0, *levels, 1.0])
    segments = np.empty((3, question_count, expert_count, len(levels) + 1))
    segments[0], segments[1] = knots[..., :-1], probabilities[:-1]
    widths: Array = knots[..., 1:] - segments[0]
    widths = np.maximum(widths, 1e-200)
    segments[2] = (probabilities[1:] - probabilities[:-1]) / widths
    table, base, slope = (
        segments.reshape(3, -1)
        .repeat(run_lengths, 1)
        .reshape(3, question_count, expert_count, size)
    )
    np.subtract(grid[:, None], table, out=table)
    table *= slope
    table += base
    return grid, table


def compute_pooled_percentiles(
    knots: Array,
    knot_levels: Sequence[float],
    answered: Array,
    weights: Array,
    levels: Sequence[float],
) -> Array:
    """Return the linear pools' percentiles at `levels`, by (question, pool, level).

    `knots` (question, expert, knot) are at `knot_levels`. `weights` (question or 1, pool, expert)
    need not be normalized. The result is NaN where no expert with weight answered.
    """
    has_weight = weights.any((0, 1))
    if 0 < np.count_nonzero(has_weight) < has_weight.size:
        knots, answered, weights = (
            knots[:, has_weight],
            answered[:, has_weight],
            weights[..., has_weight],
        )
    (question_count, expert_count), pool_count, requested_levels = (
        answered.shape,
        weights.shape[1],
        np.array(levels),
    )
    is_large = expert_count > _MAX_TABULATED_EXPERTS
    chunk_size = (
        1
        if is_large
        else max(
            1,
            CHUNK_SIZE
            // max(1, max(pool_count, 3 * expert_count) * expert_count * len(knot_levels)),
        )
    )
    result = np.empty((len(levels), question_count, pool_count))
    has_missing = not answered.all()
    if not has_missing:
        weights = _normalize_weights(weights)
    for start in range(0, question_count, chunk_size):
        chunk = slice(start, start + chunk_size)
        normalized_weights = weights if len(weights) == 1 else weights[chunk]
        if has_missing:
            normalized_weights = _normalize_weights(normalized_weights * answered[chunk, None])
        if is_large:
            result[:, start] = _search_percentiles(
                knots[start], knot_levels, normalized_weights[0], requested_levels
            ).T
        else:
            grid, table = build_cdf_table(knots[chunk], knot_levels)
            result[:, chunk] = _invert_cdf(
                grid, table.mT @ normalized_weights.mT, requested_levels[:, None, None]
            )
    return result.transpose(1, 2, 0)


def _normalize_weights(weights: Array) -> Array:
    """Scale `weights` to sum to 1 over the experts, or return NaN where they sum to 0."""
    totals = weights.sum(-1, keepdims=True)
    normalized: Array = weights / np.where(totals > 0, totals, np.nan)
    return normalized


def _evaluate_cdfs(knots: Array, knot_levels: Sequence[float], points: Array) -> Array:
    """Return the CDFs at `points` by (expert, point), from `knots` by (expert, knot)."""
    widths = np.maximum(np.diff(knots), 1e-200)[..., None]
    covered = (points - knots[:, :-1, None]).clip(0, widths) / widths
    return np.asarray(np.diff([0, *knot_levels, 1]) @ covered)


def _search_percentiles(
    knots: Array, knot_levels: Sequence[float], weights: Array, levels: Array
) -> Array:
    """Return one question's percentiles by (pool, level), by a coarse-to-fine search of `knots`.

    Within a coarse cell, only the experts who have a knot there make the pool's CDF nonlinear.
    """
    grid = np.unique(knots)
    edges = np.r_[: len(grid) - 1 : math.isqrt(len(grid)), len(grid) - 1]
    coarse = weights @ _evaluate_cdfs(knots, knot_levels, grid[edges])
    cells = (coarse[:, None] >= levels[:, None] - _LEVEL_TOLERANCE).argmax(-1) - 1
    percentiles = np.full(cells.shape, np.nan)
    for cell in np.unique(cells[cells >= 0]):
        pools, level_indices = np.nonzero(cells == cell)
        points = grid[edges[cell] : edges[cell + 1] + 1]
        fractions = (points - points[0]) / (points[-1] - points[0])
        linear_basis = np.array([1 - fractions, fractions])
        nonlinear_experts = np.flatnonzero(((knots > points[0]) & (knots < points[-1])).any(1))
        expert_cdfs = _evaluate_cdfs(knots[nonlinear_experts], knot_levels, points)
        cdf = coarse[pools, cell : cell + 2] @ linear_basis
        cdf += weights[pools[:, None], nonlinear_experts] @ (
            expert_cdfs - expert_cdfs[:, [0, -1]] @ linear_basis
        )
        inverted = _invert_cdf(points[None], cdf.T[None], levels[None, None, level_indices])
        percentiles[pools, level_indices] = inverted[0, 0]
    return percentiles


def _invert_cdf(grid: Array, cdf: Array, levels: Array) -> Array:
    """Return the values on `grid` at which `cdf` (question, grid, pool) reaches `levels`.

    The level axis is first in `levels` and the result, since numpy is slow along a short last axis.
    """
    question_count, size, pool_count = cdf.shape
    is_below = cdf < (levels - _LEVEL_TOLERANCE)[:, :, None]
    grid_indices = np.add.reduce(is_below.view(np.uint8), 2, np.min_scalar_type(size)).astype(
        np.intp
    )
    grid_indices += np.arange(0, question_count * size, size)[:, None]
    cdf_indices = grid_indices * pool_count
    cdf_indices += np.arange(pool_count)
    upper_cdf, high = cdf.take(cdf_indices), grid.take(grid_indices)
    # A level that falls on a knot is that knot exactly, so a truth on it keeps its bin.
    excess = upper_cdf - levels
    excess *= excess > _LEVEL_TOLERANCE
    excess /= np.maximum(upper_cdf - cdf.take(cdf_indices - pool_count), 1e-300)
    quantiles: Array = high - excess * (high - grid.take(grid_indices - 1))
    return quantiles
