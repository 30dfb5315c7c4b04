"""The linear pool with user-specified weights."""

import numpy as np

from elicit_widgets.analysis.pools.linear import LinearPoolingMethod
from elicit_widgets.array_types import Array
from elicit_widgets.stats.classical import ClassicalModel


class UserWeightPooling(LinearPoolingMethod):
    """A linear pool with the weights that the facilitator specifies."""

    name = "user"
    description = "User weights were chosen by the facilitator."
    takes_user_weights = True
    preserves_support = True

    def compute_raw_weights(self, alphas: Array, panel: ClassicalModel) -> Array:
        assert self.user_weights is not None
        return np.broadcast_to(self.user_weights, (*alphas.shape, 1, len(self.user_weights)))
