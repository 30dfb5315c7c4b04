"""Limits on how far an interval may be widened toward a stated or implied bound."""

import numpy as np
from scipy.special import ndtri

from elicit_widgets.array_types import Array

# of its distance to the bound, which a widened 5th or 95th percentile keeps
_MIN_GAP_FRACTION = 0.04
_MAX_BOUND = 1e250


def compute_implied_bounds(
    low: Array, high: Array, bounds: tuple[Array, Array], either_sign: Array
) -> tuple[Array, Array]:
    """Return `bounds` for answers from `low` to `high`, with zero in place of an infinite bound.

    An answer on one side of zero nearly always describes a quantity that cannot change sign. The
    implied bound is relaxed as the answer crosses zero, or as `either_sign` goes from 0 to 1.
    """
    width = high - low
    new_bounds = []
    for sign, percentile, bound in ((-1, low, bounds[0]), (1, high, bounds[1])):
        excess = np.maximum(sign * percentile, 0)
        relaxation = np.minimum(1, either_sign + 10 * excess / width)
        with np.errstate(divide="ignore"):
            implied = sign * (excess + relaxation * width) / (1 - relaxation)
        new_bounds.append(np.where(np.isfinite(bound), bound, implied))
    return new_bounds[0], new_bounds[1]


def move_percentile_toward_bound(
    bound: Array, requested: Array, original: Array, outward: int, level: float
) -> Array:
    """Move a percentile at `level` from `original` toward `requested`, without reaching `bound`.

    The move is exact over most of the distance to `bound`, and damped after that. The result is on
    `bound` only if `original` is. `outward` is −1 for a lower bound and 1 for an upper bound.
    """
    bound = np.clip(bound, -_MAX_BOUND, _MAX_BOUND)
    gap, requested_gap = outward * (bound - original), outward * (bound - requested)
    min_fraction = _MIN_GAP_FRACTION ** abs(ndtri(level) / ndtri(0.95))  # larger for a quartile
    damping_start, min_gap = np.sqrt(min_fraction) * gap, min_fraction * gap
    damping_width = np.maximum(damping_start - min_gap, 1e-300)
    excess = np.maximum(damping_start - requested_gap, 0)
    new_gap = min_gap + (damping_start - min_gap) * (damping_width / (damping_width + excess))
    return np.where(excess > 0, bound - outward * new_gap, requested)
