"""Views of a derived quantity's distribution and of its sensitivity to each input."""

from collections.abc import Callable

import numpy as np

from elicit_widgets.analysis.joint.joint import DEPENDENCE_LABELS
from elicit_widgets.formatting import format_list, format_number, format_ordinal, format_percentiles
from elicit_widgets.question_views.presenter import PanelResultsView
from elicit_widgets.results.recalibration import compare_derived_to_equal_weights
from elicit_widgets.results.results import StudyResults
from elicit_widgets.results.validation import build_dot_plot
from elicit_widgets.stats.assessments import to_analysis_scale
from elicit_widgets.study.groups import DerivedQuantity
from elicit_widgets.study.question import Question
from elicit_widgets.ui.plot import BLUE, GREY, ORANGE, Axis, Plot, PlotSeries, needs_log_axis

_LEVELS = np.linspace(0.02, 0.98, 97)
_MAX_DRIVERS = 12
_TIE_TOLERANCE = 0.02  # closer rank correlations are within the sampling error
_STYLES = {"asked": ("line", ORANGE), "none": ("dashed", BLUE), "full": ("dashed", GREY)}


def format_formula(derived: DerivedQuantity, get_label: Callable[[str], str] = str) -> str:
    """Format the formula of `derived` for display. The result is not meant to be parsed."""
    text = " × ".join(map(get_label, derived.multiply))
    for term_id, weight in derived.add.items():
        term = (
            get_label(term_id)
            if abs(weight) == 1
            else f"{format_number(abs(weight), 12)} × {get_label(term_id)}"
        )
        text += f"{' − ' if weight < 0 else ' + '}{term}"
    text = text.removeprefix(" + ").strip()
    return text if derived.factor == 1 else f"{format_number(derived.factor, 12)} × ({text})"


def _plot_cdfs_by_dependence(results: StudyResults, derived: DerivedQuantity) -> Plot:
    """Plot the CDF of `derived` with its inputs dependent as elicited, not at all, and fully."""
    draws = {
        case: results.joint.get_derived_draws(derived.id, case)[derived.id]
        for case in DEPENDENCE_LABELS
    }
    values = np.quantile(np.nan_to_num(list(draws.values())).clip(-1e300, 1e300), _LEVELS, axis=1).T
    is_log = needs_log_axis(values)
    scale = Question(derived.id, unit=derived.unit, scale="log" if is_log else "linear")
    values = to_analysis_scale(values, is_log)
    series = [
        PlotSeries(
            _STYLES[case][0], row, _LEVELS, _STYLES[case][1], DEPENDENCE_LABELS[case].capitalize()
        )
        for case, row in zip(DEPENDENCE_LABELS, values, strict=True)
    ]
    axis = Axis.from_question(scale, values.min(), values.max())
    return Plot(
        "Cumulative distribution", axis, Axis.create_percent_axis("Chance of a lower value"), series
    )


def build_derived_quantity_view(
    results: StudyResults, derived: DerivedQuantity
) -> PanelResultsView:
    joint, label = results.joint, results.joint.structure.get_title_or_id
    summary = joint.build_derived_table(derived.id).to_numpy()
    first_header = f"In {derived.unit}, with inputs" if derived.unit else "With inputs"
    table = [[first_header, *map(format_ordinal, joint.levels), "Mean"]]
    for case_label, row in zip(DEPENDENCE_LABELS.values(), summary, strict=True):
        table.append(
            [case_label.capitalize(), *format_percentiles(row[:-1]), format_number(row[-1], 3)]
        )
    drivers = joint.drivers(derived.id).rename(label)[:_MAX_DRIVERS]
    axis = Axis.create_linear_axis(
        "Rank correlation with it", -1 if drivers.min() < -0.02 else 0, 1
    )
    sentences = [
        f"It is {format_formula(derived, label)}.",
        "“As asked” uses the answers on dependence, and takes other inputs to be unrelated. “Fully "
        "dependent” has all of them high or low together, whatever their totals.",
    ]
    if (strongest := drivers.abs().max()) > 0:
        tied = [f"“{name}”" for name in drivers.index[drivers.abs() > strongest - _TIE_TOLERANCE]]
        sentences.append(f"Its uncertainty follows {format_list(tied)} most closely.")
    if comparison := compare_derived_to_equal_weights(results, derived):
        sentences.append(comparison.describe())
    plots = [
        _plot_cdfs_by_dependence(results, derived),
        build_dot_plot("What drives it", axis, drivers, 0, ""),
    ]
    return PanelResultsView(plots, table, "In short", sentences)
