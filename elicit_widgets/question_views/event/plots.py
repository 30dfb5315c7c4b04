"""A plot and a table of several experts' probabilities for one event."""

from collections.abc import Mapping, Sequence

import numpy as np

from elicit_widgets.analysis.probabilities import get_outcome_labels
from elicit_widgets.array_types import Array
from elicit_widgets.formatting import Table, format_percent, format_probability
from elicit_widgets.study.question import Question
from elicit_widgets.ui.plot import BLUE, ORANGE, Axis, Plot, PlotSeries

_LOG_AXIS_THRESHOLD = 0.02  # the axis is logarithmic if no probability exceeds this

ProbabilitiesByLabel = Mapping[str, Sequence[float]]


def build_probability_table(question: Question, probabilities: ProbabilitiesByLabel) -> Table:
    format_value = format_percent if question.outcomes else format_probability
    header = ["Probability", *(question.outcomes or [get_outcome_labels(question)[0].capitalize()])]
    return [
        header,
        *([label, *map(format_value, values)] for label, values in probabilities.items()),
    ]


def plot_probabilities(
    question: Question, title: str, probabilities: ProbabilitiesByLabel, highlighted_label: str
) -> Plot:
    """Plot `probabilities` with a row per label, or per outcome if `question` has several.

    The entry whose key is `highlighted_label` gets a distinct marker.
    """
    values = np.array(list(probabilities.values()))
    is_highlighted = np.array([name == highlighted_label for name in probabilities])
    rows: Array
    if question.outcomes:
        row_labels, height = list(question.outcomes), 40
        rows = np.arange(len(row_labels)) + np.linspace(-0.3, 0.3, len(values) + 2)[1:-1, None]
    else:
        row_labels, height = list(probabilities), max(15, min(26, 240 // len(values)))
        rows = np.arange(len(row_labels))[:, None]
    label = (
        "Probability"
        if question.outcomes
        else f"Probability of “{get_outcome_labels(question)[0]}”"
    )
    axis = Axis.create_percent_axis(label)
    if values.min() > 0 and values.max() <= _LOG_AXIS_THRESHOLD:
        values = np.log(values)
        axis = Axis.create_log_axis(f"{label} (log scale)", values.min() - 0.5, values.max() + 0.5)
    series = [
        PlotSeries("circle", values[~is_highlighted].ravel(), rows[~is_highlighted].ravel(), BLUE),
        PlotSeries(
            "diamond",
            values[is_highlighted].ravel(),
            rows[is_highlighted].ravel(),
            ORANGE,
            highlighted_label if question.outcomes else "",
        ),
    ]
    return Plot(title, axis, Axis.create_row_axis(row_labels), series, row_height=height)
