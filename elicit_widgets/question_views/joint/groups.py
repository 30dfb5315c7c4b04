"""The view that compares the results of a group's questions."""

import numpy as np

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import (
    Table,
    format_list,
    format_number,
    format_ordinal,
    format_percentiles,
    format_quantity,
    round_significant,
)
from elicit_widgets.question_views.presenter import PanelResultsView
from elicit_widgets.results.range_bars import build_range_bars, format_bars_caption
from elicit_widgets.results.recalibration import (
    add_equal_weight_columns,
    describe_recalibrated_results,
)
from elicit_widgets.results.results import StudyResults
from elicit_widgets.stats.assessments import find_median_index, to_analysis_scale
from elicit_widgets.study.groups import QuestionGroup
from elicit_widgets.ui.plot import BLUE, GREEN, ORANGE, PURPLE, RED, SKY, Axis, Plot, PlotSeries

_COLUMN_COLORS = BLUE, ORANGE, GREEN, PURPLE, SKY, RED

PercentilesById = dict[str, list[float]]


def _build_group_range_bars(
    group: QuestionGroup, pooled: PercentilesById, levels: tuple[float, ...], log: bool
) -> list[PlotSeries]:
    """Build the range bars for `pooled`, with a color per grid column if there are enough."""
    values, rows = to_analysis_scale(list(pooled.values()), log), np.arange(len(pooled))
    cells = dict(zip(group.questions, group.cells, strict=False))
    columns = np.array([cells[question_id][1] if cells else "" for question_id in pooled])
    column_names = list(dict.fromkeys(columns.tolist()))
    if group.total is not None or not 1 < len(column_names) <= len(_COLUMN_COLORS):
        return build_range_bars(values, rows, levels, BLUE, "Result" if group.total else "")
    return [
        series
        for column, color in zip(column_names, _COLUMN_COLORS, strict=False)
        for series in build_range_bars(
            values[columns == column], rows[columns == column], levels, color, column
        )
    ]


def _plot_group_ranges(
    results: StudyResults, group: QuestionGroup, pooled: PercentilesById, scaled: PercentilesById
) -> Plot:
    state, levels = results.state, results.state.levels
    members = [state.questions[question_id] for question_id in pooled]
    scale = min(members, key=lambda question: question.log)  # logarithmic only if they all are
    series = _build_group_range_bars(group, pooled, levels, scale.log)
    values = to_analysis_scale([*pooled.values(), *scaled.values()], scale.log)
    if scaled:
        rows = np.arange(len(scaled)) + 0.3
        series += build_range_bars(
            values[len(pooled) :], rows, levels, ORANGE, "Scaled to the total"
        )
    labels, finite = results.structure.build_member_labels(group), values[np.isfinite(values)]
    return Plot(
        "Ranges side by side",
        Axis.from_question(scale, finite.min(), finite.max()),
        Axis.create_row_axis([labels[question_id] for question_id in pooled], max_characters=40),
        series,
        format_bars_caption(levels),
        row_height=34 if scaled else max(14, min(28, 400 // len(pooled))),
    )


def _build_group_percentile_table(
    results: StudyResults, group: QuestionGroup, pooled: PercentilesById, scaled: PercentilesById
) -> Table:
    state, labels = results.state, results.structure.build_member_labels(group)
    labels |= {
        question_id: f"{labels[question_id]} (consensus)"
        for question_id in results.consensus_question_ids
        if question_id in labels
    }
    unit = state.questions[group.questions[0]].unit
    rows = [[f"Result ({unit})" if unit else "Result", *map(format_ordinal, state.levels)]]
    rows += [
        [labels[question_id], *format_percentiles(percentiles, state.questions[question_id].limits)]
        for question_id, percentiles in pooled.items()
    ]
    if scaled:
        rows[0].append("Scaled to the total")
        for row, values in zip(rows[1:], scaled.values(), strict=True):
            row.append(" / ".join(format_percentiles(values)))
    comparisons = [
        results.result_by_id[question_id].recalibration_comparison for question_id in pooled
    ]
    return add_equal_weight_columns(rows, comparisons)


def _describe_share_scaling(
    results: StudyResults, group: QuestionGroup, pooled: PercentilesById, scaled: PercentilesById
) -> list[str]:
    """Return sentences on the effect of scaling shares to their total, and on a Dirichlet fit."""
    assert group.total is not None
    levels, labels = results.state.levels, results.structure.build_member_labels(group)
    unit = results.state.questions[group.questions[0]].unit
    median_sum = sum(values[find_median_index(levels)] for values in pooled.values())
    shifts = np.abs(np.subtract(list(scaled.values()), list(pooled.values())))
    row, level = np.unravel_index(shifts.argmax(), shifts.shape)
    question_id = list(pooled)[row]
    old, new = (
        format_quantity(round_significant(source[question_id][level], 3), unit)
        for source in (pooled, scaled)
    )
    shift_text = (
        f"the {format_ordinal(levels[level])} percentile of “{labels[question_id]}” most, from "
        f"{old} to {new}"
    )
    sentences = [
        f"The middle values add up to {format_quantity(round_significant(median_sum, 3), unit)}. "
        f"Every "
        f"sample is scaled to {format_quantity(group.total, unit)}, which moves "
        f"{'no percentile noticeably' if old == new else shift_text}."
    ]
    try:
        parameters = ", ".join(
            format_number(parameter, 3) for parameter in results.joint.dirichlet(group.id)
        )
    except InputError:
        return sentences
    return [
        *sentences,
        f"As fractions, in this order, they are closest to Dirichlet({parameters}).",
    ]


def build_group_view(results: StudyResults, group: QuestionGroup) -> PanelResultsView:
    outcomes = results.result_by_id
    pooled = {
        question_id: outcomes[question_id].percentiles
        for question_id in group.questions
        if question_id in outcomes
    }
    shares = results.joint.build_share_table(group)[list(results.state.levels)]
    scaled = dict(zip(pooled, shares.to_numpy()[1::2].tolist(), strict=False))
    sentences = _describe_share_scaling(results, group, pooled, scaled) if scaled else []
    if missing := [question_id for question_id in group.questions if question_id not in pooled]:
        unscaled = ", so the others are not scaled to the total" if group.total else ""
        sentences.append(f"There is no result for {format_list(missing)}{unscaled}.")
    plot, table = (
        _plot_group_ranges(results, group, pooled, scaled),
        _build_group_percentile_table(results, group, pooled, scaled),
    )
    if summary := describe_recalibrated_results(results, pooled):
        sentences.append(summary)
    return PanelResultsView([plot], table, "In short", sentences)
