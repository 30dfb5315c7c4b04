"""The predictive pooling method. `stats/predictive_pool.py` implements its model."""

from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from elicit_widgets.analysis.pools.base import AnalysisScaleDistribution, PoolingMethod
from elicit_widgets.array_types import Array
from elicit_widgets.stats.classical import ClassicalModel, ClassicalScores
from elicit_widgets.stats.pool_answers import StandardizedAnswers
from elicit_widgets.stats.predictive_pool import (
    SeedPerformance,
    build_predictive_mixture,
    compute_expert_weights,
)

_EXPONENTIAL_TAIL_LEVEL = 0.97
# The log odds at which `approximate_ppf` is exact. They are densest near the median.
_GRID_LOG_ODDS = 1.4 * np.sinh(np.linspace(-3, 3, 241))


class PredictiveMixtureDistribution:
    """The predictive pool's mixture distribution for one question, on the analysis scale."""

    def __init__(self, record: SeedPerformance, answers: StandardizedAnswers) -> None:
        self._mixture = build_predictive_mixture(record, answers)
        self._center, self._scale = answers.center.item(), answers.scale.item()

    def _evaluate_mixture(self, x: Array) -> tuple[Array, Array]:
        """Return the standardized mixture's CDF and density at `x`."""
        return self._mixture.compute_cdf_and_pdf(
            np.zeros(len(x), dtype=int), (x - self._center) / self._scale
        )

    def _compute_standard_quantiles(self, q: Array) -> Array:
        return self._mixture.compute_quantiles(np.zeros(len(q), dtype=int), q)

    def cdf(self, x: Array) -> Array:
        return self._evaluate_mixture(x)[0]

    def pdf(self, x: Array) -> Array:
        densities: Array = self._evaluate_mixture(x)[1] / self._scale
        return densities

    def ppf(self, q: Array) -> Array:
        values = self._center + self._scale * self._compute_standard_quantiles(q)
        return np.select([q == 0, q == 1], [-np.inf, np.inf], values)

    def approximate_ppf(self, q: Array) -> Array:
        exact = np.arcsinh(self._compute_standard_quantiles(expit(_GRID_LOG_ODDS)))
        interpolated = np.interp(logit(q), _GRID_LOG_ODDS, exact)
        values: Array = self._center + self._scale * np.sinh(interpolated)
        return values

    def get_plot_points(self, low: float, high: float) -> Array:
        body = self.ppf(np.linspace(0.01, 0.99, 50)).clip(low, high)
        return np.union1d(np.linspace(low, high, 200), body)


class ExponentialTailDistribution:
    """A log-scale `curve` whose quantity has an exponential tail above the probability `level`.

    With a heavier tail, the mean would be infinite or dominated by a few draws.
    """

    def __init__(self, curve: PredictiveMixtureDistribution, level: float) -> None:
        self._curve, self._level, self.get_plot_points = curve, level, curve.get_plot_points
        self._tail_start = curve.ppf(np.array([level]))
        self._tail_scale = (1 - level) / curve.pdf(self._tail_start)  # keeps the pdf continuous

    def _evaluate_tail(self, x: Array) -> tuple[Array, Array]:
        """Return the tail's survival probability and density at `x`."""
        growth = np.expm1((x - self._tail_start).clip(0, 100))
        survival = (1 - self._level) * np.exp(-growth / self._tail_scale)
        return survival, survival * (1 + growth) / self._tail_scale

    def cdf(self, x: Array) -> Array:
        return np.where(x > self._tail_start, 1 - self._evaluate_tail(x)[0], self._curve.cdf(x))

    def pdf(self, x: Array) -> Array:
        return np.where(x > self._tail_start, self._evaluate_tail(x)[1], self._curve.pdf(x))

    def _replace_tail_quantiles(self, q: Array, body: Array) -> Array:
        """Return the quantiles `body`, with the exponential tail's where `q` exceeds the tail
        level.
        """
        with np.errstate(divide="ignore"):
            growth = self._tail_scale * np.log((1 - self._level) / (1 - q)).clip(0)
        return np.where(q > self._level, self._tail_start + np.log1p(growth), body)

    def ppf(self, q: Array) -> Array:
        return self._replace_tail_quantiles(q, self._curve.ppf(q))

    def approximate_ppf(self, q: Array) -> Array:
        return self._replace_tail_quantiles(q, self._curve.approximate_ppf(q))


class PredictivePooling(PoolingMethod):
    """A pooling method that weights, shifts and rescales the answers from the seed errors."""

    name = "predictive"
    description = (
        "The predictive pool mixes a smooth, heavy-tailed curve for each answer. Experts with a "
        "lower pinball loss on the seeds get more weight, and an answer far from all the others "
        "gets less. The curves are widened or narrowed by how far the seeds' true values fell from "
        "the answers, and by how real panels have done. The pool is shifted toward the side on "
        "which those values tended to fall."
    )
    is_classical = False
    recalibrates = True
    weights_caption = "On any one question, an answer far from all the others gets less than this."

    @property
    def description_without_seeds(self) -> str:
        return (
            "The predictive pool mixes a smooth, heavy-tailed curve for each answer, with equal "
            "weights but for an answer far from all the others. The curves are widened by as much "
            "as other panels have needed."
        )

    @cached_property
    def _seed_answers(self) -> StandardizedAnswers:
        return StandardizedAnswers.from_panel(self.seed_scorer.seed_submodel)

    @cached_property
    def _seed_performance(self) -> SeedPerformance:
        return SeedPerformance.from_seeds(
            self._seed_answers,
            self.seed_scorer.seed_submodel.tie_adjusted_truths,
            self.seed_scorer.subsets,
        )

    @cached_property
    def _first_subset_performance(self) -> SeedPerformance:
        return self._seed_performance.take(np.array([0]))

    def _pool_answers(
        self, record: SeedPerformance, answers: StandardizedAnswers, bounds: Array
    ) -> Array:
        """Return the pooled percentiles of `answers`, clipped to `bounds`."""
        standard = build_predictive_mixture(record, answers).compute_percentiles(
            self.seed_scorer.seed_submodel.levels
        )
        values: Array = answers.center + answers.scale * standard
        return values.clip(bounds[:, :1], bounds[:, 1:])

    def _pool_seeds(self, mask: Array) -> Array:
        """Return the pooled percentiles of each (subset, seed) pair that is true in `mask`."""
        subsets, seeds = np.nonzero(mask)
        bounds = self.seed_scorer.seed_submodel.bounds[seeds]
        return self._pool_answers(
            self._seed_performance.take(subsets), self._seed_answers.take(seeds), bounds
        )

    @cached_property
    def in_sample_scores(self) -> ClassicalScores:
        used = self.seed_scorer.subsets > 0
        pooled = np.full((*used.shape, len(self.seed_scorer.seed_submodel.levels)), np.nan)
        pooled[used] = self._pool_seeds(used)
        return self.seed_scorer.score_pools(pooled.swapaxes(0, 1))

    def predict_held_out_seeds(self) -> Array:
        return self._pool_seeds(self.seed_scorer.subsets == 0)

    def compute_percentiles(self, panel: ClassicalModel) -> Array:
        return self._pool_answers(
            self._first_subset_performance, StandardizedAnswers.from_panel(panel), panel.bounds
        )

    def compute_question_weights(self, panel: ClassicalModel) -> Array:
        return build_predictive_mixture(
            self._first_subset_performance, StandardizedAnswers.from_panel(panel)
        ).weights

    def compute_raw_expert_weights(self, panel: ClassicalModel) -> Array:
        weights: Array = compute_expert_weights(self._first_subset_performance)[0]
        return weights

    def compute_outlier_mask(self, panel: ClassicalModel) -> Array:
        return panel.answered_mask & np.less(
            StandardizedAnswers.from_panel(panel).outlier_weight, 0.25
        )

    def build_distribution(self, panel: ClassicalModel, row: int) -> AnalysisScaleDistribution:
        mask = np.arange(len(panel.values)) == row
        curve = PredictiveMixtureDistribution(
            self._first_subset_performance,
            StandardizedAnswers.from_panel(panel.select_questions(mask)),
        )
        if panel.log[row] and np.isinf(panel.bounds[row, 1]):
            return ExponentialTailDistribution(
                curve, max(_EXPONENTIAL_TAIL_LEVEL, panel.levels[-1])
            )
        return curve
