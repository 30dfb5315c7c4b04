"""A pooled distribution, converted from a question's analysis scale to its unit."""

import numpy as np

from elicit_widgets.analysis.point_masses import snap_to_support
from elicit_widgets.analysis.pools.base import AnalysisScaleDistribution
from elicit_widgets.array_types import Array
from elicit_widgets.stats.assessments import from_analysis_scale, to_analysis_scale
from elicit_widgets.stats.distribution import Distribution
from elicit_widgets.study.question import Question


class PooledDistribution(Distribution):
    """One question's pooled distribution, in the question's unit and inside its bounds."""

    def __init__(self, question: Question, curve: AnalysisScaleDistribution) -> None:
        self.question, self.curve = question, curve

    def _cdf(self, x: Array) -> Array:
        low, high = self.question.limits
        is_below = (x < low) | (self.question.log & (x <= 0))
        cell_end = np.floor(x) + 0.5 if self.question.count else x  # an integer's cell ends at +0.5
        probability = self.curve.cdf(to_analysis_scale(cell_end, self.question.log))
        return np.select([is_below, x >= high], [0.0, 1.0], probability)

    def _pdf(self, x: Array) -> Array:
        low, high = self.question.limits
        density = self.curve.pdf(to_analysis_scale(x, self.question.log))
        if self.question.log:
            with np.errstate(over="ignore"):
                density = density / np.where(x > 0, x, np.inf)
        return np.where((x < low) | (x > high), 0.0, density)

    def mass(self, value: float) -> float:
        """Return the probability of exactly `value`.

        Args:
            value: A value in the question's unit.

        Returns:
            The point mass, which is nonzero only on a bound or at an integer of a count.

        Examples:
            >>> import elicit_widgets as ew
            >>> study = ew.Study()
            >>> _ = study.add_question("loss", bounds=(0, None))
            >>> _ = study.answer("E1", "loss", (0, 0, 10))
            >>> round(ew.pool(study).distribution("loss").mass(0), 2)
            0.5
        """
        return float(self.cdf(value) - self.cdf(np.nextafter(value, -np.inf)))

    def _to_question_units(self, transformed: Array) -> Array:
        return snap_to_support(from_analysis_scale(transformed, self.question.log), self.question)

    def _ppf(self, q: Array) -> Array:
        return self._to_question_units(self.curve.ppf(q))

    def approximate_ppf(self, q: Array) -> Array:
        return self._to_question_units(self.curve.approximate_ppf(q))
