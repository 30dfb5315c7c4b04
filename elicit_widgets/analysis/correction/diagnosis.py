"""Classification of an expert's calibration, and its description for the expert."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import bdtr, bdtrc, ndtri

from elicit_widgets.array_types import Array
from elicit_widgets.formatting import format_count, round_significant
from elicit_widgets.stats.assessments import PercentileAssessments

_SIGNIFICANCE_LEVEL = 0.05  # the false positive rate of each test
_OUTLIER_Z_SCORE = 5  # in standard deviations of the expert's distribution
_MIN_CLASSIFIABLE_SEED_COUNT = 3
_MIN_CONCLUSIVE_SEED_COUNT = 20


def _is_sign_test_significant(below_count: int, above_count: int) -> bool:
    """Return whether a two-sided sign test rejects equal probabilities for the two sides."""
    p_value = 2 * bdtr(min(below_count, above_count), below_count + above_count, 0.5)
    return bool(p_value <= _SIGNIFICANCE_LEVEL)


def format_interval_name(coverage: float) -> str:
    """Return the name of an interval with probability `coverage`, such as "90% interval"."""
    return f"{100 * coverage:.4g}% interval"


@dataclass(frozen=True)
class CalibrationDiagnosis:
    """The counts of truths outside an expert's intervals, tested against perfect calibration.

    Attributes:
        nominal_miss_rate: The fraction of truths that a calibrated expert misses.
        has_outlier: Whether a truth is too far from its median for chance to explain.
    """

    seed_count: int
    below_count: int
    above_count: int
    nominal_miss_rate: float
    has_outlier: bool = False
    below_median_count: int = 0
    above_median_count: int = 0

    @classmethod
    def from_assessments(cls, assessments: PercentileAssessments, truths: Array) -> Self:
        below, above = truths < assessments.values[:, 0], truths > assessments.values[:, -1]
        levels, errors = assessments.levels, assessments.compute_standardized_errors(truths)
        z_scores = errors * np.where(errors < 0, ndtri(levels[0]), ndtri(levels[-1]))
        has_outlier = bool((z_scores > _OUTLIER_Z_SCORE).any())
        rate = 1 - levels[-1] + levels[0]
        return cls(
            len(truths),
            int(below.sum()),
            int(above.sum()),
            rate,
            has_outlier,
            below_median_count=int((errors < 0).sum()),
            above_median_count=int((errors > 0).sum()),
        )

    @property
    def is_classifiable(self) -> bool:
        """Whether there are enough seeds for any conclusion about calibration."""
        return self.seed_count >= _MIN_CLASSIFIABLE_SEED_COUNT

    @property
    def bias_sign(self) -> int:
        """1 if significantly many truths are above their medians, -1 if below, and otherwise 0."""
        if not _is_sign_test_significant(self.below_median_count, self.above_median_count):
            return 0
        return 1 if self.above_median_count > self.below_median_count else -1

    @property
    def miss_count(self) -> int:
        return self.below_count + self.above_count

    @property
    def has_few_seeds(self) -> bool:
        """Whether there are too few seeds to confirm good calibration."""
        return self.seed_count < _MIN_CONCLUSIVE_SEED_COUNT

    @property
    def interval_name(self) -> str:
        """The name of the interval between the outer percentiles, such as "90% interval"."""
        return format_interval_name(1 - self.nominal_miss_rate)

    @property
    def p_value(self) -> float:
        """The probability that a calibrated expert misses at least `miss_count` truths."""
        return (
            float(bdtrc(self.miss_count - 1, self.seed_count, self.nominal_miss_rate))
            if self.miss_count
            else 1.0
        )

    @property
    def category(self) -> str:
        """The result of the test: "over-confident", "under-confident" or "unclear"."""
        if not self.is_classifiable:
            return "unclear"
        if self.p_value <= _SIGNIFICANCE_LEVEL:
            return "over-confident"
        is_too_wide = (
            bdtr(self.miss_count, self.seed_count, self.nominal_miss_rate) <= _SIGNIFICANCE_LEVEL
        )
        return "under-confident" if is_too_wide and not self.has_outlier else "unclear"

    def describe_calibration(self) -> list[str]:
        """Return sentences for the expert on the number, direction and significance of their
        misses.
        """
        if not self.seed_count:
            return [self.describe_miss_count()]
        sentences = (
            self.describe_miss_count(),
            self._describe_miss_direction(),
            self.describe_bias(),
            self.describe_significance(),
        )
        return [sentence for sentence in sentences if sentence]

    def describe_miss_count(self) -> str:
        """Return the headline, which compares `miss_count` with a calibrated expert's count."""
        if not self.seed_count:
            return "No true value is known yet for an interval that you gave."
        count_text = (
            f"{self.miss_count} of {format_count(self.seed_count, 'true value')} fell outside your "
            f"{self.interval_name}{'s' if self.seed_count > 1 else ''}"
        )
        if not self.is_classifiable:
            return f"{count_text}; there are too few answers to tell what that means."
        expected = round(self.seed_count * self.nominal_miss_rate, 6)
        typical = " or ".join(dict.fromkeys(f"{f(expected):.0f}" for f in (np.floor, np.ceil)))
        coverage = f"{100 * (1 - self.nominal_miss_rate):.4g}%"
        return f"{count_text}; {typical} is typical of someone whose {coverage} means {coverage}."

    def format_bias_count(self) -> str:
        """Return a clause that counts the truths on the side of the median given by `bias_sign`."""
        return (
            f"{max(self.below_median_count, self.above_median_count)} of {self.seed_count} true "
            f"values were {'above' if self.bias_sign > 0 else 'below'} your middle value"
        )

    def describe_bias(self) -> str:
        """Return a sentence on the direction of the bias, or "" if `bias_sign` is 0."""
        if not self.bias_sign:
            return ""
        direction = "low" if self.bias_sign > 0 else "high"
        return f"Your estimates run {direction}: {self.format_bias_count()}."

    def _describe_miss_direction(self) -> str:
        if not self.miss_count:
            return ""
        sides = (
            f"{self.below_count} fell below your low value and {self.above_count} above your high "
            f"value"
        )
        if self.bias_sign or not _is_sign_test_significant(self.below_count, self.above_count):
            return f"{sides}."
        return (
            f"{sides}: your estimates run "
            f"{'low' if self.above_count > self.below_count else 'high'}."
        )

    def describe_significance(self) -> str:
        """Return a sentence on whether chance can explain the misses."""
        if self.category == "over-confident":
            odds = "less than 1 time in 1,000"
            if self.p_value > 1e-3:
                odds = f"about 1 time in {round_significant(1 / self.p_value, 1):,.0f}"
            return f"You are over-confident: luck alone would give this many misses {odds}."
        if self.category == "under-confident":
            return "You are under-confident: your intervals are wider than they need to be."
        if self.has_outlier:
            return "A true value was too far out to be bad luck: ask what you overlooked there."
        if not self.is_classifiable:
            return "There are too few answers to tell how well calibrated you are."
        if self.bias_sign:
            return "The number of misses alone does not show that your intervals are too narrow."
        if self.miss_count > np.ceil(self.seed_count * self.nominal_miss_rate):
            return "That could still be bad luck: there are too few questions to tell."
        if self.has_few_seeds:
            return "That fits good calibration, but there are too few questions to be sure."
        return "That fits good calibration."
