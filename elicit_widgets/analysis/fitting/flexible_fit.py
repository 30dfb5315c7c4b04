"""A fitted distribution that passes through every stated percentile."""

import math

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from elicit_widgets.analysis.fitting import code_generation
from elicit_widgets.analysis.fitting.fit import Fit
from elicit_widgets.array_types import Array
from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_list, format_number, format_percent
from elicit_widgets.stats.families.flexible import SmoothPiecewiseLinear
from elicit_widgets.study.family_names import FLEXIBLE

_MAX_MISFIT = 1e-3  # a larger error means that floating point cannot resolve the values
_BRACKET_OFFSETS = np.array([[-1e-8], [1e-8]])  # in Normal scores


class FlexibleFit(Fit):
    """A distribution whose smooth quantile function passes through every one of `values`.

    The function is piecewise linear in the Normal score, with rounded corners, on the identity,
    log or logit axis that `bounds` determine. It is censored at a bound that one of `values` lies
    on: it passes through that point, and its tail beyond the bound becomes a point mass.

    Args:
        values: Two or more, not decreasing. They may tie only on a bound.
        levels: The cumulative probability of each value.
        bounds: The lowest and highest possible values, with infinities for open ends.
        is_log: Whether the axis stays logarithmic when the curve is censored at its lower bound.
    """

    family, title, misfit = FLEXIBLE, "Flexible", 0.0

    def __init__(
        self, values: Array, levels: Array, bounds: tuple[float, float], is_log: bool
    ) -> None:
        self.bounds = lower, upper = bounds
        lower_count, upper_count = int((values == lower).sum()), int((values == upper).sum())
        # Of the points that tie on a bound, the innermost determines the mass.
        innermost = slice(max(lower_count - 1, 0), len(values) - max(upper_count - 1, 0))
        values, levels = values[innermost], levels[innermost]
        if len(values) < 2 or (np.diff(values) <= 0).any():
            raise InputError("The flexible family cannot pass through tied percentiles.")
        if (np.diff(levels) <= 0).any():
            raise InputError(
                "The flexible family cannot pass through two values with no probability between "
                "them."
            )
        self._mass_levels = (
            float(levels[0]) if lower_count else 0.0,
            float(levels[-1]) if upper_count else 1.0,
        )
        self.bound_masses = self._mass_levels[0], 1 - self._mass_levels[1]
        open_lower = 0.0 if is_log else -math.inf
        self._axis_bounds = open_lower if lower_count else lower, math.inf if upper_count else upper
        self._has_lower, self._has_upper = map(math.isfinite, self._axis_bounds)
        self._lines = lines = self._fit_quantile_function(values, levels)
        bends = {
            f"bend_{100 * level:g}": bend
            for level, bend in zip(levels[1:], lines.coefficients.tolist(), strict=False)
        }
        self.parameters = {"intercept": lines.intercept, "slope": lines.slope, **bends}
        self.parameters["rounding"] = lines.radius

    def _fit_quantile_function(self, values: Array, levels: Array) -> SmoothPiecewiseLinear:
        transformed = self._transform_with_derivative(values)[0]
        if np.isfinite(transformed).all():
            lines = SmoothPiecewiseLinear.from_percentiles(transformed, levels)
            # A narrow bracket around each value shows a good fit without the slow inversion.
            below, above = lines.evaluate(ndtri(levels) + _BRACKET_OFFSETS)
            if ((below < transformed) & (transformed < above)).all():
                return lines
            if np.abs(ndtr(lines.compute_normal_scores(transformed)) - levels).max() <= _MAX_MISFIT:
                return lines
        raise InputError(
            "The flexible family cannot be fitted: the gaps between the values are too small "
            "beside their range or their distance from a bound."
        )

    def _transform_with_derivative(self, x: Array) -> tuple[Array, Array]:
        """Return `x` on the identity, log or logit axis, and the derivative of that transform."""
        lower, upper = self._axis_bounds
        x = x.clip(lower, upper)
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            derivative = 1 / (x - lower) + 1 / (upper - x)
            if self._has_lower and self._has_upper:
                return logit((x - lower) / (upper - lower)), derivative
            if self._has_lower or self._has_upper:
                return np.log(x - lower) if self._has_lower else -np.log(upper - x), derivative
        return x, np.ones_like(x)

    def _cdf(self, x: Array) -> Array:
        probabilities = ndtr(
            self._lines.compute_normal_scores(self._transform_with_derivative(x)[0])
        ).clip(*self._mass_levels)
        return np.select([x < self.bounds[0], x >= self.bounds[1]], [0.0, 1.0], probabilities)

    def _pdf(self, x: Array) -> Array:
        transformed, derivative = self._transform_with_derivative(x)
        scores = self._lines.compute_normal_scores(transformed)
        normal = np.exp(-0.5 * scores**2) / math.sqrt(2 * math.pi)
        is_inside = np.isfinite(transformed) & (self.bounds[0] <= x) & (x <= self.bounds[1])
        density: Array = normal * np.where(is_inside, derivative, 0)
        return np.divide(density, self._lines.evaluate_derivative(scores))

    def _ppf(self, q: Array) -> Array:
        lower, upper = self._axis_bounds
        values = self._lines.evaluate(ndtri(q).clip(-40, 40))
        with np.errstate(over="ignore"):
            if self._has_lower and self._has_upper:
                values = lower + (upper - lower) * expit(values)
            elif self._has_lower or self._has_upper:
                values = lower + np.exp(values) if self._has_lower else upper - np.exp(-values)
        is_on_bound = [q <= self._mass_levels[0], q >= self._mass_levels[1]]
        return np.select(is_on_bound, self.bounds, values.clip(*self.bounds))

    @property
    def formula(self) -> str:
        masses = format_list(
            f"a {format_percent(mass)} probability of exactly {format_number(bound, 15)}"
            for mass, bound in zip(self.bound_masses, self.bounds, strict=True)
            if mass
        )
        return "a flexible curve through the stated values" + (masses and f", with {masses}")

    def _generate_code(self, language: str, name: str) -> str:
        curve = code_generation.FlexibleCodeFormatter(self._lines, self._axis_bounds, self.bounds)
        return code_generation.generate_flexible_code(language, name, self.formula, curve)
