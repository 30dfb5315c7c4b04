"""Plots, tables and text for the interval probabilities of one expert or of the panel."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from elicit_widgets.analysis.intervals import IntervalFit
from elicit_widgets.array_types import Array
from elicit_widgets.formatting import Table, format_count, format_list, format_percent
from elicit_widgets.question_views.intervals.ranges import (
    describe_inconsistencies,
    describe_interval,
)
from elicit_widgets.results.results import StudyResults
from elicit_widgets.study.kinds.intervals import INTERVAL_LETTERS
from elicit_widgets.study.question import Question
from elicit_widgets.study.values import Probabilities
from elicit_widgets.ui.plot import BLUE, GREY, ORANGE, Axis, Plot, PlotSeries

_BIAS_LABELS = ["Pull toward 50%", "Pull of earlier sums", "Pull of last answer"]
_FLAG_DESCRIPTIONS = {
    "all_the_same": "the same answer throughout",
    "few_values": "three values at most",
    "total": "an implausible total",
    "elementary_total": "single ranges that sum to far from 100%",
}


@dataclass(frozen=True)
class DebiasedIntervalsView:
    """The plots, table and text that display de-biased interval probabilities."""

    probability_plot: Plot
    bias_plot: Plot
    table: Table
    heading: str
    sentences: list[str]


@dataclass(frozen=True)
class ExpertIntervalView:
    """The plot, tables and inconsistencies of one expert's interval probabilities."""

    probability_plot: Plot
    table: Table
    bias_table: Table
    sentences: list[str]


def _list_range_labels(question: Question) -> list[str]:
    descriptions = (
        describe_interval(question, letter) for letter in INTERVAL_LETTERS[: len(question.cuts) + 1]
    )
    return [text.removeprefix("between ").replace(" and ", " to ") for text in descriptions]


def _plot_biases(title: str, means: Array, low: Array, high: Array, caption: str) -> Plot:
    rows = np.arange(3)
    series = [
        PlotSeries.from_segments("line", low, high, rows, ORANGE, "90% interval"),
        PlotSeries("diamond", means, rows, ORANGE, "Estimate"),
    ]
    caption += (
        " From the top: partition dependence, logical carryover, previous-response carryover."
    )
    return Plot(
        title,
        Axis.create_percent_axis("Weight in an answer"),
        Axis.create_row_axis(_BIAS_LABELS),
        series,
        caption,
        26,
    )


def build_expert_interval_view(question: Question, answer: Probabilities) -> ExpertIntervalView:
    """Build the view of one expert's `answer`: raw, normalized and de-biased probabilities."""
    fit = IntervalFit({0: answer}, len(question.cuts) + 1)
    labels, rows = _list_range_labels(question), np.arange(fit.design.interval_count)
    raw = np.array([fit.answers[0].get(letter, np.nan) for letter in INTERVAL_LETTERS[: len(rows)]])
    normalized, debiased = raw / (raw.sum() or np.nan), fit.estimate.probabilities[0]
    low, high = (limit[0] for limit in fit.compute_probability_credible_bounds())
    series = [
        PlotSeries.from_segments("bar", 0, raw, rows - 0.27, BLUE, "You gave"),
        PlotSeries.from_segments("bar", 0, normalized, rows, GREY, "Scaled to 100%"),
        PlotSeries.from_segments("line", low, high, rows + 0.27, ORANGE, ""),
        PlotSeries("diamond", debiased, rows + 0.27, ORANGE, "De-biased"),
    ]
    table = [["Range", "You gave", "Scaled to 100%", "De-biased", "90% credible interval"]] + [
        [label, *map(format_percent, values[:3]), " to ".join(map(format_percent, values[3:]))]
        for label, *values in zip(labels, raw, normalized, debiased, low, high, strict=True)
    ]
    bias_low, bias_high = (limit[0] for limit in fit.compute_bias_credible_bounds())
    bias_table = [["Possible bias", "Weight in an answer", "90% credible interval"]] + [
        [label, format_percent(weight), " to ".join(map(format_percent, bounds))]
        for label, weight, *bounds in zip(
            _BIAS_LABELS, fit.estimate.biases[0], bias_low, bias_high, strict=True
        )
    ]
    plot = Plot(
        "Your probabilities",
        Axis.create_percent_axis("Probability"),
        Axis.create_row_axis(labels),
        series,
        "Orange estimates what you believe, allowing for how the ranges were split and ordered. "
        "Its line is a 90% credible interval.",
        row_height=36,
    )
    return ExpertIntervalView(
        plot, table, bias_table, describe_inconsistencies(question, fit.answers[0])
    )


def build_interval_plot_and_table(
    question: Question, title: str, answers: Mapping[str, Probabilities], viewer_label: str
) -> tuple[Plot, Table]:
    """Build a plot and a table of each expert's raw probabilities for the elementary intervals."""
    labels = _list_range_labels(question)
    rows = np.arange(len(labels))
    intervals = INTERVAL_LETTERS[: len(labels)]
    probabilities = np.array(
        [[answer.get(letter, np.nan) for letter in intervals] for answer in answers.values()]
    )
    heights = rows + np.linspace(-0.3, 0.3, len(probabilities) + 2)[1:-1, None]
    is_viewer, is_answered = (
        np.array([[label == viewer_label] for label in answers]),
        ~np.isnan(probabilities),
    )
    others_mask, viewer_mask = is_answered & ~is_viewer, is_answered & is_viewer
    series = [
        PlotSeries(
            "circle",
            probabilities[others_mask],
            heights[others_mask],
            BLUE,
            "Others" if viewer_label else "",
        )
    ]
    if viewer_label:
        series.append(
            PlotSeries("diamond", probabilities[viewer_mask], heights[viewer_mask], ORANGE, "You")
        )
    table = [["Stated", *labels]]
    table += [
        [name, *map(format_percent, row)] for name, row in zip(answers, probabilities, strict=True)
    ]
    plot = Plot(
        title,
        Axis.create_percent_axis("Probability"),
        Axis.create_row_axis(labels),
        series,
        row_height=36,
    )
    return plot, table


def build_interval_targets_table(results: StudyResults) -> Table:
    """Build a table of the pooled probabilities of each interval question that has no truth."""
    rows = [["Ranges", "Question", "Probabilities (de-biased)", "Experts"]]
    for question, answers in results.probability_panel.interval_answers.items():
        if not question.is_seed:
            ranges = results.probability_pool.pool_interval_probabilities(
                question.id, results.get_interval_fit(question)
            )
            pooled = zip(_list_range_labels(question), ranges, strict=True)
            cell = "; ".join(
                f"{label}: {format_percent(probability)}" for label, probability in pooled
            )
            rows.append([question.id, question.title or question.text, cell, str(len(answers))])
    return rows


def build_panel_interval_view(results: StudyResults, question: Question) -> DebiasedIntervalsView:
    """Build the view of the panel's de-biased probabilities, biases and data-quality flags."""
    fit = results.get_interval_fit(question)
    answers = fit.answers
    probabilities, labels = fit.estimate.probabilities, _list_range_labels(question)
    rows, mean = np.arange(len(labels)), probabilities.mean(0)
    offsets = np.linspace(-0.25, 0.25, len(probabilities) + 2)[1:-1, None]
    means = {"Panel's mean": mean}
    if not np.allclose(
        pooled := results.probability_pool.pool_interval_probabilities(question.id, fit), mean
    ):
        means = {"With the study's weights": pooled} | means
    label, bar_values = next(iter(means.items()))
    series = [
        PlotSeries.from_segments("bar", 0, bar_values, rows, ORANGE, label),
        PlotSeries("circle", probabilities.ravel(), (rows + offsets).ravel(), BLUE, "Experts"),
    ]
    table = [
        ["De-biased", *labels],
        *([name, *map(format_percent, values)] for name, values in means.items()),
    ]
    table += [
        [name, *map(format_percent, row)] for name, row in zip(answers, probabilities, strict=True)
    ]

    low, high = (limit.mean(0) for limit in fit.compute_bias_credible_bounds())
    caption = "With under five experts, the interval is that of a typical one."
    if len(answers) >= 5:
        runs = fit.bootstrap(progress=False)
        low, high = runs["low"].to_numpy(), runs["high"].to_numpy()
        caption = f"Means over {format_count(len(answers), 'expert')}, with bootstrap intervals."
    flags = fit.flags()
    sentences = [
        f"Possibly careless, with {description}: {format_list(flags.index[flags[flag]])} (still "
        f"fitted)."
        for flag, description in _FLAG_DESCRIPTIONS.items()
        if flags[flag].any()
    ]
    if len(sums := fit.stated.sum(axis=1, skipna=False).dropna()) > 1:
        test = fit.superadditivity()
        excess = (
            f"As stated, the single ranges sum to {format_percent(sums.mean())} on average "
            f"(test of an excess over 100%: p = {test['p']:.2g})."
        )
        sentences.insert(0, excess)
    if question.is_seed and not results.hide_truths:
        sentences.insert(0, f"The true value is {question.kind_definition.format_truth(question)}.")
    return DebiasedIntervalsView(
        Plot(
            "De-biased probabilities",
            Axis.create_percent_axis("Probability"),
            Axis.create_row_axis(labels),
            series,
            row_height=40,
        ),
        _plot_biases("The panel's biases", fit.estimate.biases.mean(0), low, high, caption),
        table,
        "Checks",
        sentences,
    )
