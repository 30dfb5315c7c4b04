"""Weights by pinball loss on the seeds."""

import numpy as np

from elicit_widgets.analysis.pools.linear import LinearPoolingMethod
from elicit_widgets.array_types import Array
from elicit_widgets.stats.classical import ClassicalModel, divide_or_nan

_POWER = 4.0


class ScoreWeightPooling(LinearPoolingMethod):
    """A linear pool weighted by an inverse power of each expert's relative pinball loss."""

    name = "score"
    description = "Score weights are proportional to the inverse fourth power of the pinball loss."
    needs_seeds = True

    def compute_raw_weights(self, alphas: Array, panel: ClassicalModel) -> Array:
        scorer = self.seed_scorer
        losses = scorer.seed_submodel.compute_scaled_pinball_losses(scorer.seed_submodel.values)
        # Relative to the panel's mean, so that one extreme truth cannot dominate the weights.
        relative = np.nan_to_num(losses / np.nanmean(losses, axis=1, keepdims=True))
        means = np.fmax(divide_or_nan(scorer.subsets @ relative, scorer.answer_counts), 1e-12)
        return np.asarray(np.where(scorer.is_eligible, means**-_POWER, 0)[:, None, None])
