"""The plots of one expert's percentile answers against the true values."""

from collections.abc import Sequence

import numpy as np

from elicit_widgets.analysis.correction.diagnosis import CalibrationDiagnosis
from elicit_widgets.analysis.correction.seed_record import ExpertSeedAnswers
from elicit_widgets.array_types import Array
from elicit_widgets.stats.pp_plot import compute_pp_confidence_band
from elicit_widgets.ui.plot import BLUE, GREEN, GREY, ORANGE, RED, Axis, Plot, PlotSeries

CALIBRATION_CURVE_HELP = (
    "Choose a chance along the bottom, go up to the blue line, and read on the left how often it "
    "happened. At 50%, for example, you read the share of true values that fell below your middle "
    "value. The line steps up once for each true value.",
    "You are well calibrated if things happen as often as you say, which is the dashed diagonal. "
    "Steps at the far left or right are true values outside your intervals. A well-calibrated "
    "expert's line stays inside the grey band 9 times in 10.",
)


def _describe_calibration_curve(pit_values: Array, diagnosis: CalibrationDiagnosis) -> str:
    """Return a short reading of the empirical CDF of the sorted `pit_values`."""
    if not diagnosis.is_classifiable:
        return "There are too few answers to tell anything from this line yet."
    sentences = [diagnosis.describe_bias()]
    if diagnosis.category == "over-confident":
        sentences.append("You are over-confident: too many steps are at the far left or right.")
    elif diagnosis.category == "under-confident":
        sentences.append("You are under-confident: too few steps are at the far left or right.")
    elif diagnosis.has_outlier:
        sentences.append(diagnosis.describe_significance())
    if reading := " ".join(filter(None, sentences)):
        return reading
    band_low, band_high = compute_pp_confidence_band(len(pit_values))
    if ((pit_values < band_low) | (pit_values > band_high)).any():
        return (
            "The blue line leaves the grey band, so some of your chances were off. It is not yet "
            "clear what you should change."
        )
    if diagnosis.has_few_seeds:
        return "The blue line is inside the grey band, but there are too few questions to be sure."
    return "The blue line is inside the grey band, which fits good calibration."


def _build_empirical_cdf(sorted_values: Array) -> tuple[Array, Array]:
    """Return the x and y vertices of the step CDF of `sorted_values`, from (0, 0) to (1, 1)."""
    shares = np.linspace(0, 1, len(sorted_values) + 1)
    return np.r_[0, sorted_values.repeat(2), 1], shares.repeat(2)


def plot_calibration_curve(
    stated_pit_values: Array, corrected_pit_values: Array, diagnosis: CalibrationDiagnosis
) -> Plot:
    """Plot the empirical CDFs of the sorted PIT values. `corrected_pit_values` can be empty.

    Unlike plotting positions, an empirical CDF gives the exact share of truths at every level.
    """
    (left_x, shares), (right_x, _) = map(
        _build_empirical_cdf, compute_pp_confidence_band(len(stated_pit_values))
    )
    band = np.r_[left_x, right_x[::-1]], np.r_[shares, shares[::-1]]
    series = [
        PlotSeries("area", *band, GREY, "Well calibrated"),
        PlotSeries("dashed", [0, 1], [0, 1], GREY),
        PlotSeries("line", *_build_empirical_cdf(stated_pit_values), BLUE, "Stated"),
    ]
    if corrected_pit_values.size:
        corrected_curve = _build_empirical_cdf(corrected_pit_values)
        series.append(PlotSeries("line", *corrected_curve, ORANGE, "Corrected"))
    return Plot(
        "Calibration curve",
        Axis.create_percent_axis("The chance you gave"),
        Axis.create_percent_axis("How often it happened"),
        series,
        _describe_calibration_curve(stated_pit_values, diagnosis),
        height=200,
    )


def plot_intervals_against_truths(seeds: ExpertSeedAnswers, row_labels: Sequence[str]) -> Plot:
    """Plot each interval in `seeds` relative to its truth, in a row named by `row_labels`."""
    assessments, truths = seeds.assessments, seeds.truths
    offsets = (
        np.c_[assessments.values[:, 0], assessments.median, assessments.values[:, -1]]
        - truths[:, None]
    )
    low, median, high = (offsets / np.abs(offsets).max(1, keepdims=True)).T
    rows = np.arange(len(truths))
    is_hit = (low <= 0) & (high >= 0)
    return Plot(
        "Your intervals against the true values",
        Axis.create_band_axis(["too low", "too high"], -1.08, 1.08),
        Axis.create_row_axis(row_labels),
        [
            PlotSeries.from_segments(
                "bar", low[is_hit], high[is_hit], rows[is_hit], BLUE, "True value inside"
            ),
            PlotSeries.from_segments("bar", low[~is_hit], high[~is_hit], rows[~is_hit], RED, ""),
            PlotSeries("line", [0, 0], [-0.6, len(rows) - 0.4], GREEN),
            PlotSeries("circle", median[is_hit], rows[is_hit], BLUE),
            PlotSeries("diamond", median[~is_hit], rows[~is_hit], RED, "True value outside"),
        ],
        "Each row has its own scale. The green line is the true value. The mark is your median.",
        row_height=max(15, min(30, 200 // len(rows))),
    )
