"""The lognormal family."""

import numpy as np
from scipy.special import ndtr

from elicit_widgets.array_types import Array
from elicit_widgets.stats.families.base import DistributionFamily


class LognormalFamily(DistributionFamily):
    """The lognormal distribution, parameterized by the logarithm's mean and standard deviation."""

    name, title, support = "lognormal", "Lognormal", "half-line"
    parameters = "meanlog", "sdlog"
    scipy_name = "lognorm"
    code_templates = {  # noqa: RUF012
        "r": "qlnorm({p}, meanlog = {meanlog}, sdlog = {sdlog})",
        "excel": "LOGNORM.INV({p}, {meanlog}, {sdlog})",
        "stan": "lognormal({meanlog}, {sdlog})",
        "pymc": "LogNormal(mu={meanlog}, sigma={sdlog})",
    }

    def match_parameters_to_normal(self, center: Array, spread: Array) -> tuple[Array, Array]:
        return center, spread

    def cdf(self, x: Array, meanlog: Array, sdlog: Array) -> Array:
        return np.asarray(ndtr((np.log(x) - meanlog) / sdlog))

    def to_scipy_arguments(self, meanlog: float, sdlog: float) -> dict[str, float]:
        return {"s": sdlog, "scale": float(np.exp(meanlog))}
