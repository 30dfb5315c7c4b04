"""The base class of the distributions that the public API returns."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from elicit_widgets.array_types import Array
from elicit_widgets.errors import InputError

Seed = int | np.random.Generator | None

_SCORES = np.linspace(-8, 8, 4001)
MAX_MAGNITUDE = 1e300


def clip_overflow(values: Array) -> Array:
    """Limit `values` to ±`MAX_MAGNITUDE`, since a heavy tail can exceed the range of a float."""
    return values.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)


class Distribution(ABC):
    """A univariate distribution in the user's units, with an interface like `scipy.stats`."""

    @abstractmethod
    def _cdf(self, x: Array) -> Array: ...

    @abstractmethod
    def _pdf(self, x: Array) -> Array: ...

    @abstractmethod
    def _ppf(self, q: Array) -> Array: ...

    def approximate_ppf(self, q: Array) -> Array:
        """Return the quantiles at many levels `q`, with only the precision that sampling needs."""
        return clip_overflow(self._ppf(q))

    def cdf(self, x: ArrayLike) -> Array:
        """Evaluate the cumulative distribution function.

        Args:
            x: A value or an array of values.

        Returns:
            The probability of a value of at most `x`.

        Examples:
            >>> import elicit_widgets as ew
            >>> fit = ew.fit_distribution((10, 20, 30), family="normal")
            >>> fit.cdf([10, 20]).round(2).tolist()
            [0.05, 0.5]
        """
        return self._cdf(np.ravel(x).astype(float)).reshape(np.shape(x))[()]

    def pdf(self, x: ArrayLike) -> Array:
        """Evaluate the probability density function.

        Args:
            x: A value or an array of values.

        Returns:
            The density at `x`.

        Examples:
            >>> import elicit_widgets as ew
            >>> fit = ew.fit_distribution((10, 20, 30), family="normal")
            >>> fit.pdf([10, 20]).round(3).tolist()
            [0.017, 0.066]
        """
        return self._pdf(np.ravel(x).astype(float)).reshape(np.shape(x))[()]

    def ppf(self, q: ArrayLike) -> Array:
        """Evaluate the quantile function, which is the inverse of `cdf`.

        Args:
            q: A cumulative probability, or an array of them.

        Returns:
            The quantile at `q`.

        Raises:
            InputError: If `q` is not between 0 and 1.

        Examples:
            >>> import elicit_widgets as ew
            >>> fit = ew.fit_distribution((10, 20, 30), family="normal")
            >>> fit.ppf([0.25, 0.75]).round(1).tolist()
            [15.9, 24.1]
        """
        levels = np.ravel(q).astype(float)
        if not np.all((levels >= 0) & (levels <= 1)):
            raise InputError("A quantile's level must lie between 0 and 1.")
        values = self._ppf(levels)
        values = np.where((levels > 0) & (levels < 1), clip_overflow(values), values)
        return values.reshape(np.shape(q))[()]

    def rvs(self, size: int | tuple[int, ...] = 1, random_state: Seed = None) -> Array:
        """Draw random samples.

        Args:
            size: The shape of the result.
            random_state: A seed or a numpy `Generator`.

        Returns:
            The samples.

        Examples:
            >>> import elicit_widgets as ew
            >>> ew.fit_distribution((10, 20, 30)).rvs(100, random_state=0).shape
            (100,)
        """
        levels = np.random.default_rng(random_state).random(size)
        return self.approximate_ppf(levels.ravel()).reshape(levels.shape)

    @cached_property
    def _moments(self) -> tuple[float, float]:
        """The mean and standard deviation, by quadrature of `ppf` over Normal scores."""
        values = self._ppf(ndtr(_SCORES))
        is_finite = np.isfinite(values)  # the outermost levels can round to 1
        values, weights = values[is_finite], np.exp(-0.5 * _SCORES[is_finite] ** 2)
        scale = np.abs(values).max() or 1.0  # unscaled squares can overflow or underflow
        mean = np.average(values / scale, weights=weights)
        variance = np.average((values / scale - mean) ** 2, weights=weights)
        return float(scale * mean), float(scale * np.sqrt(variance))

    def mean(self) -> float:
        """Compute the mean.

        Returns:
            The mean, in the user's units.

        Examples:
            >>> import elicit_widgets as ew
            >>> round(ew.fit_distribution((10, 20, 30), family="normal").mean(), 1)
            20.0
        """
        return self._moments[0]

    def std(self) -> float:
        """Compute the standard deviation.

        Returns:
            The standard deviation, in the user's units.

        Examples:
            >>> import elicit_widgets as ew
            >>> round(ew.fit_distribution((10, 20, 30), family="normal").std(), 1)
            6.1
        """
        return self._moments[1]
