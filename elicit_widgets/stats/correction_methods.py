"""A common, batched interface to the over-precision correction methods."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from elicit_widgets.array_types import Array
from elicit_widgets.stats import predictive_correction, thesis_estimators
from elicit_widgets.stats.assessments import PercentileAssessments


def build_leave_one_out_indices(n: int) -> Array:
    """Return an (n, n − 1) array whose row i holds every index except i."""
    columns = np.arange(n - 1)
    indices: Array = columns + (columns >= np.arange(n)[:, None])
    return indices


@dataclass(frozen=True)
class CorrectionMethod:
    """A method that estimates an expert's bias from seeds, and corrects their answers.

    Attributes:
        coverage: The out-of-sample coverage of its 90% intervals on real people. docs/figures.md
            describes the measurement.
        is_shrunk: Whether it shrinks toward a prior, which limits the influence of a few seeds.
    """

    title: str
    coverage: float
    estimate: Callable[[PercentileAssessments, Array], Array]
    adjust: Callable[[Array, PercentileAssessments], PercentileAssessments] = (
        thesis_estimators.apply_correction
    )
    min_seed_count: int = thesis_estimators.MIN_SEED_COUNT
    symmetric: bool = False
    is_shrunk: bool = False

    def fit(self, seeds: PercentileAssessments, truths: Array) -> Array:
        """Return the parameters for each batch of `seeds`, with NaN where there is no solution."""
        if truths.shape[-1] < self.min_seed_count:
            return np.full((*truths.shape[:-1], 3), np.nan)
        return self.estimate(seeds, truths)

    def fit_and_correct(
        self, seeds: PercentileAssessments, truths: Array, answers: PercentileAssessments
    ) -> tuple[PercentileAssessments, Array]:
        """Fit on each row of `seeds`, and correct the same row of `answers`.

        Return the corrected answers and a mask of the rows with a solution.
        Rows with no solution are unchanged.
        """
        parameters = self.fit(seeds, truths)
        is_solved = ~np.isnan(parameters.sum(-1))
        return self.adjust(
            np.where(is_solved[:, None], parameters, 1.0)[:, None], answers
        ), is_solved

    def correct_leave_one_out(
        self, seeds: PercentileAssessments, truths: Array
    ) -> tuple[PercentileAssessments, Array]:
        """Correct each of `seeds` with a fit to the others. Also return which had a solution."""
        other_indices = build_leave_one_out_indices(len(truths))
        corrected, is_solved = self.fit_and_correct(
            seeds.take(other_indices), truths[other_indices], seeds[:, None]
        )
        return corrected[:, 0], is_solved

    def flag_implausible_corrections(
        self, original: PercentileAssessments, corrected: PercentileAssessments
    ) -> Array:
        """Return a mask of `corrected` intervals that are far from `original` in position or width.

        It is all false for a method that shrinks toward a prior.
        """
        old, new = original.values[..., [0, -1]], corrected.values[..., [0, -1]]
        is_disjoint = (new[..., 0] > old[..., 1]) | (new[..., 1] < old[..., 0])
        old_width, new_width = np.ptp(old, axis=-1), np.ptp(new, axis=-1)
        has_extreme_ratio = (new_width > 50 * old_width) | (50 * new_width < old_width)
        has_extreme_log_width = original.log & (new_width - 2 * old_width > np.log(1e4))
        is_implausible: Array = (is_disjoint | has_extreme_ratio | has_extreme_log_width) & (
            not self.is_shrunk
        )
        return is_implausible

    def compute_cdf_at_truths(self, corrected: PercentileAssessments, truths: Array) -> Array:
        """Return the cumulative probability of each of `truths` under its `corrected` answer."""
        return corrected.to_binormal(symmetric=self.symmetric).cdf(truths)


METHODS = {
    "predictive": CorrectionMethod(
        "Predictive",
        0.85,
        predictive_correction.compute_seed_error_statistics,
        predictive_correction.apply_correction,
        min_seed_count=0,
        is_shrunk=True,
    ),
    "normal": CorrectionMethod(
        "Normal", 0.78, thesis_estimators.fit_normal_correction, symmetric=True
    ),
    "binormal": CorrectionMethod("Bi-Normal", 0.72, thesis_estimators.fit_binormal_correction),
    "multiparameter": CorrectionMethod(
        "Multi-Parameter Bi-Normal", 0.8, thesis_estimators.fit_multiparameter_correction
    ),
}
DEFAULT_METHOD = "predictive"
