"""Pooling of the experts' answers into one distribution per question: Cooke's decision maker."""

from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from elicit_widgets.analysis.joint.joint import JointDistribution
from elicit_widgets.analysis.pandas_types import FloatSeries
from elicit_widgets.analysis.panel import NoPercentilesError, PercentilePanel
from elicit_widgets.analysis.point_masses import snap_to_support
from elicit_widgets.analysis.pooled_distribution import PooledDistribution
from elicit_widgets.analysis.pools import POOLING_METHODS
from elicit_widgets.analysis.pools.linear import PiecewiseUniform
from elicit_widgets.analysis.probabilities import ProbabilityPanel, ProbabilityPool
from elicit_widgets.analysis.recalibration import RecalibrationComparison, describe_recalibration
from elicit_widgets.array_types import Array
from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_list, format_number
from elicit_widgets.stats.assessments import from_analysis_scale, to_analysis_scale
from elicit_widgets.stats.classical import TIE_TOLERANCE
from elicit_widgets.stats.distribution import Distribution, Seed
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.groups import StudyStructure
from elicit_widgets.study.settings import Alpha, AnalysisSettings, Overshoot, Weights
from elicit_widgets.study.study import Study


@lru_cache(maxsize=8)
def _get_cached_level_pandas_index(levels: tuple[float, ...]) -> pd.Index[float]:
    """Return a cached `pd.Index` of `levels`. Building one takes 5% of a small pool's time."""
    return pd.Index(levels)


class Pool:
    """The panel's combined answers, as returned by `pool`.

    Attributes:
        scheme: The name of the pooling method, such as "equal".
        alpha: The calibration cut-off that was used.
        calibration, information, combined: The pool's in-sample scores on the seeds, or NaN if it
            answers none.

    References:
        Hanea and Nane (2021), "An In-Depth Perspective on the Classical Model", section 4.

    Examples:
        >>> import elicit_widgets as ew
        >>> ew.pool(ew.simulated_workshop(), "equal").title
        'Equal weights'
    """

    def __init__(
        self,
        panel: PercentilePanel,
        weights: Weights,
        alpha: Alpha = 0.0,
        probability_panel: ProbabilityPanel | None = None,
        structure: StudyStructure | None = None,
        settings: AnalysisSettings | None = None,
    ) -> None:
        self._probability_panel, self._structure, self._settings = (
            probability_panel,
            structure,
            settings,
        )
        method, user_weights = panel.resolve_pooling_method(weights)
        self.panel, self.scheme, self.pooling_method = (
            panel,
            method.name,
            method(panel.seed_scorer, alpha, user_weights),
        )
        self.is_optimized = alpha == "optimal" and method.uses_alpha
        self._raw_weights = self.pooling_method.compute_raw_expert_weights(panel.model)
        if not self._raw_weights.any():
            best = panel.seed_scorer.expert_scores.calibration[panel.seed_scorer.is_eligible].max()
            raise InputError(
                f"No expert reaches α = {alpha}. The best score is {format_number(best)}."
            )
        self.alpha = float(self.pooling_method.alphas[0])

    @property
    def calibration(self) -> float:
        """The pool's calibration score (statistical accuracy) on the seeds."""
        return float(self.pooling_method.in_sample_scores.calibration[0])

    @property
    def information(self) -> float:
        """The pool's mean information score on the seeds."""
        return float(self.pooling_method.in_sample_scores.information[0])

    @property
    def combined(self) -> float:
        """The product of `calibration` and `information`."""
        return self.calibration * self.information

    @property
    def bin_counts(self) -> Array:
        """The numbers of truths below, between and above the pool's percentiles."""
        counts: Array = self.pooling_method.in_sample_scores.counts[0].astype(int)
        return counts

    @property
    def title(self) -> str:
        """The display name of the pooling method, with its cut-off."""
        cutoff = f", α = {format_number(self.alpha, 3)}" if self.alpha else ""
        label = self.pooling_method.label or f"{self.scheme.capitalize()} weights"
        return label + (", optimised" if self.is_optimized else cutoff)

    def __repr__(self) -> str:
        scores = f"calibration {self.calibration:.4g}, information {self.information:.4g}"
        head = f"{self.title}; {scores}" if self.bin_counts.any() else self.title
        return "\n".join([f"<Pool: {head}>", *self.notes])

    @cached_property
    def analysis_scale_percentiles(self) -> Array:
        """The percentiles of every question in the panel, on the analysis scale."""
        percentiles = self.pooling_method.compute_percentiles(self.panel.model)
        for row, masses in self._pooled_histograms.items():
            question = self.panel.questions[row]
            values = question.kind_definition.compute_percentiles(
                masses.tolist(), question, self.panel.model.levels
            )
            percentiles[row] = to_analysis_scale(values, question.log)
        return percentiles

    @cached_property
    def _pooled_histograms(self) -> dict[int, Array]:
        """The pooled probability of each bin of a histogram question, by question row."""
        if not (self.pooling_method.preserves_support and self.panel.histograms):
            return {}
        weights = self.pooling_method.compute_question_weights(self.panel.model)
        return {
            row: weights[row] @ masses
            for row, masses in self.panel.histograms.items()
            if not np.isnan(weights[row]).any()
        }

    @cached_property
    def _row_by_id(self) -> dict[str, int]:
        pooled = np.flatnonzero(~np.isnan(self.analysis_scale_percentiles[:, 0])).tolist()
        return {self.panel.questions[row].id: row for row in pooled}

    @property
    def information_all(self) -> float:
        """The mean information over seeds and targets."""
        return float(
            self.panel.model.compute_information(self.analysis_scale_percentiles[:, None]).sum()
            / len(self._row_by_id)
        )

    @cached_property
    def _pooled_values(self) -> Array:
        """The percentiles of the pooled questions, in the questions' own units."""
        panel = self.panel
        values = from_analysis_scale(
            self.analysis_scale_percentiles, [[question.log] for question in panel.questions]
        )
        # Where a pooled percentile equals an expert's, avoid the rounding of exp(log(x)).
        row, expert, level = np.nonzero(
            panel.model.values == self.analysis_scale_percentiles[:, None]
        )
        values[row, level] = panel.answers[row, expert, level]
        is_inexact = panel.point_mass_mask | (
            panel.model.log & (not self.pooling_method.is_classical)
        )
        for position in np.flatnonzero(is_inexact).tolist():
            values[position] = snap_to_support(values[position], panel.questions[position])
        pooled: Array = values[~np.isnan(values[:, 0])]
        return pooled

    @cached_property
    def percentiles_by_id(self) -> dict[str, list[float]]:
        """The rows of `percentiles` by question id, for callers that need no DataFrame."""
        return dict(zip(self._row_by_id, self._pooled_values.tolist(), strict=True))

    @cached_property
    def percentiles(self) -> pd.DataFrame:
        """The pooled percentiles, with a row per pooled question and a column per level."""
        ids, levels = (
            np.array(list(self._row_by_id), dtype=object),
            _get_cached_level_pandas_index(self.panel.model.levels),
        )
        index = pd.Index(ids, dtype=object, copy=False, name="question")
        return pd.DataFrame(self._pooled_values.copy(), index, levels.copy(), copy=False)

    @cached_property
    def question_weights(self) -> pd.DataFrame:
        """The weights by (question, expert). Each row sums to 1 over the experts who answered."""
        index = pd.Index(list(self._row_by_id), name="question")
        experts = pd.Index(self.panel.experts, name="expert")
        shares = self.pooling_method.compute_question_weights(self.panel.model)
        return pd.DataFrame(shares[list(self._row_by_id.values())], index, experts)

    @cached_property
    def weights(self) -> FloatSeries:
        """The experts' weights, which sum to 1. Item weights are averaged over the questions."""
        experts = pd.Index(self.panel.experts, name="expert")
        return pd.Series(self._raw_weights / self._raw_weights.sum(), experts, name="weight")

    def build_probability_pool(
        self, panel: ProbabilityPanel, settings: AnalysisSettings
    ) -> ProbabilityPool:
        """Pool the probabilities in `panel` with this pool's expert weights.

        If those are all equal, `settings` alone determine the weights.
        """
        if np.ptp(self._raw_weights) == 0:
            return ProbabilityPool(panel, settings)
        weights = dict(zip(self.panel.experts, self._raw_weights.tolist(), strict=True))
        if not self.pooling_method.needs_seeds:  # experts without percentiles get the median weight
            weights = dict.fromkeys(panel.experts, float(np.median(self._raw_weights))) | weights
        return ProbabilityPool(panel, settings, weights)

    @cached_property
    def _probability_pool(self) -> ProbabilityPool:
        assert self._probability_panel is not None and self._settings is not None
        return self.build_probability_pool(self._probability_panel, self._settings)

    @property
    def probabilities(self) -> FloatSeries:
        """The pooled probability of each yes-or-no event and each statement, by question id."""
        return self._probability_pool.probabilities

    @property
    def outcome_probabilities(self) -> FloatSeries:
        """The pooled probabilities of events and elementary intervals, by (question, outcome)."""
        return self._probability_pool.outcome_probabilities

    @property
    def event_comparison(self) -> pd.DataFrame:
        """By (question, outcome): the `pooled` probability, the `mean`, and their `odds_factor`."""
        return self._probability_pool.event_comparison

    @cached_property
    def equal_weight_pool(self) -> Pool:
        """The equal-weight linear pool of the same answers."""
        if self.scheme == "equal" and not self._probability_panel:
            return self
        settings = self._settings and self._settings.with_changes(weights="equal")
        return Pool(self.panel, "equal", 0.0, self._probability_panel, self._structure, settings)

    @cached_property
    def recalibration_comparisons(self) -> dict[str, RecalibrationComparison]:
        """By question, the comparison with equal weights. Empty unless the pool recalibrates."""
        if not self.pooling_method.recalibrates:
            return {}
        pooled, levels = self.percentiles_by_id, self.panel.model.levels
        equal_weight = self.equal_weight_pool.percentiles_by_id
        return {
            question_id: RecalibrationComparison(
                self.panel.questions[row], levels, pooled[question_id], equal_weight[question_id]
            )
            for question_id, row in self._row_by_id.items()
        }

    @property
    def width_factors(self) -> FloatSeries:
        """By recalibrated question, its outer interval's width over the equal-weight pool's."""
        factors = {key: item.width_factor for key, item in self.recalibration_comparisons.items()}
        return pd.Series(factors, dtype=float, name="width_factor").rename_axis("question")

    @with_argument_validation
    def distribution(self, question: str) -> Distribution:
        """Return one question's pooled distribution.

        Args:
            question: The id of a question or of a derived quantity.

        Returns:
            A distribution with `pdf`, `cdf`, `ppf`, `rvs`, `mean`, `std` and `mass`.

        Examples:
            >>> import elicit_widgets as ew
            >>> study = ew.Study()
            >>> _ = study.add_question("depth")
            >>> _ = study.answer("E1", "depth", (3, 10, 40))
            >>> float(ew.pool(study).distribution("depth").cdf(10))
            0.5
        """
        if self._structure and question in self._structure.derived:
            return self.joint.get_derived_distribution(question)
        return self.get_question_distribution(question)

    def get_question_distribution(self, question_id: str) -> PooledDistribution:
        """Return the pooled distribution of `question_id`, which must not be a derived quantity."""
        if question_id not in self._row_by_id:
            raise InputError(f"The pool has no answer to {question_id!r}.")
        row = self._row_by_id[question_id]
        if row in self._pooled_histograms:
            question = self.panel.questions[row]
            edges = to_analysis_scale(
                question.kind_definition.get_bin_edges(question), question.log
            )
            return PooledDistribution(
                question, PiecewiseUniform.from_histogram(edges, self._pooled_histograms[row])
            )
        return PooledDistribution(
            self.panel.questions[row], self.pooling_method.build_distribution(self.panel.model, row)
        )

    @cached_property
    def joint(self) -> JointDistribution:
        """The joint distribution, with shares, paths, dependence and derived quantities."""
        assert self._structure is not None
        distributions = {key: self.get_question_distribution(key) for key in self._row_by_id}
        levels = self.panel.model.levels
        return JointDistribution(
            self._structure, levels, distributions, self._probability_pool.concordances
        )

    @with_argument_validation
    def sample(self, size: int = 10_000, *, seed: Seed = 0) -> pd.DataFrame:
        """Draw joint samples of all questions and derived quantities.

        Dependence questions correlate the columns, and shares sum to their total.

        Args:
            size: The number of draws.
            seed: The seed of numpy's random generator. None gives different draws on each call.

        Returns:
            A DataFrame with `size` rows and a column per question and per derived quantity.

        Examples:
            >>> import elicit_widgets as ew
            >>> ew.pool(ew.simulated_workshop()).sample(100)["T1"].shape
            (100,)
        """
        return self.joint.sample(size, seed=seed)

    @cached_property
    def outliers(self) -> dict[str, list[str]]:
        """By question id, the experts whose answer is an outlier and so has little weight."""
        outliers: dict[str, list[str]] = {}
        for row, column in np.argwhere(
            self.pooling_method.compute_outlier_mask(self.panel.model)
        ).tolist():
            outliers.setdefault(self.panel.questions[row].id, []).append(self.panel.experts[column])
        return outliers

    @property
    def notes(self) -> list[str]:
        """Notes for the facilitator: any recalibration or open bin, followed by `warnings`."""
        notes = []
        comparisons = list(self.recalibration_comparisons.values())
        if targets := [item for item in comparisons if not item.question.is_seed] or comparisons:
            values = format_list(
                f"{item.question.id} {item.format_equal_weight_percentiles()}" for item in targets
            )
            summary = describe_recalibration(targets, len(self.panel.seed_ids))
            notes.append(f"{summary} The equal-weight percentiles are: {values}.")
        if self._probability_panel and self._probability_panel.events:
            notes += self._probability_pool.notes
        return notes + self.panel.describe_open_bin_assumption() + self.warnings

    @property
    def warnings(self) -> list[str]:
        """The notes that call for a check of the answers or the settings."""
        notes = []
        if unpooled := [q.id for q in self.panel.questions if q.id not in self._row_by_id]:
            notes.append(
                f"No weighted expert answered {format_list(unpooled)}, so the pool does not."
            )
        if outliers := [f"{e} on {q}" for q, experts in self.outliers.items() for e in experts]:
            notes.append(
                f"Far from the rest of the panel, and so given little weight: "
                f"{format_list(outliers)}. "
                "Check for a slip of unit, or for something that the others do not know."
            )
        if self.pooling_method.uses_alpha and (
            warning := self.panel.describe_missing_seed_effect()
        ):
            notes.append(warning)
        experts = self.panel.seed_scorer.expert_scores
        combined = np.where(self.panel.seed_scorer.is_eligible, experts[0] * experts[1], 0)[0]
        if self.is_optimized and self.combined < combined.max() * (1 - TIE_TOLERANCE):
            notes.append(
                f"The optimised pool scores below the best expert, "
                f"{self.panel.experts[combined.argmax()]}: {format_number(self.combined, 3)} "
                f"against "
                f"{format_number(combined.max(), 3)}. The cut-off sees calibration alone, so it "
                f"cannot "
                "always single that expert out."
            )
        if self._structure and self._structure.has_related_questions:
            notes += self.joint.notes
        return notes


@with_argument_validation
def pool(
    study: Study,
    weights: Weights | None = None,
    alpha: Alpha | None = None,
    *,
    overshoot: Overshoot | None = None,
    power: float | None = None,
    round: int | None = None,
    tag: str | None = None,
) -> Pool | ProbabilityPool:
    """Combine the experts' answers to each question.

    The default is the equal-weight linear pool (for events, the mean) until five seeds of that kind
    are answered. It is then the predictive pool, which recalibrates the answers with the seeds and
    reports the factor in its `notes`. "quantiles" is the mean at each level. Every other method is
    Σ wₑ Fₑ, a weighted mixture of the experts' distributions. A setting that is None takes the
    value stored by `Study.configure`.

    Args:
        study: The study to pool.
        weights: "predictive", "global", "item", "equal", "score", "quantiles", "user", a mapping
            from expert id to weight, or "auto" for the default.
        alpha: The calibration score below which global and item weights are 0, or "optimal".
            Without `weights`, it selects global weights in place of the predictive pool.
        overshoot: The fraction of its width added to each side of the intrinsic range, or "auto".
        power: The calibration power, above 0 and up to 1.
        round: The round to analyse. Defaults to the latest.
        tag: Pool only the experts with this tag, as if the study had no others.

    Returns:
        A `Pool`, with percentiles, distributions, probabilities, weights and scores. For a study
        with no percentiles, the result has only the probabilities, weights and notes.

    References:
        Hanea and Nane (2021), "An In-Depth Perspective on the Classical Model", section 4.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("q", bounds=(0, 100), intrinsic_range=(0, 100))
        >>> _ = study.answer("E1", "q", (10, 20, 50)), study.answer("E2", "q", (50, 80, 90))
        >>> ew.pool(study, "equal").percentiles.loc["q", 0.5].item()
        50.0
    """
    state = study.get_current_state()
    settings = state.settings.with_changes(
        weights=weights, alpha=alpha, overshoot=overshoot, power=power
    )
    experts = None if tag is None else [e for e in state.experts if tag in state.tags.get(e, ())]
    if experts == []:
        raise InputError(f"No expert has the tag {tag!r}.")
    probability_panel = ProbabilityPanel.from_state(state, round, experts)
    try:
        panel = PercentilePanel.from_state(state, settings, round, experts)
    except NoPercentilesError:
        if not probability_panel.experts:
            raise InputError("The study has no finished answers to pool yet.") from None
        if POOLING_METHODS[settings.resolve_pooling_method(0)].needs_seeds:
            raise InputError(
                f"{settings.weights.capitalize()} weights need percentile seeds."
            ) from None
        return ProbabilityPool(probability_panel, settings)
    weights = settings.resolve_weights_argument(panel.widely_answered_seed_count)
    return Pool(panel, weights, settings.alpha, probability_panel, state.structure, settings)
