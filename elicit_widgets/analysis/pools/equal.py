"""The equal-weight linear pool."""

import numpy as np

from elicit_widgets.analysis.pools.linear import LinearPoolingMethod
from elicit_widgets.array_types import Array
from elicit_widgets.stats.classical import ClassicalModel


class EqualWeightPooling(LinearPoolingMethod):
    """A linear pool that gives every expert the same weight."""

    name = "equal"
    description = (
        "The equal-weight linear pool gives the same weight to all who answered a question."
    )
    preserves_support = True

    def compute_raw_weights(self, alphas: Array, panel: ClassicalModel) -> Array:
        return np.ones((*alphas.shape, 1, panel.values.shape[1]))
