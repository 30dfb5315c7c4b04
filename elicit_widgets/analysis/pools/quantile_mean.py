"""The IDEA protocol's pool: the mean of the experts' values at each level."""

from functools import cached_property

import numpy as np

from elicit_widgets.analysis.pools.base import PoolingMethod
from elicit_widgets.analysis.pools.linear import PiecewiseUniform
from elicit_widgets.array_types import Array
from elicit_widgets.stats.classical import ClassicalModel, ClassicalScores


class QuantileMeanPooling(PoolingMethod):
    """A pooling method that averages the experts' percentiles on the analysis scale."""

    name, label = "quantiles", "Mean of quantiles"
    description = (
        "The mean of quantiles, which the IDEA protocol uses, averages the experts' values at each "
        "level, geometrically on a log scale. Disagreement does not widen it."
    )
    is_classical = False

    @cached_property
    def in_sample_scores(self) -> ClassicalScores:
        return self.seed_scorer.score_pools(
            self.compute_percentiles(self.seed_scorer.seed_submodel)[:, None]
        )

    def predict_held_out_seeds(self) -> Array:
        pooled: Array = self.compute_percentiles(self.seed_scorer.seed_submodel)[
            np.nonzero(self.seed_scorer.subsets == 0)[1]
        ]
        return pooled

    def compute_percentiles(self, panel: ClassicalModel) -> Array:
        """Return the mean percentiles.

        A tie that every answer shares stays spread over its cell.
        """
        means = np.nanmean(panel.values - panel.tie_offsets, axis=1)
        is_increasing = (np.diff(means) > 0).all(1, keepdims=True)
        return np.asarray(np.where(is_increasing, means, np.nanmean(panel.values, axis=1)))

    def compute_question_weights(self, panel: ClassicalModel) -> Array:
        return panel.normalize_weights(self.compute_raw_expert_weights(panel))

    def compute_raw_expert_weights(self, panel: ClassicalModel) -> Array:
        return np.ones(panel.values.shape[1])

    def build_distribution(self, panel: ClassicalModel, row: int) -> PiecewiseUniform:
        extended = panel.with_extended_tails
        knots = extended.knots[row, panel.answered_mask[row]].mean(0)
        knots[1:-1][np.isin(extended.levels, panel.levels)] = self.compute_percentiles(panel)[row]
        return PiecewiseUniform(np.maximum.accumulate(knots), np.r_[0, extended.levels, 1])
