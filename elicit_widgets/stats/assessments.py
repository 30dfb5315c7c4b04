"""Stated percentiles on the analysis scale, which is the natural logarithm for log questions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from elicit_widgets.array_types import Array
from elicit_widgets.stats.binormal import BiNormal
from elicit_widgets.stats.bounds import compute_implied_bounds, move_percentile_toward_bound

_LOG_LIMIT = 690.0  # the exponential of this value is still a finite float


def to_analysis_scale(values: ArrayLike, log: ArrayLike) -> Array:
    """Take the logarithm of `values` where `log` is true. There, values ≤ 0 become −inf."""
    if not np.count_nonzero(log):
        return np.array(values, dtype=float)
    non_negative = np.maximum(values, 0.0)
    with np.errstate(divide="ignore"):
        logarithms = np.log(non_negative)
    return np.where(log, logarithms, values)


def from_analysis_scale(values: ArrayLike, log: ArrayLike) -> Array:
    """Convert `values` back to the user's units, by exponentiating where `log` is true."""
    exponents = np.minimum(values, _LOG_LIMIT)
    exponentials = np.exp(exponents)
    return np.where(log, exponentials, values)


def find_median_index(levels: tuple[float, ...]) -> int:
    """Return the index of the element of `levels` that is closest to 0.5."""
    return int(np.abs(np.subtract(levels, 0.5)).argmin())


@dataclass(frozen=True)
class PercentileAssessments:
    """A batch of percentile answers on the analysis scale.

    The last axis of `values` is the level. The last axis of `limits` is (lower, upper).
    """

    values: Array
    levels: tuple[float, ...]
    log: Array
    limits: Array  # in the user's units
    signed: Array  # whether the quantity is known to be able to take either sign

    @classmethod
    def from_user_units(
        cls,
        values: ArrayLike,
        levels: tuple[float, ...],
        log: ArrayLike,
        limits: ArrayLike,
        signed: ArrayLike = False,
    ) -> Self:
        """Create a flat batch from `values` and `limits` in the user's units."""
        values = np.asarray(values, dtype=float).reshape(-1, len(levels))
        log = np.broadcast_to(np.asarray(log, dtype=bool), len(values))
        signed = np.broadcast_to(np.asarray(signed, dtype=bool), len(values))
        return cls(
            to_analysis_scale(values, log[:, None]),
            levels,
            log,
            np.reshape(limits, (-1, 2)),
            signed,
        )

    def __getitem__(self, index: Any) -> Self:
        return type(self)(
            self.values[index], self.levels, self.log[index], self.limits[index], self.signed[index]
        )

    def take(self, rows: Array) -> Self:
        """Return `self[rows]` of a flat batch, with each level's values contiguous in memory."""
        values = np.moveaxis(self.values.T.take(rows, axis=1), 0, -1)
        limits = np.moveaxis(self.limits.T.take(rows, axis=1), 0, -1)
        return type(self)(values, self.levels, self.log.take(rows), limits, self.signed.take(rows))

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        """The lower and upper `limits` on the analysis scale."""
        bounds = to_analysis_scale(self.limits, self.log[..., None])
        bounds = np.where(self.log[..., None], bounds.clip(-_LOG_LIMIT, _LOG_LIMIT), bounds)
        return bounds[..., 0], bounds[..., 1]

    @cached_property
    def median(self) -> Array:
        """The stated median, or else its Normal interpolation between the two adjacent levels."""
        upper_index = int(np.searchsorted(self.levels, 0.5))
        if self.levels[upper_index] == 0.5:
            return self.values[..., upper_index]
        low, high = ndtri(self.levels[upper_index - 1 : upper_index + 1])
        median: Array = (
            self.values[..., upper_index - 1 : upper_index + 1] @ [high, -low] / (high - low)
        )
        return median

    @cached_property
    def lower_half_width(self) -> Array:
        return np.subtract(self.median, self.values[..., 0])

    @cached_property
    def upper_half_width(self) -> Array:
        return np.subtract(self.values[..., -1], self.median)

    def keep_median_and_outer_levels(self) -> Self:
        """Return a batch with only the lowest percentile, the median and the highest percentile."""
        values = np.stack([self.values[..., 0], self.median, self.values[..., -1]], axis=-1)
        return replace(self, values=values, levels=(self.levels[0], 0.5, self.levels[-1]))

    def get_values_in_user_units(self) -> Array:
        """Return `values` in the user's units, clipped to `limits`."""
        values: Array = from_analysis_scale(self.values, self.log[..., None]) + 0.0  # never -0.0
        return values.clip(self.limits[..., :1], self.limits[..., 1:])

    def compute_standardized_errors(self, truths: Array) -> Array:
        """Return `truths` minus the median, in half-widths, so that ±1 is an outer percentile."""
        raw_errors = truths - self.median
        errors: Array = raw_errors / np.where(
            raw_errors < 0, self.lower_half_width, self.upper_half_width
        )
        return errors

    def get_implied_bounds(self, either_sign: Array | float = 0.0) -> tuple[Array, Array]:
        """Return `bounds`, with an implied bound of zero where the quantity's sign is unspecified.

        The implied bound is relaxed as `either_sign` goes from 0 to 1.
        """
        low, high = self.values[..., 0], self.values[..., -1]
        return compute_implied_bounds(low, high, self.bounds, self.signed + np.asarray(either_sign))

    def shift_and_scale(
        self, median: Array, left: Array, right: Array, bounds: tuple[Array, Array] | None = None
    ) -> Self:
        """Return the answers centered on `median`, with half-widths scaled by `left` and `right`.

        No percentile is moved onto `bounds`, which default to the batch's bounds.
        """
        lower, upper = bounds or self.bounds
        median = np.clip(median, 0.9 * lower + 0.1 * self.median, 0.9 * upper + 0.1 * self.median)

        def move_outer_percentile(
            index: int, outward: int, bound: Array, half_width: Array
        ) -> Array:
            # When the median moves toward the bound, the stated percentile moves in proportion.
            original = self.values[..., index]
            outward_shift = np.maximum(outward * (median - self.median), 0)
            side = outward * (original - self.median)
            shifted = original + outward * outward_shift * (
                1 - side / (outward * (bound - self.median))
            )
            return move_percentile_toward_bound(
                bound, median + outward * half_width, shifted, outward, self.levels[index]
            )

        low, high = (
            move_outer_percentile(0, -1, lower, left * self.lower_half_width),
            move_outer_percentile(-1, 1, upper, right * self.upper_half_width),
        )
        last_index, by_level = len(self.levels) - 1, []
        min_step = np.abs(np.spacing(median)) * 20  # a smaller step would tie with the median
        for index, level in enumerate(self.levels):
            if index in (0, last_index):
                value = high if index else low
            elif level == 0.5:
                value = median
            elif level < 0.5:
                value = median + (median - low) / self.lower_half_width * (
                    self.values[..., index] - self.median
                )
            else:
                value = median + (high - median) / self.upper_half_width * (
                    self.values[..., index] - self.median
                )
            min_offset = min_step * (level - 0.5)
            by_level.append(
                np.where(np.abs(value - median) < np.abs(min_offset), median + min_offset, value)
            )
        values = np.moveaxis(np.array(by_level), 0, -1)
        return replace(self, values=values)

    def to_binormal(self, *, symmetric: bool = False, bounded: bool = False) -> BiNormal:
        """Return the Bi-Normal through the median and the outer percentiles.

        With `symmetric`, it is the Normal through the outer percentiles. With `bounded`, it is
        truncated at `bounds`.
        """
        low, high = ndtri([self.levels[0], self.levels[-1]])
        median, left, right = (
            self.median,
            self.lower_half_width / -low,
            self.upper_half_width / high,
        )
        if symmetric:
            left = right = (self.lower_half_width + self.upper_half_width) / (high - low)
            median = self.values[..., 0] - low * left
        return BiNormal(median, left, right, self.bounds if bounded else (-np.inf, np.inf))
