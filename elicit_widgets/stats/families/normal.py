"""The Normal family."""

import numpy as np
from scipy.special import ndtr

from elicit_widgets.array_types import Array
from elicit_widgets.stats.families.base import DistributionFamily


class NormalFamily(DistributionFamily):
    """The Normal distribution, parameterized by mean and standard deviation."""

    name, title, support = "normal", "Normal", "line"
    parameters = "mean", "sd"
    scipy_name = "norm"
    code_templates = {  # noqa: RUF012
        "r": "qnorm({p}, mean = {mean}, sd = {sd})",
        "excel": "NORM.INV({p}, {mean}, {sd})",
        "stan": "normal({mean}, {sd})",
        "pymc": "Normal(mu={mean}, sigma={sd})",
    }

    def match_parameters_to_normal(self, center: Array, spread: Array) -> tuple[Array, Array]:
        return center, spread

    def cdf(self, x: Array, mean: Array, sd: Array) -> Array:
        return np.asarray(ndtr((x - mean) / sd))

    def to_scipy_arguments(self, mean: float, sd: float) -> dict[str, float]:
        return {"loc": mean, "scale": sd}
