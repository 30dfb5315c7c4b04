"""A smooth, heavy-tailed distribution for each answer, and weighted mixtures of them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from elicit_widgets.array_types import Array
from elicit_widgets.stats.mixture import CHUNK_SIZE

_EPSILON = 1e-30
_MAX_ASINH = 60.0  # the search limit for asinh(x)
_TOLERANCE = 1e-12
_MAX_ITERATIONS = 100


def to_unbounded_half_width(bounded_half_width: Array, bound_distance: Array) -> Array:
    """Return the half-width that the bound transform of `WarpedStudentT` maps to the given one.

    `bound_distance` is from the median to the bound. A percentile in the last tenth of that
    distance is not matched exactly, which keeps the tail from concentrating at the bound.
    """
    half_width: Array = bounded_half_width / np.sqrt(
        1 - np.minimum(bounded_half_width / bound_distance, 0.9) ** 2
    )
    return half_width


class WarpedStudentT(NamedTuple):
    """A batch of Student's t distributions with 2 degrees of freedom, on a twice-transformed axis.

    One transform maps each bound to infinity. The other, a hyperbola, gives each side its own scale
    with no discontinuity at the median.
    """

    median: Array
    slope: Array
    skew: Array
    smoothing: Array
    inverse_lower_distance: Array  # 0 where there is no bound
    inverse_upper_distance: Array

    @classmethod
    def from_half_widths(
        cls,
        median: Array,
        lower_width: Array,
        upper_width: Array,
        bound_distances: tuple[Array, Array],
        level: Array | float,
    ) -> Self:
        """Create distributions whose CDF is 1 − `level` and `level` at the two half-widths.

        `lower_width` and `upper_width` are measured from `median`, before the bound transform.
        """
        squared_denominator = 2 * level * (1 - level)
        denominator = np.sqrt(squared_denominator)
        score = (2 * level - 1) / denominator
        smoothing = 0.5 * lower_width * upper_width / (lower_width + upper_width)
        lower_rise = np.hypot(lower_width, smoothing) - smoothing
        upper_rise = np.hypot(upper_width, smoothing) - smoothing
        factor = score / (lower_width * upper_rise + upper_width * lower_rise)
        slope, skew = factor * (lower_rise + upper_rise), factor * (lower_width - upper_width)
        return cls(median, slope, skew, smoothing, 1 / bound_distances[0], 1 / bound_distances[1])

    def compute_cdf_and_pdf(self, x: Array) -> tuple[Array, Array]:
        """Return the cumulative probability and the density at `x`."""
        offset = x - self.median
        is_below = offset < 0
        inverse_distance = np.where(
            is_below, self.inverse_lower_distance, self.inverse_upper_distance
        )
        bound_fraction = offset * inverse_distance
        remainder = np.maximum(1 - bound_fraction * bound_fraction, _EPSILON)
        stretch = 1 / np.sqrt(remainder)
        warped = offset * stretch
        radius = np.sqrt(warped * warped + self.smoothing * self.smoothing)
        score = self.slope * warped + self.skew * (radius - self.smoothing)
        damping = 1 / np.sqrt(2 + score * score)
        gradient = stretch * damping
        density = (self.slope + self.skew * warped / radius) * gradient * gradient * gradient
        is_inside = remainder > _EPSILON
        return np.where(is_inside, 0.5 + 0.5 * score * damping, offset > 0), is_inside * density


@dataclass(frozen=True)
class StudentTMixtureBatch:
    """A batch of weighted mixtures of `WarpedStudentT` distributions, one per row.

    The log odds of each CDF are reduced by `shift` and then multiplied by `sharpness`.
    Values are expected to be of the order of 1. `weights` and `curves` are by (row, expert).
    """

    weights: Array
    curves: WarpedStudentT
    sharpness: Array
    shift: Array

    def _evaluate_raw_mixture(self, rows: Array, x: Array) -> tuple[Array, Array]:
        """Return the CDF and density of `rows` at `x`, before `shift` and `sharpness` apply."""
        probabilities, densities = np.empty((2, len(rows)))
        chunk_size = max(1, CHUNK_SIZE // (20 * self.weights.shape[1]))
        for start in range(0, len(rows), chunk_size):
            chunk = slice(start, start + chunk_size)
            curves = WarpedStudentT(*(field.take(rows[chunk], axis=0) for field in self.curves))
            weights = self.weights.take(rows[chunk], axis=0)
            probability, density = curves.compute_cdf_and_pdf(x[chunk, None])
            probabilities[chunk] = np.einsum("re,re->r", weights, probability)
            densities[chunk] = np.einsum("re,re->r", weights, density)
        return probabilities.clip(0, 1), densities

    def compute_cdf_and_pdf(self, rows: Array, x: Array) -> tuple[Array, Array]:
        """Return the CDF and density of each of `rows` at the corresponding element of `x`."""
        probability, density = self._evaluate_raw_mixture(rows, x.clip(-1e30, 1e30))
        sharpness = self.sharpness[rows]
        odds_factor = np.exp(-sharpness * self.shift[rows])
        below, above = odds_factor * probability**sharpness, (1 - probability) ** sharpness
        derivative = odds_factor * sharpness * (probability * (1 - probability)) ** (sharpness - 1)
        return below / (below + above), density * derivative / (below + above) ** 2

    def compute_quantiles(self, rows: Array, levels: Array) -> Array:
        """Return the quantile of each of `rows` at the corresponding element of `levels`.

        This uses Newton's method on the log odds against asinh(x), which is nearly linear for heavy
        tails. Bisection replaces a step that leaves the bracket or converges too slowly.
        """
        target_log_odds = logit(levels).clip(-50, 50) / self.sharpness[rows] + self.shift[rows]
        center = (self.weights * np.arcsinh(self.curves.median)).sum(1)
        estimates: Array = center[rows] + 0.4 * target_log_odds
        low, high = np.full(len(rows), -_MAX_ASINH), np.full(len(rows), _MAX_ASINH)
        last_step, active = np.full(len(rows), 8.0), np.arange(len(rows))
        for _ in range(_MAX_ITERATIONS):
            current = estimates[active]
            probability, density = self._evaluate_raw_mixture(rows[active], np.sinh(current))
            excess = logit(probability) - target_log_odds[active]
            is_below = excess < 0
            lows = np.where(is_below, current, low[active])
            highs = np.where(is_below, high[active], current)
            low[active], high[active] = lows, highs
            with np.errstate(all="ignore"):
                newton = current - excess * probability * (1 - probability) / (
                    density * np.cosh(current)
                )
            is_converging = np.abs(newton - current) < 0.7 * last_step[active]
            midpoint = ((lows + highs) / 2).clip(current - 4, current + 4)
            estimates[active] = np.where(
                is_converging & (lows <= newton) & (newton <= highs), newton, midpoint
            )
            last_step[active] = np.abs(estimates[active] - current)
            active = active[last_step[active] > _TOLERANCE]
            if not len(active):
                break
        return np.sinh(estimates)

    def compute_percentiles(self, levels: tuple[float, ...]) -> Array:
        """Return every row's quantiles at `levels`, by (row, level)."""
        count = len(self.weights)
        rows = np.arange(count).repeat(len(levels))
        return self.compute_quantiles(rows, np.tile(levels, count)).reshape(count, len(levels))


def compute_unsharpened_level(level: float, sharpness: Array) -> Array:
    """Return the cumulative probability that `sharpness` maps to `level`."""
    unsharpened: Array = expit(logit(level) / sharpness)
    return unsharpened
