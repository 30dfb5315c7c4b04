"""The registry of pooling methods.

To add a method, write a module here, list its class below, and add its name to `study/settings.py`.
"""

from elicit_widgets.analysis.pools.base import PoolingMethod
from elicit_widgets.analysis.pools.equal import EqualWeightPooling
from elicit_widgets.analysis.pools.global_weights import GlobalWeightPooling
from elicit_widgets.analysis.pools.item import ItemWeightPooling
from elicit_widgets.analysis.pools.predictive import PredictivePooling
from elicit_widgets.analysis.pools.quantile_mean import QuantileMeanPooling
from elicit_widgets.analysis.pools.score import ScoreWeightPooling
from elicit_widgets.analysis.pools.user import UserWeightPooling
from elicit_widgets.study.settings import Alpha

POOLING_METHODS: dict[str, type[PoolingMethod]] = {
    method.name: method
    for method in (
        EqualWeightPooling,
        GlobalWeightPooling,
        ItemWeightPooling,
        ScoreWeightPooling,
        QuantileMeanPooling,
        PredictivePooling,
        UserWeightPooling,
    )
}


def get_comparison_pool_settings() -> dict[str, tuple[str, Alpha]]:
    """Return the (method name, cut-off) of each pool in comparison tables, by label, equal
    first.
    """
    compared: dict[str, tuple[str, Alpha]] = {}
    for name, method in POOLING_METHODS.items():
        if not method.takes_user_weights:
            compared[name] = name, 0.0
        if method.uses_alpha:
            compared[f"{name}, optimised"] = name, "optimal"
    return compared
