"""The beta family."""

import numpy as np
from scipy.special import betainc

from elicit_widgets.array_types import Array
from elicit_widgets.stats.families.base import DistributionFamily


class BetaFamily(DistributionFamily):
    """The beta distribution on the unit interval."""

    name, title, support = "beta", "Beta", "unit"
    parameters = "alpha", "beta"
    min_spread = 1e-6
    scipy_name = "beta"
    code_templates = {  # noqa: RUF012
        "r": "qbeta({p}, shape1 = {alpha}, shape2 = {beta})",
        "excel": "BETA.INV({p}, {alpha}, {beta})",
        "stan": "beta({alpha}, {beta})",
        "pymc": "Beta(alpha={alpha}, beta={beta})",
    }

    def match_parameters_to_normal(self, center: Array, spread: Array) -> tuple[Array, Array]:
        # 1 / log(1 + 1/x) nearly inverts exp(digamma(x)), and the logit's mean is ψ(α) − ψ(β).
        odds, variance = np.exp(center), spread * spread
        return 1 / np.log1p(variance / (1 + odds)), 1 / np.log1p(variance / (1 + 1 / odds))

    def cdf(self, x: Array, alpha: Array, beta: Array) -> Array:
        return np.asarray(betainc(alpha, beta, x))

    def to_scipy_arguments(self, alpha: float, beta: float) -> dict[str, float]:
        return {"a": alpha, "b": beta}
