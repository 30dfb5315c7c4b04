"""Two-way analysis of variance with sequential sums of squares (Prava, Tables 2.5 to 2.7)."""

from itertools import accumulate

import numpy as np
from scipy.special import fdtrc

from elicit_widgets.array_types import Array


def compute_two_way_anova(values: Array, first_factor: Array, second_factor: Array) -> Array:
    """Return the ANOVA table of `values` by `first_factor` and `second_factor`.

    Its rows are each factor, their interaction and the residuals. Its columns are df, SS, MS, F, p.
    """
    a, b = (np.equal.outer(factor, np.unique(factor)) for factor in (first_factor, second_factor))
    terms = [np.ones((len(values), 1)), a, b, (a[:, :, None] & b[:, None]).reshape(len(a), -1)]
    ranks, residual_sums = [], []
    model: Array
    for model in accumulate(terms, lambda old, new: np.c_[old, new]):
        coefficients, _, rank, _ = np.linalg.lstsq(model, values, rcond=1e-10)
        ranks.append(rank)
        residual_sums.append(((values - model @ coefficients) ** 2).sum())
    df, sums_of_squares = np.diff([*ranks, len(values)]), (-np.diff([*residual_sums, 0])).clip(0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean_squares = np.where(df > 0, sums_of_squares / df, np.nan)
        f_ratios = np.r_[mean_squares[:3] / mean_squares[3], np.nan]
    return np.array([df, sums_of_squares, mean_squares, f_ratios, fdtrc(df, df[3], f_ratios)]).T
