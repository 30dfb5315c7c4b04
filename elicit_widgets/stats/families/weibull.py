"""The Weibull family."""

import numpy as np

from elicit_widgets.array_types import Array
from elicit_widgets.stats.families.base import DistributionFamily


class WeibullFamily(DistributionFamily):
    """The Weibull distribution, parameterized by shape and scale."""

    name, title, support = "weibull", "Weibull", "half-line"
    parameters = "shape", "scale"
    scipy_name = "weibull_min"
    code_templates = {  # noqa: RUF012
        "r": "qweibull({p}, shape = {shape}, scale = {scale})",
        "excel": "({scale} * (-LN(1 - ({p})))^(1 / {shape}))",
        "stan": "weibull({shape}, {scale})",
        "pymc": "Weibull(alpha={shape}, beta={scale})",
    }

    def match_parameters_to_normal(self, center: Array, spread: Array) -> tuple[Array, Array]:
        return 1.24 / spread, np.exp(center + 0.6 * spread)

    def cdf(self, x: Array, shape: Array, scale: Array) -> Array:
        return np.asarray(np.negative(np.expm1(-((x / scale) ** shape))))

    def to_scipy_arguments(self, shape: float, scale: float) -> dict[str, float]:
        return {"c": shape, "scale": scale}
