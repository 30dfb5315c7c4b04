"""One question's result (the pool, the pool of fitted curves or the consensus) and its fit."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from elicit_widgets.analysis.fitting.fit import Fit
from elicit_widgets.analysis.fitting.fitter import ALL_FAMILIES, CdfJudgement, DistributionFitter
from elicit_widgets.analysis.point_masses import (
    extend_limits_for_ties,
    has_tie,
    spread_tied_percentiles,
)
from elicit_widgets.analysis.pooled_distribution import PooledDistribution
from elicit_widgets.analysis.pooling import Pool
from elicit_widgets.analysis.pools.linear import PiecewiseUniform
from elicit_widgets.analysis.recalibration import RecalibrationComparison
from elicit_widgets.array_types import Array
from elicit_widgets.errors import InputError
from elicit_widgets.stats.assessments import to_analysis_scale
from elicit_widgets.stats.distribution import Distribution
from elicit_widgets.stats.linear_pool import LinearPoolDistribution
from elicit_widgets.study.family_names import BEST, FLEXIBLE
from elicit_widgets.study.question import Question
from elicit_widgets.study.settings import DEFAULT_OVERSHOOT
from elicit_widgets.study.state.results import ResultDistributionChoice
from elicit_widgets.study.state.state import StudyState


def collect_expert_judgements(
    state: StudyState, question: Question, experts: Iterable[str], round: int | None
) -> dict[str, CdfJudgement]:
    """Return by expert id each valid answer to `question` that has at least two CDF points."""
    judgements = {}
    for expert in experts:
        if answer := state.get_valid_answer(expert, question.id, round):
            values, levels = question.kind_definition.compute_cdf_points(
                answer.value, question, state.levels
            )
            if len(values) > 1:
                judgements[expert] = CdfJudgement(question, values, levels)
    return judgements


def average_judgements(judgements: Iterable[CdfJudgement]) -> CdfJudgement | None:
    """Average the cumulative probabilities at the values that all `judgements` share.

    Return None if they share fewer than two values.
    """
    points = [(item, dict(zip(item.values, item.levels, strict=True))) for item in judgements]
    if not points:
        return None
    values = [value for value in points[0][1] if all(value in cdf for _, cdf in points)]
    levels = [float(np.mean([cdf[value] for _, cdf in points])) for value in values]
    return CdfJudgement(points[0][0].question, values, levels) if len(values) > 1 else None


def _interpolate_judgement(judgement: CdfJudgement) -> PooledDistribution:
    """Return the piecewise-linear CDF through `judgement`, with the default overshoot. Ties are
    valid.
    """
    question, values, levels = judgement.question, judgement.values, judgement.levels
    points = to_analysis_scale(
        spread_tied_percentiles(values, question, extend_limits_for_ties(question, [values])),
        question.log,
    )
    overshoot = DEFAULT_OVERSHOOT * np.ptp(points)
    knots = np.r_[points[0] - overshoot, points, points[-1] + overshoot]
    return PooledDistribution(question, PiecewiseUniform(knots, np.r_[0, levels, 1]))


def _fit_or_interpolate(
    fitter: DistributionFitter, row: int, judgement: CdfJudgement
) -> Distribution:
    """Return the best fit, or a piecewise-linear CDF, so that one failed fit cannot block a
    pool.
    """
    with suppress(InputError):
        if not has_tie(judgement.values):
            return fitter.fit(row)
    return _interpolate_judgement(judgement)


class QuestionResult:
    """The final distribution of one question, from the chosen source and family.

    Args:
        judgements: The experts' judgements, keyed by the expert labels that `pool` uses.
        pool: The percentile pool. If it is None or lacks `question`, experts get equal weights.
        choice: The source and family. Defaults to the study's choice.
    """

    def __init__(
        self,
        state: StudyState,
        question: Question,
        judgements: Mapping[str, CdfJudgement],
        pool: Pool | None,
        choice: ResultDistributionChoice | None = None,
    ) -> None:
        self.question, self._state, self._judgements = question, state, judgements
        self._pool = pool if pool and question.id in pool.percentiles.index else None
        self.choice = choice or state.get_result_choice(question.id)

    @property
    def source_title(self) -> str:
        titles = {"consensus": "Consensus", "fitted-pool": "Linear pool of the fitted curves"}
        pool = self._pool.title if self._pool else "The panel's mean"
        return titles.get(self.choice.source, pool)

    @cached_property
    def recalibration_comparison(self) -> RecalibrationComparison | None:
        """The comparison with the equal-weight pool, or None if the source is not recalibrated."""
        comparison = self._pool_comparison
        return comparison and replace(comparison, recalibrated=self.percentiles)

    @property
    def _pool_comparison(self) -> RecalibrationComparison | None:
        if self.choice.source != "pool" or not self._pool:
            return None
        return self._pool.recalibration_comparisons.get(self.question.id)

    @cached_property
    def _linear_pool_of_fits(self) -> LinearPoolDistribution:
        """The linear pool of each expert's best fit."""
        if not self._judgements or (
            self.question.kind_definition.gives_percentiles and not self._pool
        ):
            raise InputError(f"No weighted expert's answer to {self.question.id!r} can be fitted.")
        fitter = DistributionFitter(list(self._judgements.values()))
        weights: Array = np.ones(len(self._judgements))
        if self._pool:
            weights = self._pool.question_weights.loc[self.question.id][
                list(self._judgements)
            ].to_numpy()
        fits = [
            _fit_or_interpolate(fitter, row, judgement)
            for row, judgement in enumerate(self._judgements.values())
        ]
        return LinearPoolDistribution(fits, (weights / weights.sum()).tolist())

    @cached_property
    def judgement(self) -> CdfJudgement:
        """The CDF points of the chosen source, to which the families are fitted."""
        question, levels = self.question, self._state.levels
        if self.choice.source == "consensus" and (
            consensus := self._state.get_valid_consensus(question.id)
        ):
            return CdfJudgement(question, consensus.value, levels)
        if self.choice.source == "fitted-pool":
            return CdfJudgement(question, self._linear_pool_of_fits.ppf(levels).tolist(), levels)
        if self._pool:
            values = self._pool.percentiles.loc[question.id].to_numpy()
            return CdfJudgement.from_pool(question, values.tolist(), levels, self._pool_comparison)
        if not question.kind_definition.gives_percentiles and (
            mean := average_judgements(self._judgements.values())
        ):
            return mean
        raise InputError(f"Question {question.id!r} has no pooled answer that can be fitted.")

    @cached_property
    def _fitter(self) -> DistributionFitter:
        return DistributionFitter([self.judgement], ALL_FAMILIES)

    @cached_property
    def candidate_fits(self) -> list[Fit]:
        return self._fitter.list_candidate_fits(0)

    def _fit_with_fallback(self, family: str) -> Fit | None:
        """Return the fit of `family`, else the best fit, else None. Later answers can rule out a
        family.
        """
        fitter = self._fitter
        for name in (family, BEST):
            with suppress(InputError):
                return fitter.fit(0, name)
        return None

    def _describe_fit_error(self, family: str) -> str:
        """Return the reason why `family` cannot be fitted, or "" if it can."""
        fitter = self._fitter
        try:
            fitter.fit(0, family)
        except InputError as error:
            return error.message
        return ""

    @cached_property
    def source_distribution(self) -> Distribution:
        """The source's distribution. A source with only percentiles gets a flexible fit."""
        if self.choice.source == "fitted-pool":
            return self._linear_pool_of_fits
        if self.choice.source == "pool" and self._pool:
            return self._pool.distribution(self.question.id)
        fit = None if has_tie(self.judgement.values) else self._fit_with_fallback(FLEXIBLE)
        return fit or _interpolate_judgement(self.judgement)

    @cached_property
    def fit(self) -> Fit | None:
        """The fit of the chosen family, or None if none is chosen or none can be fitted."""
        return self._fit_with_fallback(self.choice.family) if self.choice.family else None

    @property
    def distribution(self) -> Distribution:
        return self.fit or self.source_distribution

    @property
    def percentiles(self) -> list[float]:
        """The percentiles of `distribution` at the study's levels."""
        if not self.fit and tuple(self.judgement.levels) == self._state.levels:
            return list(self.judgement.values)
        return list(map(float, self.distribution.ppf(self._state.levels)))

    @property
    def family_fallback_note(self) -> str:
        """Why the chosen family was not used and what replaces it, or "" if it was used."""
        family, fit = self.choice.family, self.fit
        if not family or (fit and family in (BEST, fit.family)):
            return ""
        if fit is None:
            return f"{self._describe_fit_error(BEST)} The unfitted result stands in."
        return (
            f"{self._describe_fit_error(family)} It no longer suits this result, so the "
            f"{fit.family} "
            "family stands in."
        )

    @property
    def fit_warning(self) -> str:
        """The most important warning about the fit, or an empty string."""
        if note := self.family_fallback_note:
            return note
        if not self.candidate_fits:
            return self._describe_fit_error(BEST)
        if self.question.count:
            return "This has a real chance of single values, which no named family can give."
        if self.fit and self.fit.misfit > 0.05:
            return f"This fit misses by up to {100 * self.fit.misfit:.0f} percentage points."
        if self.judgement.has_value_on_bound:
            return (
                f"Families that would drop a tail are left out, since "
                f"{self.judgement.describe_fit_failure()}."
            )
        return ""
