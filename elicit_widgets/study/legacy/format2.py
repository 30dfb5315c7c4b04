"""Support for file format 2, whose records decode as current events with some fields absent."""

import msgspec

from elicit_widgets.study.settings import AnalysisSettings


def upgrade_settings(settings: AnalysisSettings, previous: AnalysisSettings) -> AnalysisSettings:
    """Fill in `settings.weights_chosen`, if it is absent, from what changed since `previous`."""
    if settings.weights_chosen is not None:
        return settings
    is_changed = (settings.weights, settings.alpha) != (previous.weights, previous.alpha)
    return msgspec.structs.replace(settings, weights_chosen=previous.weights_chosen or is_changed)
