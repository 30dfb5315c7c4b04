"""Fitted distributions as charts, tables and sentences."""

import math

import numpy as np

from elicit_widgets.analysis.fitting.fit import Fit
from elicit_widgets.analysis.fitting.question_result import QuestionResult
from elicit_widgets.array_types import Array
from elicit_widgets.formatting import (
    Table,
    format_number,
    format_ordinal,
    format_percent,
    format_percentiles,
    format_quantity,
    round_percentiles,
)
from elicit_widgets.stats.assessments import from_analysis_scale, to_analysis_scale
from elicit_widgets.stats.distribution import Distribution
from elicit_widgets.study.question import Question
from elicit_widgets.ui.plot import BLUE, GREEN, GREY, ORANGE, PURPLE, Axis, Plot, PlotSeries

_OTHER_COLORS = (BLUE, PURPLE, GREEN)


def compute_density_curve(
    distribution: Distribution, question: Question, low: float, high: float
) -> tuple[Array, Array]:
    """Return x values from `low` to `high` on `question`'s analysis scale, and their densities."""
    body = to_analysis_scale(distribution.ppf(np.linspace(0.02, 0.98, 25)), question.log)
    x = np.union1d(np.linspace(low, high, 140), body.clip(low, high))
    values = from_analysis_scale(x, question.log)
    densities = distribution.pdf(values) * (values if question.log else 1)
    return x, np.nan_to_num(densities, posinf=0)


def describe_fit_tails(fit: Fit, question: Question) -> str:
    """Return a prompt to check the 1st and 99th percentiles of `fit`, as SHELF recommends."""
    low, high = (
        format_quantity(value, question.unit)
        for value in round_percentiles(fit.ppf([0.01, 0.99]), fit.bounds)
    )
    tails = [f"about a 1 in 100 chance below {low}", f"the same above {high}"]
    lower_mass, upper_mass = fit.bound_masses
    if lower_mass >= 0.01:
        tails[0] = f"a {format_percent(lower_mass)} chance of exactly {low}"
        tails[1] = f"about a 1 in 100 chance above {high}"
    if upper_mass >= 0.01:
        tails[1] = f"a {format_percent(upper_mass)} chance of exactly {high}"
    return f"The smooth fit gives {tails[0]}, and {tails[1]}. Does that sound right?"


def format_mean_and_std(distribution: Distribution) -> list[str]:
    """Return the mean and the standard deviation of `distribution` as text."""
    mean, deviation = distribution.mean(), distribution.std()
    if not math.isfinite(deviation):
        return ["infinite" if math.isinf(mean) else format_number(mean, 3), "infinite"]
    return [format_percentiles([mean, mean + deviation])[0], format_number(deviation, 3)]


def build_candidate_fits_table(result: QuestionResult, levels: tuple[float, ...]) -> Table:
    """Return the misfit, percentiles and moments of `result`'s source and of each candidate fit."""

    def build_row(title: str, misfit: str, distribution: Distribution) -> list[str]:
        values = format_percentiles(distribution.ppf(levels), result.question.limits)
        return [title, misfit, *values, *format_mean_and_std(distribution)]

    rows = [["", "Miss (points)", *map(format_ordinal, levels), "Mean", "SD"]]
    rows.append(build_row(result.source_title, "", result.source_distribution))
    for fit in result.candidate_fits:
        rows.append(build_row(fit.title, f"{100 * fit.misfit:.1f}", fit))
    rows[0][0] = result.question.unit or "Values"
    return rows


def plot_candidate_fits(
    result: QuestionResult, selected: Fit, alternative_count: int = 2
) -> tuple[Plot, Plot]:
    """Plot the density and CDF of the source, of `selected`, and of the next best fits."""
    question, source = result.question, result.source_distribution
    others = [fit for fit in result.candidate_fits if fit.family != selected.family]
    fits = [(selected, ORANGE), *zip(others[:alternative_count], _OTHER_COLORS, strict=False)]
    extent = np.r_[source.ppf([0.02, 0.98]), selected.ppf([0.02, 0.98]), result.judgement.values]
    extent = to_analysis_scale(extent[extent > 0] if question.log else extent, question.log)
    axis = Axis.from_question(question, extent.min(), extent.max())
    x, y = compute_density_curve(source, question, axis.low, axis.high)
    values = from_analysis_scale(x, question.log)
    densities = [
        PlotSeries("filled", np.r_[x[0], x, x[-1]], np.r_[0, y, 0], GREY, result.source_title)
    ]
    cdfs = [PlotSeries("line", x, source.cdf(values), GREY, result.source_title)]
    peaks = [y.max()]
    for fit, color in reversed(fits):
        kind, (fit_x, fit_y) = (
            "line" if fit is selected else "dashed",
            compute_density_curve(fit, question, axis.low, axis.high),
        )
        densities.append(PlotSeries(kind, fit_x, fit_y, color, fit.title))
        cdfs.append(PlotSeries(kind, x, fit.cdf(values), color, fit.title))
        peaks.append(fit_y.max())
    points = to_analysis_scale(result.judgement.values, question.log)
    cdfs.append(
        PlotSeries(
            "circle", points.clip(axis.low), result.judgement.levels, GREY, "Fitted to these"
        )
    )
    y_axis = Axis.create_density_axis("Density", min(max(peaks), 1.5 * float(np.median(peaks))))
    return (
        Plot("Densities", axis, y_axis, densities, height=210),
        Plot(
            "Cumulative distributions",
            axis,
            Axis.create_percent_axis("Chance of a lower value"),
            cdfs,
            height=210,
        ),
    )
