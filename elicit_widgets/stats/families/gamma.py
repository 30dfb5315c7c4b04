"""The gamma family."""

import numpy as np
from scipy.special import digamma, gammainc

from elicit_widgets.array_types import Array
from elicit_widgets.stats.families.base import DistributionFamily


class GammaFamily(DistributionFamily):
    """The gamma distribution, parameterized by shape and rate."""

    name, title, support = "gamma", "Gamma", "half-line"
    parameters = "shape", "rate"
    min_spread = 1e-6
    scipy_name = "gamma"
    code_templates = {  # noqa: RUF012
        "r": "qgamma({p}, shape = {shape}, rate = {rate})",
        # Excel's scale argument fails at extreme values
        "excel": "(GAMMA.INV({p}, {shape}, 1) / {rate})",
        "stan": "gamma({shape}, {rate})",
        "pymc": "Gamma(alpha={shape}, beta={rate})",
    }

    def match_parameters_to_normal(self, center: Array, spread: Array) -> tuple[Array, Array]:
        variance = spread * spread  # the variance of the logarithm is about 1/shape + 1/shape²
        shape = (0.5 + np.sqrt(0.25 + variance)) / variance
        return shape, np.exp(digamma(shape) - center)

    def cdf(self, x: Array, shape: Array, rate: Array) -> Array:
        return np.asarray(gammainc(shape, rate * x))

    def to_scipy_arguments(self, shape: float, rate: float) -> dict[str, float]:
        return {"a": shape, "scale": 1 / rate}
