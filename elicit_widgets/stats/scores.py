"""Scores of stated percentiles: Cooke's calibration and information, and the pinball loss."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import chdtrc, gammaln, xlogy

from elicit_widgets.array_types import Array

_MAX_OUTCOME_COUNT = 2_000_000


def compute_bin_probabilities(levels: Sequence[float]) -> Array:
    """Return the probabilities of the bins that `levels` divide a distribution into."""
    return np.subtract([*levels, 1.0], [0.0, *levels])


def one_hot_encode_truth_bins(percentiles: Array, truths: Array) -> Array:
    """Return a one-hot encoding of each truth's bin, along the first (level) axis of `percentiles`.

    A truth equal to a percentile is in the bin below it, and NaN is in no bin.
    """
    is_exceeded = np.zeros((len(percentiles) + 2, *percentiles.shape[1:]))
    is_exceeded[0], is_exceeded[1:-1] = ~np.isnan(percentiles[0] + truths), percentiles < truths
    hits: Array = is_exceeded[:-1] - is_exceeded[1:]
    return hits


def compute_calibration_score(
    counts: Array, probabilities: Array, effective_seed_count: Array | float
) -> Array:
    """Return the calibration score of bin `counts` (Hanea and Nane, eq. 1), or NaN for no seeds."""
    with np.errstate(invalid="ignore"):
        frequencies = counts / counts.sum(-1, keepdims=True)
    statistic = (
        2
        * effective_seed_count
        * np.maximum(xlogy(frequencies, frequencies / probabilities).sum(-1), 0)
    )
    # The floor keeps weights defined when every score underflows.
    score: Array = np.maximum(chdtrc(len(probabilities) - 1, statistic), 1e-300)
    return score


def compute_information_score(knots: Array, probabilities: Array) -> Array:
    """Return the information score (Hanea and Nane, eq. 2).

    The first axis of `knots` holds the percentiles between the limits of the intrinsic range.
    """
    log_widths = np.log(np.maximum((knots[1:] - knots[:-1]) / (knots[-1] - knots[0]), 1e-300))
    score: Array = probabilities @ np.log(probabilities) - sum(
        map(np.multiply, probabilities, log_widths, strict=True)
    )
    return score


def compute_pinball_loss(percentiles: Array, truths: Array, levels: Sequence[float]) -> Array:
    """Return the pinball loss of `percentiles` against `truths`, summed over `levels`."""
    errors = truths[..., None] - percentiles
    loss: Array = (errors * (np.asarray(levels) - (errors < 0))).sum(-1)
    return loss


def _enumerate_multinomial_outcomes(
    n: int, probabilities: tuple[float, ...]
) -> list[tuple[Array, Array]]:
    """For each total from 0 to `n`, list the statistic and log weight of every split into bins."""
    counts = np.arange(n + 1)
    totals, statistics, log_weights = np.zeros(1, dtype=int), np.zeros(1), np.zeros(1)
    for probability in probabilities:
        old, new = np.nonzero(totals[:, None] + counts <= n)
        totals = totals[old] + new
        statistics = statistics[old] + xlogy(counts, counts / (n * probability))[new]
        log_weights = log_weights[old] + (counts * math.log(probability) - gammaln(counts + 1))[new]
    order = np.lexsort((statistics, totals))
    groups = np.split(order, np.searchsorted(totals[order], counts[1:]))
    return [(statistics[group], log_weights[group]) for group in groups]


@lru_cache(maxsize=16)
def _enumerate_outcome_halves(
    n: int, probabilities: tuple[float, ...]
) -> list[tuple[Array, Array, Array, Array]]:
    """Enumerate the multinomial outcomes of `n` truths separately for each half of the bins.

    The statistic is additive over bins, so the two short lists represent all of the outcomes.
    """
    middle = len(probabilities) // 2
    firsts, seconds = (
        _enumerate_multinomial_outcomes(n, probabilities[:middle]),
        _enumerate_multinomial_outcomes(n, probabilities[middle:])[::-1],
    )
    halves = []
    for (first, first_weights), (second, weights) in zip(firsts, seconds, strict=True):
        tails = np.r_[np.exp(weights - weights.max())[::-1].cumsum()[::-1], 0]
        halves.append(
            (first, np.exp(first_weights + weights.max() + gammaln(n + 1)), second, tails)
        )
    return halves


def compute_exact_calibration(counts: Array, probabilities: Array) -> Array:
    """Return the exact multinomial p-value of the calibration statistic, by row of `counts`.

    A row with too many seeds to enumerate gets the chi-square approximation.
    """
    sizes = counts.sum(-1)
    scores = compute_calibration_score(counts, probabilities, sizes)
    for n in map(int, np.unique(sizes[sizes > 0])):
        half = (len(probabilities) + 1) // 2
        if math.comb(n + half, half) > _MAX_OUTCOME_COUNT:
            continue  # with hundreds of seeds, the chi-square approximation is accurate
        rows = sizes == n
        observed = (
            xlogy(counts[rows], counts[rows] / (n * probabilities)).sum(-1, keepdims=True) - 1e-9
        )
        scores[rows] = sum(
            tails[np.searchsorted(second, observed - first)] @ weights
            for first, weights, second, tails in _enumerate_outcome_halves(n, tuple(probabilities))
        )
    return scores.clip(1e-300, 1)
