"""The base class of fitted distributions, and the fit of a parametric family."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from elicit_widgets.analysis.fitting import code_generation
from elicit_widgets.analysis.recalibration import RecalibrationComparison
from elicit_widgets.array_types import Array
from elicit_widgets.errors import validate_choice
from elicit_widgets.formatting import choose_significant_digits, format_number
from elicit_widgets.stats.distribution import Distribution
from elicit_widgets.stats.families import FamilyVariant

_MIN_TRUNCATED_MASS = 1e-9  # a truncation that removes less probability is ignored


class Fit(Distribution):
    """A distribution fitted to percentiles, as returned by `fit_distribution`.

    Attributes:
        family: The name of the family, such as "gamma".
        parameters: The fitted parameters, by name.
        misfit: The largest absolute error in cumulative probability. For example, 0.02 if a stated
            5th percentile is the fit's 7th.
        bounds: The lower and upper ends of the support.
        bound_masses: The probability of exactly the lower bound, and of exactly the upper bound.
        pool_comparison: Set for a fit to a recalibrated pool. `code` then adds a comment on that.

    Examples:
        >>> import elicit_widgets as ew
        >>> fit = ew.fit_distribution((10, 20, 30), family="normal")
        >>> fit.family, round(fit.mean(), 3)
        ('normal', 20.0)
    """

    family: str
    title: str
    parameters: dict[str, float]
    misfit: float
    bounds: tuple[float, float]
    bound_masses: tuple[float, float] = (0.0, 0.0)
    pool_comparison: RecalibrationComparison | None = None

    @property
    @abstractmethod
    def formula(self) -> str:
        """The family and its parameters as text, such as "Gamma(shape 2.1, rate 0.04)"."""

    @abstractmethod
    def _generate_code(self, language: str, name: str) -> str: ...

    def code(self, language: str, name: str = "x") -> str:
        """Generate source code for the distribution, including any shift and truncation.

        Args:
            language: "r", "excel", "stan", "pymc" or "scipy".
            name: The name of the variable that the code defines.

        Returns:
            The source code.

        Examples:
            >>> import elicit_widgets as ew
            >>> fit = ew.fit_distribution((10, 20, 30), family="normal")
            >>> fit.code("r", "depth").splitlines()[-1]
            'depth <- q_depth(runif(10000))'
        """
        language = language.lower() if isinstance(language, str) else language
        validate_choice("language", language, code_generation.LANGUAGES)
        source = self._generate_code(language, code_generation.to_identifier(name))
        if not (comparison := self.pool_comparison):
            return source
        comparison = replace(
            comparison,
            question=replace(comparison.question, unit=""),  # users' text stays out of code
            recalibrated=self.ppf(comparison.levels).tolist(),
        )
        return code_generation.add_comment(
            language, source, comparison.describe("This distribution")
        )

    @cached_property
    def significant_digits(self) -> int:
        """The number of significant digits with which to print the parameters."""
        return choose_significant_digits(self.ppf([0.25, 0.75]).tolist())

    def __repr__(self) -> str:
        return f"<Fit: {self.formula}; misses by {100 * self.misfit:.1f} points at most>"


class ParametricFit(Fit):
    """The distribution of `origin + span * X`, where X belongs to a parametric family.

    X is truncated at the cumulative probabilities `truncation_levels`.
    """

    def __init__(
        self,
        shape: FamilyVariant,
        values: Sequence[float],
        origin: float,
        span: float,
        truncation_levels: Sequence[float],
        bounds: Sequence[float],
        misfit: float,
    ) -> None:
        self.shape, self.family, self.title = shape, shape.name, shape.title
        self._family, self._values = shape.family, tuple(values)
        self.parameters = dict(zip(shape.family.parameters, values, strict=True))
        self.origin, self.span, self.misfit = origin, span, misfit
        low, high = truncation_levels
        self.truncation_levels = (
            low if low > _MIN_TRUNCATED_MASS else 0.0,
            high if high < 1 - _MIN_TRUNCATED_MASS else 1.0,
        )
        self.bounds = bounds[0], bounds[1]

    @property
    def is_truncated(self) -> bool:
        return self.truncation_levels != (0, 1)

    def to_family_variable(self, x: Array) -> Array:
        """Convert `x` from the question's unit to the family's variable, clipped to its support."""
        scaled = (x - self.origin) / self.span
        if self._family.support != "line":
            scaled = scaled.clip(0, 1 if self._family.support == "unit" else None)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(scaled) if self._family.is_exponential else scaled)

    def _call_scipy_method(self, method: str, *x: Array) -> Any:
        """Call `method` of the family's scipy distribution on `x`, with the fitted parameters."""
        arguments = self._family.to_scipy_arguments(*self._values)
        with np.errstate(all="ignore"):
            return getattr(self._family.get_scipy_distribution(), method)(*x, **arguments)

    def _cdf(self, x: Array) -> Array:
        low, high = self.truncation_levels
        with np.errstate(all="ignore"):
            probabilities = self._family.cdf(self.to_family_variable(x), *np.array(self._values))
        truncated: Array = ((probabilities - low) / (high - low)).clip(0, 1)
        return 1 - truncated if self.span < 0 else truncated

    def _pdf(self, x: Array) -> Array:
        variable = self.to_family_variable(x)
        is_inside = (self.bounds[0] <= x) & (x <= self.bounds[1])
        # In logarithms, since scipy's beta density raises OverflowError near a bound.
        log_density = self._call_scipy_method("logpdf", variable)
        if self._family.is_exponential:
            is_inside &= np.isfinite(variable)
            log_density = log_density - np.where(is_inside, variable, 0)
        with np.errstate(over="ignore"):
            density = np.exp(log_density) / (
                abs(self.span) * (self.truncation_levels[1] - self.truncation_levels[0])
            )
        return np.asarray(np.where(is_inside, density, 0.0))

    def _ppf(self, q: Array) -> Array:
        low, high = self.truncation_levels
        variable = self._call_scipy_method(
            "ppf", low + (high - low) * (1 - q if self.span < 0 else q)
        )
        with np.errstate(over="ignore"):
            scaled = np.exp(variable) if self._family.is_exponential else variable
            values: Array = (self.origin + self.span * scaled).clip(*self.bounds)
        return values

    @cached_property
    def _moments(self) -> tuple[float, float]:
        if self._family.is_exponential and not all(map(math.isfinite, self.bounds)):
            return math.copysign(math.inf, self.span), math.inf
        if self.is_truncated or self._family.is_exponential:
            return super()._moments
        # The location and scale are applied here, since scipy squares the scale, which overflows.
        arguments = self._family.to_scipy_arguments(*self._values)
        location, scale = arguments.pop("loc", 0.0), arguments.pop("scale", 1.0)
        with np.errstate(all="ignore"):
            mean, variance = map(float, self._family.get_scipy_distribution().stats(**arguments))
        if not math.isfinite(variance):
            variance = math.inf
        elif not variance > 1e-10 * mean * mean:  # scipy's formula has lost its precision
            return super()._moments
        deviation = abs(self.span) * scale * math.sqrt(variance)
        return self.origin + self.span * (location + scale * mean), deviation

    @property
    def formula(self) -> str:
        parameters = self.parameters | self._family.get_fixed_parameters(*self._values)
        values = ", ".join(
            f"{name} {format_number(value, self.significant_digits)}"
            for name, value in parameters.items()
        )
        text, origin = f"{self._family.title}({values})", format_number(self.origin, 15)
        if self.span < 0:
            text = f"{origin} − {text}"
        elif self.span != 1:
            text += f" from {origin} to {format_number(self.origin + self.span, 15)}"
        elif self.origin:
            text = f"{origin} + {text}"
        return f"{text}, truncated at the bounds" if self.is_truncated else text

    def _generate_code(self, language: str, name: str) -> str:
        variable_bounds = np.sort(self.to_family_variable(np.array(self.bounds))).tolist()
        formatter = code_generation.ParametricCodeFormatter(
            self._family,
            self._values,
            self.origin,
            self.span,
            self.truncation_levels,
            variable_bounds,
            self.significant_digits,
        )
        return code_generation.generate_parametric_code(language, name, self.formula, formatter)
