"""The Bi-Normal distribution (Prava, eq. 3.4)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from elicit_widgets.array_types import Array
from elicit_widgets.errors import InputError


def _compute_retained_mass(median: Array, bound: Array, spread: Array) -> Array:
    """Return the fraction of a half-Normal's mass that lies between `median` and `bound`."""
    distance: Array = np.abs(bound - median) / spread
    retained_mass: Array = (
        np.ones_like(distance) if np.isinf(bound).all() else 2 * ndtr(distance) - 1
    )
    return retained_mass


class BiNormal:
    """A distribution of two half-Normals, each of mass ½, that are joined at the median.

    The density jumps at the median. Each half is truncated at its bound and keeps its mass. The
    parameters broadcast, as in `scipy.stats`.

    Args:
        median: The value at which the halves join.
        left: The standard deviation of the lower half.
        right: The standard deviation of the upper half.
        bounds: The lower and upper truncation points.

    Raises:
        InputError: If `left` or `right` is not positive, or `median` is not inside `bounds`.

    References:
        V. R. Prava, doctoral thesis, Johns Hopkins University, eq. 3.4.

    Examples:
        >>> import elicit_widgets as ew
        >>> ew.BiNormal(10, left=4, right=18).ppf([0.05, 0.5, 0.95]).round(1).tolist()
        [3.4, 10.0, 39.6]
    """

    def __init__(
        self,
        median: ArrayLike,
        left: ArrayLike,
        right: ArrayLike,
        bounds: tuple[ArrayLike, ArrayLike] = (-np.inf, np.inf),
    ) -> None:
        self.median, self.left, self.right, self.lower, self.upper = (
            np.asarray(parameter, dtype=float) for parameter in (median, left, right, *bounds)
        )
        has_positive_spreads = (self.left > 0) & (self.right > 0)
        if not np.all(
            has_positive_spreads & (self.lower < self.median) & (self.median < self.upper)
        ):
            raise InputError("A Bi-Normal needs positive spreads and a median inside its bounds.")
        self._retained_left = _compute_retained_mass(self.median, self.lower, self.left)
        self._retained_right = _compute_retained_mass(self.median, self.upper, self.right)

    @classmethod
    def from_percentiles(
        cls, percentiles: ArrayLike, levels: Sequence[float] = (0.05, 0.5, 0.95)
    ) -> Self:
        """Create the Bi-Normal that passes through three percentiles.

        Args:
            percentiles: A low percentile, the median and a high percentile, along the last axis.
            levels: The cumulative probabilities of `percentiles`.

        Returns:
            An unbounded `BiNormal`.

        Examples:
            >>> import elicit_widgets as ew
            >>> distribution = ew.BiNormal.from_percentiles([3, 10, 40])
            >>> distribution.ppf([0.05, 0.5, 0.95]).round(6).tolist()
            [3.0, 10.0, 40.0]
        """
        low, median, high = np.moveaxis(np.asarray(percentiles, dtype=float), -1, 0)
        return cls(median, (low - median) / ndtri(levels[0]), (high - median) / ndtri(levels[-1]))

    def _get_half_parameters(self, is_lower: Array) -> tuple[Array, Array]:
        """Return the standard deviation and retained mass of the half that `is_lower` selects."""
        retained_mass = np.where(is_lower, self._retained_left, self._retained_right)
        return np.where(is_lower, self.left, self.right), retained_mass

    def pdf(self, x: ArrayLike) -> Array:
        """Evaluate the probability density function.

        Args:
            x: A value or an array of values.

        Returns:
            The density at `x`, which is 0 outside the bounds.

        Examples:
            >>> import elicit_widgets as ew
            >>> ew.BiNormal(0, 1, 2).pdf([-1, 1]).round(3).tolist()
            [0.242, 0.176]
        """
        x = np.asarray(x, dtype=float)
        spread, retained_mass = self._get_half_parameters(x < self.median)
        height = np.exp(-0.5 * ((x - self.median) / spread) ** 2) / np.sqrt(2 * np.pi)
        is_outside = (x < self.lower) | (x > self.upper)
        density: Array = np.where(is_outside, 0.0, height / (spread * retained_mass))[()]
        return density

    def cdf(self, x: ArrayLike) -> Array:
        """Evaluate the cumulative distribution function.

        Args:
            x: A value or an array of values.

        Returns:
            The probability of a value of at most `x`.

        Examples:
            >>> import elicit_widgets as ew
            >>> ew.BiNormal(0, 1, 2).cdf([-1, 0, 2]).round(3).tolist()
            [0.159, 0.5, 0.841]
        """
        x = np.asarray(x, dtype=float)
        spread, retained_mass = self._get_half_parameters(x < self.median)
        probability: Array = (
            ndtr((x - self.median) / spread) - (1 - retained_mass) / 2
        ) / retained_mass
        return probability.clip(0, 1)

    def ppf(self, q: ArrayLike) -> Array:
        """Evaluate the quantile function, which is the inverse of `cdf`.

        Args:
            q: A cumulative probability from 0 to 1, or an array of them.

        Returns:
            The quantile at `q`.

        Examples:
            >>> import elicit_widgets as ew
            >>> ew.BiNormal(0, 1, 2).ppf([0.05, 0.95]).round(2).tolist()
            [-1.64, 3.29]
        """
        q = np.asarray(q, dtype=float)
        spread, retained_mass = self._get_half_parameters(q < 0.5)
        value: Array = self.median + spread * ndtri(q * retained_mass + (1 - retained_mass) / 2)
        return value.clip(self.lower, self.upper)

    def rvs(
        self,
        size: int | tuple[int, ...] | None = None,
        random_state: int | np.random.Generator | None = None,
    ) -> Array:
        """Draw random samples.

        Args:
            size: The shape of the result. The default is the parameters' broadcast shape.
            random_state: A seed or a numpy `Generator`.

        Returns:
            The samples.

        Examples:
            >>> import elicit_widgets as ew
            >>> ew.BiNormal(0, 1, 2).rvs(100, random_state=0).shape
            (100,)
        """
        shape = (
            np.broadcast(self._retained_left, self._retained_right).shape if size is None else size
        )
        return self.ppf(np.random.default_rng(random_state).random(shape))

    def mean(self) -> Array:
        """Compute the mean, allowing for truncation at the bounds.

        Returns:
            The mean, in the parameters' broadcast shape.

        Examples:
            >>> import elicit_widgets as ew
            >>> round(float(ew.BiNormal(0, 1, 2).mean()), 3)
            0.399
        """

        def compute_half_moment(spread: Array, bound_distance: Array, retained_mass: Array) -> Any:
            return (
                -spread
                * np.expm1(-0.5 * (bound_distance / spread) ** 2)
                / (retained_mass * np.sqrt(2 * np.pi))
            )

        upper_moment = compute_half_moment(
            self.right, self.upper - self.median, self._retained_right
        )
        lower_moment = compute_half_moment(self.left, self.median - self.lower, self._retained_left)
        mean: Array = self.median + upper_moment - lower_moment
        return mean
