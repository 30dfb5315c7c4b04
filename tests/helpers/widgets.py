"""Helpers that inspect and operate widgets without a browser."""

import json

from ipywidgets import HTML
from ipywidgets.widgets import widget

from elicit_widgets.widgets.channel import CommandChannelWidget
from tests.helpers.screens import enter_answer


def get_live_widgets():
    return widget._instances


def iter_descendants(box):
    """Yield `box` and all its descendant widgets, depth first."""
    yield box
    for child in getattr(box, "children", ()):
        yield from iter_descendants(child)


def get_widget_text(view):
    """Return the HTML and the synced state of `view` and its descendants as one string."""
    texts = []
    for descendant in iter_descendants(view):
        if isinstance(descendant, HTML):
            texts.append(descendant.value)
        elif isinstance(descendant, CommandChannelWidget):
            texts.append(json.dumps(descendant._snapshot, ensure_ascii=False))
    return " ".join(texts)


def type_answer(view, *values, final=True):
    enter_answer(view.model, *values, final=final)
