"""Fitting of distribution families to points on a cumulative distribution function."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from elicit_widgets.analysis.fitting.fit import Fit, ParametricFit
from elicit_widgets.analysis.fitting.flexible_fit import FlexibleFit
from elicit_widgets.analysis.recalibration import RecalibrationComparison
from elicit_widgets.errors import InputError, validate_choice
from elicit_widgets.formatting import format_ordinal, format_quantity
from elicit_widgets.stats.families import FAMILY_VARIANTS
from elicit_widgets.stats.family_search import (
    CRITERIA,
    CdfPointBatch,
    fit_families,
    select_best_family_indices,
)
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.family_names import BEST, FLEXIBLE, parse_family_name
from elicit_widgets.study.question import Question
from elicit_widgets.study.values import (
    DEFAULT_LEVELS,
    parse_increasing_numbers,
    parse_iterable_as_tuple,
    parse_number,
)

ALL_FAMILIES = "all"
DEFAULT_CRITERION = CRITERIA[0]
_REQUIRED_BOUNDS = {"half-line": "a lower bound", "unit": "a lower and an upper bound"}

MAX_BEST_MISFIT = 0.1  # beyond this error in cumulative probability, "best" is the flexible curve


class CdfJudgement(NamedTuple):
    """Points on the cumulative distribution of a question's quantity."""

    question: Question
    values: Sequence[float]
    levels: Sequence[float]
    pool_comparison: RecalibrationComparison | None = (
        None  # if the points are a recalibrated pool's
    )

    @classmethod
    def from_pool(
        cls,
        question: Question,
        values: Sequence[float],
        levels: Sequence[float],
        comparison: RecalibrationComparison | None,
    ) -> Self:
        """Return the judgement of pooled `values`, with rounding error at the bounds removed."""
        max_error = 1e-6 * (values[-1] - values[0])
        for bound in filter(math.isfinite, question.limits):
            tolerance = min(1e-12 * abs(bound), max_error)
            values = [bound if abs(value - bound) <= tolerance else value for value in values]
        return cls(question, values, levels, comparison)

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = self.question.limits
        return max(low, 0.0) if self.question.log else low, high

    @property
    def implied_bounds(self) -> tuple[float, float]:
        """The bounds, with 0 for an open end if the values and any bin edges have one sign and
        `sign` is not "any".
        """
        low, high = self.bounds
        if self.question.sign != "any":
            values = [*self.values, *self.question.kind_definition.get_bin_edges(self.question)]
            low = 0.0 if low == -math.inf and min(values) >= 0 else low
            high = 0.0 if high == math.inf and max(values) <= 0 else high
        return low, high

    @property
    def has_value_on_bound(self) -> bool:
        """Whether a value lies on a bound, stated or implied."""
        lower, upper = self.implied_bounds
        return self.values[0] == lower or self.values[-1] == upper

    @property
    def can_be_censored(self) -> bool:
        """Whether some of the values lie on a bound, and others do not."""
        return self.has_value_on_bound and self.values[0] < self.values[-1]

    def describe_fit_failure(self) -> str:
        """Return the clause that says why a family cannot be fitted to the values."""
        unit = self.question.unit
        if self.values[0] == self.values[-1]:
            return f"every percentile is {format_quantity(self.values[0], unit)}"
        for index, bound in zip((0, -1), self.implied_bounds, strict=True):
            if self.values[index] == bound:
                return (
                    f"the {format_ordinal(self.levels[index])} percentile lies on the bound of "
                    f"{format_quantity(bound, unit)}"
                )
        return "the values are too close together or too far apart"


class DistributionFitter:
    """Fits distribution families to all `judgements` in one batch, and builds each `Fit` on
    demand.
    """

    def __init__(
        self,
        judgements: Sequence[CdfJudgement],
        family: str = BEST,
        criterion: str = DEFAULT_CRITERION,
    ) -> None:
        validate_choice("criterion", criterion, CRITERIA)
        self._judgements = judgements
        self._shapes = [
            shape for name, shape in FAMILY_VARIANTS.items() if family in (name, BEST, ALL_FAMILIES)
        ]
        if not self._shapes or not judgements:
            return
        width = max(len(item.values) for item in judgements)
        padding = (np.nan,) * width
        values = np.array([(*item.values, *padding)[:width] for item in judgements], float)
        levels = np.array([(*item.levels, *padding)[:width] for item in judgements], float)
        self._bounds = [item.bounds for item in judgements]
        bounds = np.array(self._bounds)
        implied_bounds = np.array([item.implied_bounds for item in judgements])
        self._solutions = fit_families(
            self._shapes, CdfPointBatch(values, levels, bounds, implied_bounds), criterion
        )
        self._best_shape_indices = select_best_family_indices(
            self._shapes, self._solutions, criterion
        ).tolist()
        self._truncates = criterion == DEFAULT_CRITERION

    def _build_parametric_fit(self, shape_index: int, row: int) -> ParametricFit:
        solutions, shape, index = self._solutions, self._shapes[shape_index], (shape_index, row)
        origin, span = solutions.origin.item(index), solutions.span.item(index)
        low, high = self._bounds[row] if self._truncates else (-math.inf, math.inf)
        if shape.family.support != "line":
            support_end = origin + span if shape.family.support == "unit" else span * math.inf
            low, high = max(low, min(origin, support_end)), min(high, max(origin, support_end))
        values = solutions.first.item(index), solutions.second.item(index)
        truncation_levels, misfit = (
            solutions.truncation_levels[index].tolist(),
            solutions.misfit.item(index),
        )
        fit = ParametricFit(shape, values, origin, span, truncation_levels, (low, high), misfit)
        fit.pool_comparison = self._judgements[row].pool_comparison
        return fit

    def _build_flexible_fit(self, row: int) -> FlexibleFit:
        judgement = self._judgements[row]
        values, levels = np.array(judgement.values), np.array(judgement.levels)
        fit = FlexibleFit(values, levels, judgement.implied_bounds, judgement.question.log)
        fit.pool_comparison = judgement.pool_comparison
        return fit

    def _build_fit_error(self, shape_index: int, row: int) -> InputError:
        shape, judgement = self._shapes[shape_index], self._judgements[row]
        frame = self._solutions.origin[shape_index, row], self._solutions.span[shape_index, row]
        if not np.isfinite(frame).all():
            required = (
                "an upper bound" if shape.is_mirrored else _REQUIRED_BOUNDS[shape.family.support]
            )
            return InputError(f"The {shape.name} family needs {required}, with the values inside.")
        prefix = f"The {shape.name} family cannot be fitted"
        reason = judgement.describe_fit_failure()
        if not judgement.can_be_censored:
            return InputError(f"{prefix}: {reason}.")
        return InputError(
            f"{prefix}: {reason}, and this family would drop that tail.",
            'family="flexible" keeps it.',
        )

    def _is_parametric_fit_adequate(self, row: int) -> bool:
        """Return whether the best parametric fit keeps both tails and is close to every point."""
        if self._best_shape_indices[row] < 0 or self._judgements[row].has_value_on_bound:
            return False
        return (
            not self._truncates
            or self._solutions.misfit.item(self._best_shape_indices[row], row) <= MAX_BEST_MISFIT
        )

    def _fit_best(self, row: int) -> Fit:
        """Return the best parametric fit for `row`, or the flexible fit if that is inadequate."""
        judgement = self._judgements[row]
        if self._is_parametric_fit_adequate(row):
            return self._build_parametric_fit(self._best_shape_indices[row], row)
        try:
            return self._build_flexible_fit(row)
        except InputError as error:
            if (
                self._best_shape_indices[row] >= 0 and not judgement.has_value_on_bound
            ):  # tied values, as in a count
                return self._build_parametric_fit(self._best_shape_indices[row], row)
            message = f"No family can be fitted: {judgement.describe_fit_failure()}."
            detail = f" {error.message}" if judgement.can_be_censored else ""
            raise InputError(message + detail) from None

    def fit(self, row: int, family: str = BEST) -> Fit:
        """Return the fit of `family` to the judgement at index `row`, or raise `InputError`."""
        if family == FLEXIBLE:
            return self._build_flexible_fit(row)
        if family == BEST:
            return self._fit_best(row)
        shape_index = self._shapes.index(FAMILY_VARIANTS[family])
        if not np.isfinite(self._solutions.cost[shape_index, row]):
            raise self._build_fit_error(shape_index, row)
        return self._build_parametric_fit(shape_index, row)

    def list_candidate_fits(self, row: int) -> list[Fit]:
        """Return every feasible fit for `row`: the best, other families by misfit, then the
        flexible.
        """
        indices = np.flatnonzero(np.isfinite(self._solutions.cost[:, row])).tolist()
        indices.sort(
            key=lambda index: (
                index != self._best_shape_indices[row],
                self._solutions.misfit[index, row],
            )
        )
        fits: list[Fit] = [self._build_parametric_fit(index, row) for index in indices]
        with suppress(InputError):
            fits.insert(
                len(fits) if self._is_parametric_fit_adequate(row) else 0,
                self._build_flexible_fit(row),
            )
        return fits


@with_argument_validation
def fit_distribution(
    percentiles: Sequence[float],
    levels: Sequence[float] = DEFAULT_LEVELS,
    *,
    family: str = BEST,
    bounds: Any = None,
    sign: str | None = None,
    criterion: str = DEFAULT_CRITERION,
) -> Fit:
    """Fit a parametric distribution to one set of percentiles.

    The default criterion minimises Σ (Φ⁻¹(F(x)) − Φ⁻¹(p))², which preserves both tails, and
    truncates a family that extends past a bound. SHELF's minimises Σ (F(x) − p)², with no
    truncation.

    Args:
        percentiles: Two or more values in increasing order. They may tie only on a bound.
        levels: The cumulative probability of each value. For exceedance probabilities, pass 1 − p.
        family: "normal", "t", "lognormal", "log-t", "gamma", "weibull", "beta", or one such as
            "mirror-gamma" under an upper bound. "flexible" passes through the values exactly.
            "best" is the closest family that suits the bounds, or "flexible" if a percentile
            lies on a bound.
        bounds: The lowest and highest possible values, with None for an open end.
        sign: "any" if the quantity can change its sign. Otherwise 0 serves as a missing bound.
        criterion: "normal-score", or SHELF's "probability".

    Returns:
        A `Fit`, with `family`, `parameters`, `misfit`, `code` and scipy's distribution methods.

    References:
        The Sheffield Elicitation Framework (SHELF), for the "probability" criterion.

    Examples:
        >>> import elicit_widgets as ew
        >>> ew.fit_distribution((3, 10, 40), family="gamma", bounds=(0, None)).formula
        'Gamma(shape 1.81, rate 0.117)'
    """
    family = parse_family_name(family)
    name, probabilities = "The percentiles", parse_increasing_numbers(levels, "The levels")
    values = tuple(
        parse_number(value, name) for value in parse_iterable_as_tuple(percentiles, name)
    )
    if len(values) != len(probabilities) or len(values) < 2:
        raise InputError(
            f"There are {len(values)} percentiles and {len(probabilities)} levels. Give a level "
            f"for "
            "each, and two at least."
        )
    if probabilities[0] <= 0 or probabilities[-1] >= 1:
        raise InputError("The levels must be probabilities, above 0 and below 1.")
    question = Question("to fit", bounds=bounds, sign=sign)
    is_constant = len(set(values)) == 1  # the fitter rejects this with a more specific message
    for low, high in pairwise(values):
        if low > high or (
            low == high and not is_constant and not question.allows_tied_percentiles_at(low)
        ):
            raise InputError(f"{name} must rise from first to last, and may tie only on a bound.")
    for value in (values[0], values[-1]):
        if message := question.find_out_of_range_error(value):
            raise InputError(f"A percentile {message}.")
    return DistributionFitter(
        [CdfJudgement(question, values, probabilities)], family, criterion
    ).fit(0, family)
