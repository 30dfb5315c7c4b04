"""A smooth quantile function that interpolates any strictly increasing percentiles.

Against the Normal score z, it is piecewise linear with rounded corners:
a + b z + Σ cⱼ √((z − zⱼ)² + r²). Its slope is a mean of the segments' slopes, so it increases.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from elicit_widgets.array_types import Array

_MAX_SCORE = 40.0  # the tail probability at this Normal score underflows a float


class SmoothPiecewiseLinear(NamedTuple):
    """An increasing, piecewise-linear function of the Normal score, with rounded corners."""

    intercept: float
    slope: float
    coefficients: Array
    knots: Array
    radius: float

    @classmethod
    def from_percentiles(cls, values: Array, levels: Array) -> Self:
        """Interpolate `values` at `levels`, with the largest radius that at most halves any
        slope.
        """
        scores = ndtri(levels)
        knots, secant_slopes = scores[1:-1], np.diff(values) / np.diff(scores)
        center, radius = values.mean(), 1.0
        terms = np.ones((len(scores), len(scores)))
        terms[:, 1] = scores
        while True:
            terms[:, 2:] = np.hypot(scores[:, None] - knots, radius)
            intercept, slope, *rest = np.linalg.solve(terms, values - center).tolist()
            coefficients = np.array(rest)
            slopes = slope - coefficients.sum() + 2 * np.array([0, *rest]).cumsum()
            if (slopes >= secant_slopes / 2).all() or radius < 1e-16:
                return cls(intercept + float(center), slope, coefficients, knots, radius)
            radius /= 2

    def evaluate(self, scores: Array) -> Array:
        """Return the function's values at the Normal `scores`."""
        knot_terms = np.hypot(scores[..., None] - self.knots, self.radius) @ self.coefficients
        values: Array = self.intercept + self.slope * scores + knot_terms
        return values

    def evaluate_derivative(self, scores: Array) -> Array:
        offsets = scores[..., None] - self.knots
        slopes: Array = self.slope + (offsets / np.hypot(offsets, self.radius)) @ self.coefficients
        return slopes

    def compute_normal_scores(self, values: Array) -> Array:
        """Return the Normal scores at which the function equals `values`, by bisection."""
        scores = np.zeros(np.shape(values))
        for iteration in range(1, 56):
            scores += _MAX_SCORE / 2**iteration * np.sign(values - self.evaluate(scores))
        return scores
