"""Cooke's item weights (Hanea and Nane, section 4)."""

import numpy as np

from elicit_widgets.analysis.pools.linear import MIN_INFORMATION, LinearPoolingMethod
from elicit_widgets.array_types import Array
from elicit_widgets.stats.classical import ClassicalModel


class ItemWeightPooling(LinearPoolingMethod):
    """A linear pool weighted by calibration times information on each question."""

    name = "item"
    description = "Item weights are proportional to calibration times information on each question."
    needs_seeds = uses_alpha = True
    weights_caption = "Item weights differ by question. These are their means."

    def compute_raw_weights(self, alphas: Array, panel: ClassicalModel) -> Array:
        information = np.maximum(panel.information, MIN_INFORMATION)
        weights: Array = (
            self.seed_scorer.get_thresholded_calibration(alphas)[:, :, None] * information
        )
        return weights

    def compute_raw_expert_weights(self, panel: ClassicalModel) -> Array:
        totals: Array = np.nansum(self.compute_question_weights(panel), axis=0)
        return totals
