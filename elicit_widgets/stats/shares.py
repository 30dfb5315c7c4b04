"""Sampling of shares, which are quantities that sum to a fixed total."""

import numpy as np

from elicit_widgets.array_types import Array


def compute_constant_sum_correlation(standard_deviations: Array) -> Array:
    """Return a Dirichlet-form correlation matrix that makes the shares' sum nearly constant.

    Shares with these `standard_deviations` then need little rescaling, and keep their marginals.
    """
    variances = np.maximum(standard_deviations / (standard_deviations.max() or 1), 1e-4) ** 2
    proportions = variances / variances.sum()
    for _ in range(200):  # iterate until variances ∝ proportions × (1 − proportions)
        proportions = variances / (1 - proportions)
        proportions = (proportions / proportions.sum()).clip(1e-9, 1 - 1e-9)
    odds = np.sqrt(proportions / (1 - proportions))
    matrix: Array = -np.outer(odds, odds).clip(0, 1)
    np.fill_diagonal(matrix, 1)
    return matrix


def scale_to_total(total: float, draws: Array, lows: Array, highs: Array) -> Array:
    """Scale each column of `draws` (share, draw) to sum to `total`, within `lows` and `highs`."""
    resolution = np.spacing(total + np.abs(lows).sum())  # sums of its multiples are exact
    lows, highs = (
        np.ceil(lows / resolution)[:, None] * resolution,
        np.floor(highs / resolution)[:, None] * resolution,
    )
    excess = draws.clip(lows, highs) - lows
    sums = excess.sum(0)
    excess *= (total - lows.sum()) / np.where(sums > 0, sums, 1)
    shares = np.minimum(lows + excess, highs)
    headroom = highs - shares
    shares += headroom * (total - shares.sum(0)) / headroom.sum(0)
    shares = (np.round(shares / resolution) * resolution).clip(lows, highs)
    remainder = total - shares.sum(0)
    adjusted_indices = np.where(remainder > 0, highs - shares, shares - lows).argmax(0)
    shares[adjusted_indices, np.arange(len(remainder))] += remainder
    return np.asarray(shares)


def fit_dirichlet(means: Array, standard_deviations: Array) -> Array:
    """Return Dirichlet parameters for the normalized `means`.

    The concentration is fitted to `standard_deviations` by least squares.
    """
    means = means / means.sum()
    unit_deviations = np.sqrt(means * (1 - means))
    concentration = (
        unit_deviations @ unit_deviations / (unit_deviations @ standard_deviations)
    ) ** 2 - 1
    return np.asarray(means * concentration)
