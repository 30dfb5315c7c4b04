"""The Gaussian copula: converts concordances to correlations, and completes a partial matrix."""

from collections.abc import Callable

import numpy as np
import scipy  # its slow subpackages load at their first use
from scipy.special import ndtr

from elicit_widgets.array_types import Array

CONCORDANCE_TOLERANCE = 0.005  # a smaller change in a concordance probability is negligible
_MAX_SCORE, _STEP_COUNT = 5.5, 8192  # the grid of Normal scores for quantile tables
_SCORES = np.linspace(-_MAX_SCORE, _MAX_SCORE, _STEP_COUNT + 1)
_LEVELS = ndtr(_SCORES)
_QUADRATURE_WEIGHTS = np.exp(-0.5 * _SCORES**2)


def concordance_to_correlation(concordance: Array) -> Array:
    return np.asarray(np.sin(np.pi * (concordance - 0.5)))


def correlation_to_concordance(correlation: Array) -> Array:
    return np.asarray(0.5 + np.arcsin(correlation.clip(-1, 1)) / np.pi)


class QuantileTable:
    """A quantile function tabulated at evenly spaced Normal scores, so lookups need no search."""

    def __init__(self, quantiles: Callable[[Array], Array]) -> None:
        self._values = quantiles(_LEVELS)
        self._increments = np.diff(self._values, append=self._values[-1])

    def interpolate(self, scores: Array) -> Array:
        """Return the quantiles at the Normal `scores`, by linear interpolation."""
        positions = scores * (_STEP_COUNT / (2 * _MAX_SCORE))
        positions += _STEP_COUNT / 2
        np.clip(positions, 0, _STEP_COUNT, out=positions)
        indices = positions.astype(np.intp)
        positions -= indices
        positions *= self._increments.take(indices)
        positions += self._values.take(indices)
        return positions

    def compute_mean_and_std(self, low: float, high: float) -> tuple[float, float]:
        """Return the mean and standard deviation of the values, clipped to [`low`, `high`]."""
        values = self._values.clip(low, high)
        mean = float(np.average(values, weights=_QUADRATURE_WEIGHTS))
        return mean, float(np.sqrt(np.average((values - mean) ** 2, weights=_QUADRATURE_WEIGHTS)))


def _complete_correlation_block(
    size: int, pairs: Array, correlations: Array, tolerances: Array
) -> Array:
    """Complete the correlation matrix of one connected block, by Newton's method on its inverse.

    The inverse is 0 for each pair that is not in `pairs` (Dempster 1972). A ridge penalty lets the
    result deviate from `correlations`. As it shrinks, the deviation approaches least squares.
    """
    rows, columns = np.concatenate([np.arange(size)[:, None].repeat(2, 1), pairs]).T
    target, entry_tolerances = np.r_[np.ones(size), correlations], np.r_[np.zeros(size), tolerances]
    entries, matrix, error = np.r_[np.full(size, 0.5), np.zeros(len(pairs))], np.eye(size), np.inf
    for ridge in 10.0 ** -np.arange(13):
        for _ in range(200):
            gradient = matrix[rows, columns] - target - ridge * entry_tolerances * entries
            row_vectors, column_vectors = matrix[rows], matrix[columns]
            hessian = (
                row_vectors[:, rows] * column_vectors[:, columns]
                + row_vectors[:, columns] * column_vectors[:, rows]
            )
            step = np.linalg.solve(hessian + np.diag(ridge * entry_tolerances), gradient)
            decrement = np.sqrt(2 * abs(step @ gradient))
            entries += step / (1 + decrement)  # the damping keeps the inverse positive definite
            half = scipy.sparse.coo_array((entries, (rows, columns)), (size, size)).toarray()
            matrix = np.linalg.inv(half + half.T)
            if decrement < 1e-3:
                break
        previous_error, error = error, np.abs(matrix[rows, columns] - target).max()
        if error < 1e-7 or (ridge < 1e-5 and error > 0.9 * previous_error):
            break
    scales = np.sqrt(np.diag(matrix))
    return np.asarray((matrix + matrix.T) / (2 * np.outer(scales, scales)))


def complete_correlation_matrix(
    size: int, pairs: Array, correlations: Array, tolerances: Array
) -> Array:
    """Return the maximum-determinant correlation matrix in which `pairs` have `correlations`.

    Every other pair is conditionally independent given the remaining quantities. If no such matrix
    exists, `correlations` change as little as possible, in proportion to their `tolerances`.
    """
    matrix = np.eye(size)
    matrix[pairs[:, 0], pairs[:, 1]] = matrix[pairs[:, 1], pairs[:, 0]] = correlations
    graph = scipy.sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), (size, size))
    _, blocks = scipy.sparse.csgraph.connected_components(graph, directed=False)
    for block in np.unique(blocks[pairs[:, 0]]):
        members, is_inside = np.flatnonzero(blocks == block), blocks[pairs[:, 0]] == block
        block_index = np.ix_(members, members)
        is_complete = 2 * is_inside.sum() == len(members) * (len(members) - 1)
        if not is_complete or np.linalg.eigvalsh(matrix[block_index])[0] < -1e-12:
            block_pairs = np.searchsorted(members, pairs[is_inside])
            matrix[block_index] = _complete_correlation_block(
                len(members), block_pairs, correlations[is_inside], tolerances[is_inside]
            )
    return matrix


def correlate_normal_draws_in_place(scores: Array, matrix: Array) -> Array:
    """Give independent Normal `scores` (quantity, draw) the correlation `matrix`, in place."""
    linked = np.flatnonzero(np.count_nonzero(matrix, axis=1) > 1)
    values, vectors = np.linalg.eigh(matrix[np.ix_(linked, linked)])
    root = vectors * np.sqrt(values.clip(0)) @ vectors.T
    for start in range(0, scores.shape[1], 4096):  # in chunks, to avoid a second copy
        chunk = scores[:, start : start + 4096]
        chunk[linked] = root @ chunk[linked]
    return scores
