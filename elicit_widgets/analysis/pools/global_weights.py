"""Cooke's global weights (Hanea and Nane, section 4)."""

import numpy as np

from elicit_widgets.analysis.pools.linear import MIN_INFORMATION, LinearPoolingMethod
from elicit_widgets.array_types import Array
from elicit_widgets.stats.classical import ClassicalModel


class GlobalWeightPooling(LinearPoolingMethod):
    """A linear pool weighted by calibration times mean information on the seeds."""

    name = "global"
    description = "Global weights are proportional to calibration times information on the seeds."
    needs_seeds = uses_alpha = True

    def compute_raw_weights(self, alphas: Array, panel: ClassicalModel) -> Array:
        information = np.fmax(self.seed_scorer.expert_scores.information, MIN_INFORMATION)
        weights: Array = (
            self.seed_scorer.get_thresholded_calibration(alphas)[:, :, None]
            * information[:, None, None]
        )
        return weights
