"""A weighted mixture of any distributions."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from elicit_widgets.array_types import Array
from elicit_widgets.stats.distribution import Distribution

_GRID_LEVELS = ndtr(np.linspace(-8, 8, 161))
_LEVEL_TOLERANCE = 1e-12


def _refine_grid_with_powers_of_two(grid: Array) -> Array:
    """Refine the sorted `grid` for linear interpolation, where it spans orders of magnitude."""
    exponents = np.frexp(grid)[1]
    powers = np.ldexp(1.0, np.arange(exponents.min(), exponents.max()))
    return np.union1d(grid, np.r_[-powers, powers].clip(grid[0], grid[-1]))


class LinearPoolDistribution(Distribution):
    """A mixture of distributions, with CDF Σ wₑ Fₑ for weights that sum to 1."""

    def __init__(self, components: Sequence[Distribution], weights: Sequence[float]) -> None:
        self._weighted_components = [
            (component, w) for component, w in zip(components, weights, strict=True) if w > 0
        ]

    def _cdf(self, x: Array) -> Array:
        return np.sum(
            [weight * component.cdf(x) for component, weight in self._weighted_components], axis=0
        ).clip(0, 1)

    def _pdf(self, x: Array) -> Array:
        return np.sum(
            [weight * component.pdf(x) for component, weight in self._weighted_components], axis=0
        )

    @cached_property
    def _component_quantiles(self) -> Array:
        return np.array([component.ppf(_GRID_LEVELS) for component, _ in self._weighted_components])

    @cached_property
    def _point_mass_locations(self) -> Array:
        """The values at which a component has a point mass, such as a bound or an integer."""
        quantiles = self._component_quantiles
        return np.unique(quantiles[:, 1:][quantiles[:, 1:] == quantiles[:, :-1]])

    @cached_property
    def _cdf_table(self) -> tuple[Array, Array]:
        """A grid of values that is fine enough for every component, and the CDF on that grid."""
        grid = np.unique(self._component_quantiles)
        grid = grid[np.unique(np.linspace(0, len(grid) - 1, 2000).astype(int))]
        jump_points = np.r_[
            self._point_mass_locations, np.nextafter(self._point_mass_locations, -np.inf)
        ]
        grid = np.union1d(_refine_grid_with_powers_of_two(grid), jump_points)
        return grid, np.maximum.accumulate(self._cdf(grid))

    def _invert_cdf(self, q: Array, iterations: int) -> Array:
        """Solve for the quantiles at `q` by `iterations` of false position from `_cdf_table`."""
        grid, probabilities = self._cdf_table
        upper_index = np.searchsorted(probabilities, q).clip(1, len(grid) - 1)
        low, high, low_cdf, high_cdf = (
            grid[upper_index - 1],
            grid[upper_index],
            probabilities[upper_index - 1],
            probabilities[upper_index],
        )
        while True:
            bracket_mass: Array = high_cdf - low_cdf
            bracket_mass = np.maximum(bracket_mass, 1e-300)
            fraction = ((q - low_cdf) / bracket_mass).clip(0, 1)
            estimate: Array = low + fraction * (high - low)
            if not iterations:
                return estimate
            probability, iterations = self._cdf(estimate), iterations - 1
            low, low_cdf = np.where(probability < q, (estimate, probability), (low, low_cdf))
            high, high_cdf = np.where(probability < q, (high, high_cdf), (estimate, probability))

    def _snap_to_point_masses(self, q: Array, values: Array) -> Array:
        """Replace each of `values` by the location of any point mass that includes level `q`."""
        grid, probabilities = self._cdf_table
        for index in np.searchsorted(grid, self._point_mass_locations):
            start, stop = probabilities[index - 1], probabilities[index]
            if stop - start > _LEVEL_TOLERANCE:
                is_on_atom = (start - _LEVEL_TOLERANCE <= q) & (q <= stop + _LEVEL_TOLERANCE)
                values = np.where(is_on_atom, grid[index], values)
        return values

    def _ppf(self, q: Array) -> Array:
        values = self._snap_to_point_masses(q, self._invert_cdf(q, iterations=6))
        if ((q == 0) | (q == 1)).any():
            supports = np.array(
                [component.ppf([0, 1]) for component, _ in self._weighted_components]
            )
            values = np.select([q == 0, q == 1], [supports.min(), supports.max()], values)
        return values

    def approximate_ppf(self, q: Array) -> Array:
        return self._snap_to_point_masses(q, self._invert_cdf(q, iterations=0))

    @cached_property
    def _moments(self) -> tuple[float, float]:
        mean = sum(weight * component.mean() for component, weight in self._weighted_components)
        if not math.isfinite(mean):
            return mean, math.inf
        terms = (
            math.sqrt(weight) * math.hypot(component.std(), component.mean() - mean)
            for component, weight in self._weighted_components
        )
        return mean, math.hypot(*terms)
