"""Density and cumulative plots of one expert's percentile answer."""

from collections.abc import Mapping, Sequence

import numpy as np

from elicit_widgets.analysis.correction.seed_record import build_assessments
from elicit_widgets.analysis.fitting.fit import Fit
from elicit_widgets.array_types import Array
from elicit_widgets.formatting import format_number
from elicit_widgets.question_views.percentile_feedback import format_interval
from elicit_widgets.results.fit_plots import compute_density_curve
from elicit_widgets.stats.areas import DensitySegment, split_binormal_density
from elicit_widgets.stats.assessments import PercentileAssessments, to_analysis_scale
from elicit_widgets.study.question import Question
from elicit_widgets.ui.plot import BLUE, GREEN, GREY, ORANGE, PURPLE, Axis, Plot, PlotSeries

_LABEL_GAP = 0.11  # as a fraction of the axis; fits "45%" on a phone
_MAX_TAIL_RATIO = 1.5  # to the peak, so a fit that diverges at a bound cannot flatten the rest
_MAX_WIDTH_RATIO = 4  # of the axis to the first answer's interval, unless the truth needs more
_MAX_PEAK_RATIO = 3  # of the axis to the first answer's peak
_CHART_HEIGHT = 190
CDF_HELP = (
    "Choose a value along the bottom. The height of the line there is the probability that the "
    "true value is no larger.",
)


def _compute_axis_limits(answer: PercentileAssessments) -> Array:
    """Return the lower and upper axis limits that show both tails of `answer`."""
    tail = min(0.01, answer.levels[0] / 3, (1 - answer.levels[-1]) / 3)
    extent: Array = answer.to_binormal().ppf([tail, 1 - tail]).clip(*answer.bounds)
    return extent


def _build_density_polygon(
    pieces: Sequence[DensitySegment], *, separate: bool
) -> tuple[Array, Array]:
    """Return the x and y of a polygon around `pieces` that starts and ends at y = 0.

    If `separate` is set, the polygon also returns to y = 0 between pieces.
    """
    groups = [[piece] for piece in pieces] if separate else [list(pieces)]
    xs, ys = [], []
    for group in groups:
        xs += [group[0].x[:1], *(piece.x for piece in group), group[-1].x[-1:]]
        ys += [np.zeros(1), *(piece.y for piece in group), np.zeros(1)]
    return np.concatenate(xs), np.concatenate(ys)


def _compute_label_positions(fractions: Array) -> Array:
    """Return non-overlapping label positions close to `fractions` of the axis."""
    gap = min(_LABEL_GAP, 1 / len(fractions))
    offsets = gap * np.arange(len(fractions))
    pushed_right = np.maximum.accumulate(fractions - offsets)
    pushed_left = np.minimum.accumulate((fractions - offsets)[::-1])[::-1]
    start = ((pushed_right + pushed_left) / 2).clip(gap / 4, 1 - gap / 4 - offsets[-1])
    positions: Array = start + offsets
    return positions


def _build_probability_labels(
    pieces: Sequence[DensitySegment], axis: Axis, top: float
) -> list[PlotSeries]:
    """Build probability labels above the curve, with leader lines since an area can be narrow."""
    anchors = []
    for piece in pieces:
        median_index = np.searchsorted(piece.y.cumsum(), piece.y.sum() / 2)
        anchors.append((piece.x[median_index], min(piece.y[median_index], top) / 2))
    x, y = np.transpose(anchors)
    positions = axis.low + _compute_label_positions(axis.normalize_values(x)) * (
        axis.high - axis.low
    )
    gaps = np.full(len(pieces), np.nan)
    heights = np.full(len(pieces), top)
    texts = [f"{100 * piece.probability:.4g}%" for piece in pieces]
    return [
        PlotSeries(
            "thin", np.c_[x, positions, gaps].ravel(), np.c_[y, 1.06 * heights, gaps].ravel(), GREY
        ),
        PlotSeries("labels", positions, 1.13 * heights, GREY, texts=texts),
    ]


def _build_overflow_labels(
    values: Sequence[float], answer: PercentileAssessments, axis: Axis, height: float
) -> list[PlotSeries]:
    """Build a label at each end of `axis` that the interval of `answer`, or `values`, passes."""
    labels = {}
    if answer.values[0, 0] < axis.low:
        labels[0.13] = f"← from {format_number(values[0], 15)}"
    if answer.values[0, -1] > axis.high:
        labels[0.87] = f"to {format_number(values[-1], 15)} →"
    x = axis.low + np.array(list(labels)) * (axis.high - axis.low)
    series = PlotSeries("labels", x, [height] * len(x), ORANGE, texts=list(labels.values()))
    return [series] if labels else []


def _insert_axis_limit_points(x: Array, y: Array, axis: Axis) -> tuple[Array, Array]:
    """Add points where the curve (`x`, `y`) leaves `axis`, since renderers clamp outer points."""
    limits = [limit for limit in (axis.low, axis.high) if x[0] < limit < x[-1]]
    indices = np.searchsorted(x, limits)
    return np.insert(x, indices, limits), np.insert(y, indices, np.interp(limits, x, y))


def describe_density_plot(question: Question, answers: Mapping[str, Sequence[float]]) -> list[str]:
    """Return the paragraphs that explain the plot that `plot_density` draws for `answers`."""
    paragraphs = [
        "The higher the curve, the likelier you find that value. The percentages give your "
        "probability for each part, and the dark ends lie beyond your low and high values.",
        "The curve is a Bi-Normal: two halves of a bell curve that meet at your median, or middle "
        "value. Each half holds 50%, so the narrower half is the taller. That is why the curve "
        "has a vertical step at your middle value, unless that is halfway between low and high.",
    ]
    if len(answers) > 1:
        paragraphs.append(
            "Both curves hold 100%, so the wider one is the lower. An arrow gives the end of an "
            "interval that runs off the chart. A curve is cut off at the question's limits."
        )
    if question.log:
        paragraphs.append("On this log scale, 1 to 10 is as wide as 10 to 100.")
    return paragraphs


def plot_density(
    question: Question,
    levels: tuple[float, ...],
    answers: Mapping[str, Sequence[float]],
    truth: float | None,
    fit: Fit | None = None,
) -> Plot:
    """Plot the densities of one or two `answers`, and shade and label the areas of the first."""
    assessments = [build_assessments([question], [values], levels) for values in answers.values()]
    truth_x = [] if truth is None else [float(to_analysis_scale(truth, question.log))]
    first_extent, *other_extents = map(_compute_axis_limits, assessments)
    low, high = assessments[0].values[0, [0, -1]]
    margin = (_MAX_WIDTH_RATIO - 1) / 2 * (high - low)
    # A much wider second curve runs off the chart, so that the first stays readable.
    extent = np.r_[
        truth_x, first_extent, np.clip(other_extents, low - margin, high + margin).ravel()
    ]
    axis = Axis.from_question(question, extent.min(), extent.max())
    curves = [split_binormal_density(assessments[0], axis.low, axis.high)]
    for answer, (start, end) in zip(assessments[1:], other_extents, strict=True):
        curves.append(split_binormal_density(answer, min(start, axis.low), max(end, axis.high)))
    peaks = [max(piece.y.max() for piece in pieces[1:-1]) for pieces in curves]
    peak = min(max(peaks), _MAX_PEAK_RATIO * peaks[0] / _MAX_TAIL_RATIO)
    top = min(_MAX_TAIL_RATIO * peak, max(piece.y.max() for pieces in curves for piece in pieces))

    name, *other_names = answers
    pieces, *others = curves
    series = [
        PlotSeries("shade", *_build_density_polygon([pieces[0], pieces[-1]], separate=True), BLUE),
        PlotSeries("filled", *_build_density_polygon(pieces, separate=True), BLUE, name),
    ]
    for other_name, other, answer in zip(other_names, others, assessments[1:], strict=True):
        x, y = _insert_axis_limit_points(*_build_density_polygon(other, separate=False), axis)
        series.append(PlotSeries("filled", x, y, ORANGE, other_name))
        label_height = min(y.max(), top) + 0.08 * top
        series += _build_overflow_labels(answers[other_name], answer, axis, label_height)
    if fit:
        x, y = compute_density_curve(fit, question, axis.low, axis.high)
        top = max(top, min(y.max(), _MAX_TAIL_RATIO * peak))
        series.append(PlotSeries("line", x, y, PURPLE, "Smooth fit to your answer"))
    if truth_x:
        series.append(PlotSeries("line", truth_x * 2, [0, 1.04 * top], GREEN, "True value"))
    caption = (
        f"The blue curve puts {100 * (levels[-1] - levels[0]):.4g}% of the probability on "
        f"{format_interval(tuple(answers[name]), question.unit)}."
    )
    if not (pieces[0].y.any() and pieces[-1].y.any()):
        caption += " A missing dark end has its probability on the limit itself."
    if any(piece.is_truncated for piece in pieces):
        caption += " A dark end is cut off at the limit, so it looks smaller than its percentage."
    return Plot(
        "Your answer as a curve",
        axis,
        Axis.create_density_axis("Density (higher is likelier)", 1.1 * top),
        series + _build_probability_labels(pieces, axis, top),
        caption,
        height=_CHART_HEIGHT,
    )


def plot_cdf(
    question: Question,
    levels: tuple[float, ...],
    answers: Mapping[str, Sequence[float]],
    truth: float | None,
) -> Plot:
    """Plot the CDFs of `answers`. Use this for tied percentiles, which have no density."""
    positions = to_analysis_scale(list(answers.values()), question.log)
    truth_x = [] if truth is None else [float(to_analysis_scale(truth, question.log))]
    extent = np.r_[positions.ravel(), truth_x]
    series = []
    for name, x, color in zip(answers, positions, (BLUE, ORANGE), strict=False):
        series += [
            PlotSeries("line", x, levels, color, name),
            PlotSeries("circle", x, levels, color),
        ]
    if truth_x:
        series.append(PlotSeries("line", truth_x * 2, [0, 1], GREEN, "True value"))
    margin = 0.05 * np.ptp(extent) or 0.5
    return Plot(
        "Your answer as a cumulative curve",
        Axis.from_question(question, extent.min() - margin, extent.max() + margin),
        Axis.create_percent_axis("Probability of at most"),
        series,
        "An upright step is the probability of exactly that value.",
        height=_CHART_HEIGHT,
    )
