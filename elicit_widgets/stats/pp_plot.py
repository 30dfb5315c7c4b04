"""Probability-probability plots (Prava, section 3.3.4)."""

from functools import lru_cache

import numpy as np
from scipy.special import betainc, betaincinv

from elicit_widgets.array_types import Array


def compute_plotting_positions(n: int) -> Array:
    """Return the plotting positions of `n` order statistics (eq. 3.5, with a = 0.4)."""
    return (np.arange(1, n + 1) - 0.4) / (n + 0.2)


def compute_pp_rmse(truth_levels: Array) -> Array:
    """Return the P-P plot's RMSE (eq. 3.7), over the last axis of `truth_levels`."""
    errors = np.sort(truth_levels, axis=-1) - compute_plotting_positions(truth_levels.shape[-1])
    rmse: Array = np.sqrt(np.mean(errors**2, axis=-1))
    return rmse


@lru_cache(maxsize=64)
def compute_pp_confidence_band(n: int) -> tuple[Array, Array]:
    """Return the band that contains a calibrated expert's entire P-P curve with probability 90%.

    All `n` order statistics get the same tail probability, which a seeded simulation determines.
    """
    rank = np.arange(1, n + 1)
    curves = np.sort(np.random.default_rng(0).random((2000, n)), axis=1)
    probabilities = betainc(rank, n + 1 - rank, curves)
    tail = np.quantile(np.minimum(probabilities, 1 - probabilities).min(axis=1), 0.1)
    return betaincinv(rank, n + 1 - rank, tail), betaincinv(rank, n + 1 - rank, 1 - tail)
