"""Student's t family."""

from typing import ClassVar

import numpy as np

from elicit_widgets.array_types import Array
from elicit_widgets.stats.families.base import DEGREES_OF_FREEDOM, DistributionFamily, Support


class StudentTFamily(DistributionFamily):
    """Student's t distribution with a location, a scale and fixed degrees of freedom."""

    name, title = "t", "Student t"
    support: ClassVar[Support] = "line"
    parameters = "location", "scale"
    is_heavy_tailed = True
    scipy_name = "t"
    code_templates = {  # noqa: RUF012
        "r": "({location} + {scale} * qt({p}, df = {df}))",
        "excel": "({location} + {scale} * T.INV({p}, {df}))",
        "stan": "student_t({df}, {location}, {scale})",
        "pymc": "StudentT(nu={df}, mu={location}, sigma={scale})",
    }

    def match_parameters_to_normal(self, center: Array, spread: Array) -> tuple[Array, Array]:
        return center, 0.7 * spread

    def cdf(self, x: Array, location: Array, scale: Array) -> Array:
        """Evaluate the CDF in closed form for 3 degrees of freedom, since scipy's is slow."""
        angle = 2 * np.arctan2(np.sqrt(DEGREES_OF_FREEDOM) * scale, location - x)
        return np.asarray((angle - np.sin(angle)) / (2 * np.pi))

    def to_scipy_arguments(self, location: float, scale: float) -> dict[str, float]:
        return {"df": DEGREES_OF_FREEDOM, "loc": location, "scale": scale}

    def get_fixed_parameters(self, location: float, scale: float) -> dict[str, float]:
        return {"df": DEGREES_OF_FREEDOM}
