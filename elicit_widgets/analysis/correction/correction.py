"""Fitting and applying a correction of one expert's over-precision."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from elicit_widgets.analysis.correction.advice import build_rescaling_advice
from elicit_widgets.analysis.correction.diagnosis import CalibrationDiagnosis
from elicit_widgets.analysis.pandas_types import FloatSeries
from elicit_widgets.array_types import Array
from elicit_widgets.errors import CorrectionNote, InputError, validate_choice
from elicit_widgets.formatting import format_list
from elicit_widgets.stats.assessments import PercentileAssessments, to_analysis_scale
from elicit_widgets.stats.correction_methods import DEFAULT_METHOD, METHODS
from elicit_widgets.stats.pp_plot import compute_plotting_positions, compute_pp_rmse
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.question import SIGNS
from elicit_widgets.study.values import DEFAULT_LEVELS, MAX_MAGNITUDE, parse_levels

Scale = str | Sequence[str]
IMPLAUSIBLE_MESSAGE = "the correction is so far from what was said that it should not be believed"


class Correction:
    """One expert's fitted biases, as returned by `fit_correction`.

    Args:
        method: The name of the correction method.
        seeds: The expert's answers to the seed questions.
        truths: The seeds' true values, on the analysis scale.

    References:
        V. R. Prava, doctoral thesis, Johns Hopkins University, chapters 3 and 4.

    Examples:
        >>> import elicit_widgets as ew
        >>> correction = ew.fit_correction([[1, 2, 3]] * 5, [6, -2, 4, 2, 8], method="normal")
        >>> correction.method, correction.location
        ('normal', 1.0)
    """

    def __init__(self, method: str, seeds: PercentileAssessments, truths: Array) -> None:
        validate_choice("method", method, METHODS)
        self.method, self.seeds, self.truths = method, seeds, truths
        self.model = METHODS[method]
        _validate_nonzero_widths(seeds)
        self._parameters = self.model.fit(seeds, truths)
        if np.isnan(self._parameters).any():
            raise InputError(
                f"The {self.model.title} method has no solution: {self._describe_fit_failure()}."
            )

    def _describe_fit_failure(self) -> str:
        if len(self.truths) < self.model.min_seed_count:
            return f"it needs {self.model.min_seed_count} seed questions, not {len(self.truths)}"
        if np.isnan(self._parameters[0]):
            return (
                "no positive multiplier of the medians puts half the truths on each side "
                "(medians of zero or mixed sign, or truths of the opposite sign)"
            )
        return "the fitted spread is not positive"

    def _get_multiplier(self, index: int) -> float:
        if self.method == "predictive":
            raise AttributeError("The predictive multipliers differ by answer. See summary().")
        return float(self._parameters[index])

    @property
    def location(self) -> float:
        """θM, the multiplier of the median."""
        return self._get_multiplier(0)

    @property
    def left(self) -> float:
        """θL, the multiplier of the distance from the median to the lowest percentile."""
        return self._get_multiplier(1)

    @property
    def right(self) -> float:
        """θR, the multiplier of the distance from the median to the highest percentile."""
        return self._get_multiplier(2)

    def _compute_median_adjustment(
        self, assessments: PercentileAssessments
    ) -> tuple[float, float, float]:
        """Return the median over `assessments` of the shift and the lower and upper multipliers.

        If `assessments` is empty, return the adjustment of a symmetric answer.
        """
        if not len(assessments.values):
            assessments = _parse_assessments(
                ndtri(assessments.levels), assessments.levels, "linear", None
            )
        corrected = self.adjust_assessments(assessments)
        changes = (
            assessments.compute_standardized_errors(corrected.median),
            corrected.lower_half_width / assessments.lower_half_width,
        )
        shift, lower, upper = np.median(
            [*changes, corrected.upper_half_width / assessments.upper_half_width], axis=1
        ).tolist()
        return shift, lower, upper

    def compute_applied_parameters(self, answer: PercentileAssessments) -> tuple[float, ...]:
        """Return the values of the parameters in `summary` that correct the single `answer`."""
        if self.method == "predictive":
            return self._compute_median_adjustment(answer)
        return tuple(value for _, value, _ in self.summary())

    def summary(self) -> list[tuple[str, float, str]]:
        """List the fitted biases.

        Returns:
            For each bias: its label, its fitted value, and an unbiased expert's value as a string.

        Examples:
            >>> import elicit_widgets as ew
            >>> correction = ew.fit_correction([[1, 2, 3]] * 5, [6, -2, 4, 2, 8], method="normal")
            >>> correction.summary()[0][0]
            'Spread multiplier (θ)'
        """
        if self.model.symmetric:
            return [("Spread multiplier (θ)", self.left, "1")]
        if self.method == "predictive":
            labels = (
                "Move of the median",
                "Lower spread multiplier",
                "Upper spread multiplier",
            )
            return list(
                zip(labels, self._compute_median_adjustment(self.seeds), "011", strict=True)
            )
        return [
            ("Median multiplier (θM)", self.location, "1"),
            ("Lower spread multiplier (θL)", self.left, "1"),
            ("Upper spread multiplier (θR)", self.right, "1"),
        ]

    @property
    def diagnosis(self) -> CalibrationDiagnosis:
        return CalibrationDiagnosis.from_assessments(self.seeds, self.truths)

    def feedback(self) -> list[str]:
        """Describe the expert's calibration, in sentences addressed to the expert.

        Returns:
            Sentences on the missed truths, the recommended adjustment and its expected coverage.

        Examples:
            >>> import elicit_widgets as ew
            >>> correction = ew.fit_correction([[1, 2, 3]] * 5, [6, -2, 4, 2, 8])
            >>> correction.feedback()[0].split(";")[0]
            '4 of 5 true values fell outside your 90% intervals'
        """
        if not len(self.truths):
            advice = ["This is the typical expert's correction."]
        else:
            advice = build_rescaling_advice(self.seeds, self.truths)
        return [*self.diagnosis.describe_calibration(), *advice, self.describe_expected_coverage()]

    def describe_expected_coverage(self) -> str:
        """Return a sentence on how often corrected intervals should contain the truth."""
        nominal_coverage = self.seeds.levels[-1] - self.seeds.levels[0]
        if abs(nominal_coverage - 0.9) > 1e-9:
            return (
                "Expect corrected intervals to contain somewhat fewer than "
                f"{nominal_coverage:.0%} of true values."
            )
        return (
            f"For real experts, intervals corrected by the {self.model.title} method have "
            f"contained about {self.model.coverage:.0%} of true values."
        )

    def __repr__(self) -> str:
        biases = "; ".join(f"{name} {value:.4g}" for name, value, _ in self.summary())
        evidence = (
            f"{len(self.truths)} seeds" if len(self.truths) else "no seeds, so a typical expert"
        )
        return f"<Correction {self.method!r} from {evidence}: {biases}>"

    def adjust_assessments(self, answers: PercentileAssessments) -> PercentileAssessments:
        """Return `answers` corrected with the fitted parameters, on the analysis scale."""
        _validate_nonzero_widths(answers)
        return self.model.adjust(self._parameters, answers)

    @with_argument_validation
    def apply(
        self,
        percentiles: ArrayLike,
        *,
        scale: Scale = "linear",
        bounds: Any = None,
        sign: str | None = None,
    ) -> Array:
        """Correct new answers with the fitted biases.

        Args:
            percentiles: One answer, or a row per answer, in the question's unit.
            scale: "linear", "log", or one of them per row.
            bounds: One (lower, upper) pair, or one per row. Results stay inside them.
            sign: "any" or "positive". Without a sign or a bound, no answer is stretched past 0.

        Returns:
            The corrected percentiles, with the unit and shape of `percentiles`.

        Examples:
            >>> import elicit_widgets as ew
            >>> answers = [[1, 2, 3], [4, 5, 6], [7, 8, 9], [2, 4, 6], [3, 5, 7]]
            >>> correction = ew.fit_correction(answers, [6, 1, 10, 5, 11], method="normal")
            >>> correction.apply([10, 20, 30]).tolist()
            [-10.0, 20.0, 50.0]
        """
        answers = _parse_assessments(percentiles, self.seeds.levels, scale, bounds)
        corrected = self.adjust_assessments(_apply_sign_constraint(answers, sign))
        if (implausible := self.model.flag_implausible_corrections(answers, corrected)).any():
            rows = format_list(map(str, np.flatnonzero(implausible)))
            warnings.warn(f"In row {rows}, {IMPLAUSIBLE_MESSAGE}.", CorrectionNote, stacklevel=3)
        return corrected.get_values_in_user_units().reshape(np.shape(percentiles))

    @cached_property
    def leave_one_out_result(self) -> tuple[PercentileAssessments, Array]:
        """Each seed answer corrected with the other seeds, and a mask of the fits that
        succeeded.
        """
        return self.model.correct_leave_one_out(self.seeds, self.truths)

    def compute_cdf_at_truths(self, *, in_sample: bool = False) -> Array:
        """Return each truth's cumulative probability under its corrected answer."""
        if in_sample:
            return self.model.compute_cdf_at_truths(
                self.adjust_assessments(self.seeds), self.truths
            )
        corrected, solved = self.leave_one_out_result
        uncorrected = self.seeds.to_binormal().cdf(self.truths)
        return np.where(
            solved, self.model.compute_cdf_at_truths(corrected, self.truths), uncorrected
        )

    def _compute_pp_curves(self) -> dict[str, Array]:
        """Return the truths' cumulative probabilities: uncorrected, leave-one-out and in sample."""
        if not len(self.truths):
            raise InputError("A calibration curve needs a seed question.")
        return {
            "stated": self.seeds.to_binormal().cdf(self.truths),
            "leave_one_out": self.compute_cdf_at_truths(),
            "in_sample": self.compute_cdf_at_truths(in_sample=True),
        }

    def pp(self) -> pd.DataFrame:
        """Compute the P-P (probability-probability) curves of the seed answers.

        Returns:
            The truths' sorted cumulative probabilities by plotting position, with a column per
            curve.

        Examples:
            >>> import elicit_widgets as ew
            >>> list(ew.fit_correction([[1, 2, 3]] * 5, [6, -2, 4, 2, 8]).pp())
            ['stated', 'leave_one_out', 'in_sample']
        """
        index = pd.Index(compute_plotting_positions(len(self.truths)), name="position")
        return pd.DataFrame(
            {name: np.sort(pp) for name, pp in self._compute_pp_curves().items()}, index
        )

    def rmse(self) -> FloatSeries:
        """Compute each P-P curve's root mean square distance from the diagonal.

        Returns:
            The RMSE for each column of `pp()`.

        References:
            V. R. Prava, doctoral thesis, Johns Hopkins University, eq. 3.7.

        Examples:
            >>> import elicit_widgets as ew
            >>> rmse = ew.fit_correction([[1, 2, 3]] * 5, [6, -2, 4, 2, 8]).rmse()
            >>> bool(rmse["in_sample"] < rmse["stated"])
            True
        """
        return pd.Series(
            {name: float(compute_pp_rmse(pp)) for name, pp in self._compute_pp_curves().items()}
        )


def _apply_sign_constraint(
    answers: PercentileAssessments, sign: str | None
) -> PercentileAssessments:
    if sign is None:
        return answers
    validate_choice("sign", sign, SIGNS)
    if sign == "any":
        return replace(answers, signed=np.ones_like(answers.signed))
    _raise_for_invalid_rows(
        answers.get_values_in_user_units()[:, 0] >= 0,
        "Percentiles of a positive quantity cannot be below 0",
    )
    return replace(answers, limits=np.maximum(answers.limits, [0, -np.inf]))


def _parse_float_array(values: Any, name: str) -> Array:
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be a regular array of numbers.") from error


def _raise_for_invalid_rows(is_valid: Array | np.bool, message: str) -> None:
    """Raise `InputError` with `message` and the indices of the rows where `is_valid` is false."""
    if not is_valid.all():
        raise InputError(f"{message}. See row {format_list(map(str, np.flatnonzero(~is_valid)))}.")


def _validate_nonzero_widths(answers: PercentileAssessments) -> None:
    """Reject `answers` with a side of zero width: distinct values can have equal logarithms."""
    has_width = (answers.lower_half_width > 0) & (answers.upper_half_width > 0)
    _raise_for_invalid_rows(has_width, "Percentiles must differ by more than rounding error")


def _parse_assessments(
    percentiles: ArrayLike, levels: tuple[float, ...], scale: Scale, bounds: Any
) -> PercentileAssessments:
    """Validate a caller's `percentiles`, `scale` and `bounds`, and convert them to
    `PercentileAssessments`.
    """
    values = _parse_float_array(percentiles, "percentiles")
    if values.ndim > 2 or (values.size and values.shape[-1:] != (len(levels),)):
        raise InputError(
            f"The percentiles have shape {values.shape}, but need a column for each of the "
            f"levels {levels}. Other levels go in levels=."
        )
    values = values.reshape(-1, len(levels))
    scales = [scale] if isinstance(scale, str) else list(scale)
    for scale_name in set(scales):
        validate_choice("scale", scale_name, ("linear", "log"))
    pairs = _parse_float_array((None, None) if bounds is None else bounds, "bounds")
    try:
        log = np.broadcast_to(np.array(scales, dtype=str) == "log", len(values))
        limits = np.broadcast_to(pairs, (len(values), 2))
    except ValueError as error:
        raise InputError("Give one scale and one pair of bounds, or one for each row.") from error
    limits = np.where(np.isnan(limits), [-np.inf, np.inf], limits)
    _raise_for_invalid_rows(
        (np.abs(values) <= MAX_MAGNITUDE).all(1), "Percentiles must be finite numbers"
    )
    _raise_for_invalid_rows((np.diff(values) > 0).all(1), "Percentiles must rise, with no ties")
    _raise_for_invalid_rows(~log | (values[:, 0] > 0), "Percentiles on a log scale must be above 0")
    is_in_bounds = (values[:, 0] >= limits[:, 0]) & (values[:, -1] <= limits[:, 1])
    _raise_for_invalid_rows(is_in_bounds, "Percentiles must lie inside the bounds")
    return PercentileAssessments.from_user_units(values, levels, log, limits)


@with_argument_validation
def fit_correction(
    percentiles: ArrayLike,
    truths: ArrayLike,
    *,
    method: str = DEFAULT_METHOD,
    scale: Scale = "linear",
    levels: Sequence[float] = DEFAULT_LEVELS,
    bounds: Any = None,
) -> Correction:
    """Fit one expert's biases to their seed answers.

    Args:
        percentiles: A row per seed, in increasing order.
        truths: Each seed's true value.
        method: "predictive", "normal", "binormal" or "multiparameter". See docs/correction.md.
        scale: "linear", "log", or one of them per row.
        levels: The cumulative probability of each column of `percentiles`.
        bounds: One (lower, upper) pair, or one per row, with None for an open end.

    Returns:
        The fitted `Correction`, whose `apply` corrects new answers.

    References:
        V. R. Prava, doctoral thesis, Johns Hopkins University, chapters 3 and 4.

    Examples:
        >>> import elicit_widgets as ew
        >>> answers = [[1, 2, 3], [4, 5, 6], [7, 8, 9], [2, 4, 6], [3, 5, 7]]
        >>> correction = ew.fit_correction(answers, [6, 1, 10, 5, 11], method="normal")
        >>> correction.apply([[10, 20, 30]]).tolist()
        [[-10.0, 20.0, 50.0]]
    """
    seeds = _parse_assessments(percentiles, parse_levels(levels), scale, bounds)
    truth_values = _parse_float_array(truths, "truths")
    if truth_values.shape != seeds.log.shape:
        raise InputError(
            f"There are {len(seeds.log)} answers, but truths of shape {truth_values.shape}."
        )
    _raise_for_invalid_rows(np.abs(truth_values) <= MAX_MAGNITUDE, "Truths must be finite numbers")
    _raise_for_invalid_rows(
        ~seeds.log | (truth_values > 0), "Truths on a log scale must be above 0"
    )
    return Correction(method, seeds, to_analysis_scale(truth_values, seeds.log))
