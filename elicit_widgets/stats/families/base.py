"""The base class of the parametric distribution families."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal

lazy import scipy.stats

from elicit_widgets.array_types import Array

Support = Literal["line", "half-line", "unit"]
DEGREES_OF_FREEDOM = 3  # of the t families, as in SHELF; three percentiles are too few to fit it


class DistributionFamily(ABC):
    """A two-parameter distribution family. A `Fit` shifts, mirrors and truncates it.

    Attributes:
        parameters: The names of the two parameters.
        is_exponential: Whether the value is the exponential of the variable that the methods
            describe.
        is_heavy_tailed: Whether "best" selects the family only where it halves the fitting error.
        min_spread: The smallest `spread` of `match_parameters_to_normal` that scipy resolves.
        scipy_name: The name of the distribution in `scipy.stats`.
        code_templates: Source code by language, with the parameters and `get_fixed_parameters` in
            braces. In R and Excel, it computes the quantile at {p}.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    support: ClassVar[Support]
    parameters: ClassVar[tuple[str, str]]
    is_exponential: ClassVar[bool] = False
    is_heavy_tailed: ClassVar[bool] = False
    min_spread: ClassVar[float] = 0.0
    scipy_name: ClassVar[str]
    code_templates: ClassVar[dict[str, str]]

    @abstractmethod
    def match_parameters_to_normal(self, center: Array, spread: Array) -> tuple[Array, Array]:
        """Return parameters that approximate a Normal with mean `center` and scale `spread`.

        The Normal is on the identity, log or logit axis. The optimizer varies `center` and
        `spread`, so they must cover every member of the family.
        """

    @abstractmethod
    def cdf(self, x: Array, first: Array, second: Array) -> Array:
        """Evaluate the CDF without the checks of `scipy.stats`, which would dominate a fit's
        time.
        """

    @abstractmethod
    def to_scipy_arguments(self, first: float, second: float) -> dict[str, float]: ...

    def get_fixed_parameters(self, first: float, second: float) -> dict[str, float]:
        """Return the parameters that `code_templates` refers to but that are not fitted."""
        return {}

    def get_scipy_distribution(self) -> Any:

        return getattr(scipy.stats, self.scipy_name)
