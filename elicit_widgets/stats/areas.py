"""The density curve that is displayed for an expert's percentiles."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from elicit_widgets.array_types import Array
from elicit_widgets.stats.assessments import PercentileAssessments

_POINTS_PER_SEGMENT = 16
_TAIL_EXTENT = 4  # in standard deviations; beyond it, the density is too low to see


class DensitySegment(NamedTuple):
    """The density curve between two adjacent percentiles, and the probability that it represents.

    Attributes:
        is_truncated: Whether a bound cuts the segment off, so its area is below `probability`.
    """

    probability: float
    x: Array
    y: Array
    is_truncated: bool = False


def split_binormal_density(
    answer: PercentileAssessments, low: float, high: float
) -> list[DensitySegment]:
    """Split the Bi-Normal density of `answer`, from `low` to `high`, at each of its percentiles.

    Each segment is scaled to its stated probability. That matters only where a bound truncates a
    tail, or for the inner percentiles of more than three. A tail that starts on its bound has zero
    width and height. A tail that scaling would raise above the mode is left unscaled instead,
    since a spike at a bound would show that bound as the likeliest value.
    """
    distribution = answer.to_binormal()
    median = distribution.median.item()
    lower, upper = (bound.item() for bound in answer.bounds)
    edges = np.r_[lower, answer.values[0], upper]
    probabilities = np.diff([0, *answer.levels, 1])
    x_min = max(low, min(edges[1], median - _TAIL_EXTENT * distribution.left.item()))
    x_max = min(high, max(edges[-2], median + _TAIL_EXTENT * distribution.right.item()))
    mode_density = distribution.pdf(np.array([np.nextafter(median, -np.inf), median])).max()
    segments: list[DensitySegment] = []
    for probability, unscaled_mass, (start, end) in zip(
        probabilities,
        np.diff(distribution.cdf(edges)),
        pairwise(edges.clip(x_min, x_max)),
        strict=True,
    ):
        x = np.linspace(start, end, _POINTS_PER_SEGMENT)
        if start < median < end:
            x = np.sort(np.r_[x, np.nextafter(median, -np.inf), median])
        # The density jumps at the median, so a segment that ends there uses the left half.
        last_inside = np.nextafter(end, -np.inf)
        densities = distribution.pdf(np.minimum(x, last_inside))
        scaled = densities * (probability / unscaled_mass if unscaled_mass > 0 else 0)
        is_tail = len(segments) in (0, len(probabilities) - 1)
        is_truncated = is_tail and bool(scaled.max() > mode_density)
        segments.append(
            DensitySegment(probability, x, densities if is_truncated else scaled, is_truncated)
        )
    return segments
