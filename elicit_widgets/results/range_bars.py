"""Plot series that show percentiles as horizontal bars."""

from elicit_widgets.array_types import Array
from elicit_widgets.formatting import format_ordinal
from elicit_widgets.stats.assessments import find_median_index
from elicit_widgets.ui.plot import PlotSeries


def build_range_bars(
    values: Array, rows: Array, levels: tuple[float, ...], color: str, label: str
) -> list[PlotSeries]:
    """Return a bar across each row of `values`, and a marker at each median."""
    return [
        PlotSeries.from_segments("bar", values[:, 0], values[:, -1], rows, color, label),
        PlotSeries("diamond", values[:, find_median_index(levels)], rows, color),
    ]


def format_bars_caption(levels: tuple[float, ...]) -> str:
    return (
        f"Bars run from the {format_ordinal(levels[0])} to the {format_ordinal(levels[-1])} "
        f"percentile. "
        f"The mark is the {format_ordinal(levels[find_median_index(levels)])}."
    )
