"""The view of an event tree, with each branch's pooled range and each path's probability."""

import numpy as np

from elicit_widgets.formatting import MISSING, format_ordinal, format_percent, truncate_text
from elicit_widgets.question_views.presenter import PanelResultsView
from elicit_widgets.results.range_bars import build_range_bars, format_bars_caption
from elicit_widgets.results.recalibration import describe_recalibrated_results
from elicit_widgets.results.results import StudyResults
from elicit_widgets.stats.assessments import find_median_index
from elicit_widgets.study.groups import StudyStructure
from elicit_widgets.ui.plot import BLUE, GREY, Axis, Plot, PlotSeries

_MAX_CHARACTERS = 62  # across the width of the plot
_ROW_HEIGHT = 42  # pixels per leaf


def _get_branch_label(structure: StudyStructure, node_id: str) -> str:
    group = structure.find_group_of_question(node_id)
    return (
        structure.build_member_labels(group)[node_id]
        if group
        else structure.get_title_or_id(node_id)
    )


def _format_outline_number(structure: StudyStructure, root_ids: list[str], node_id: str) -> str:
    """Return a node's outline number, such as "2.1", to distinguish branches with one label."""
    path = structure.get_event_tree_path(node_id)
    sibling_lists = [root_ids, *map(structure.list_event_tree_children, path[:-1])]
    return ".".join(
        str(siblings.index(step) + 1) for siblings, step in zip(sibling_lists, path, strict=True)
    )


def _format_branch_median_and_range(results: StudyResults, node_id: str) -> str:
    if node_id not in results.result_by_id:
        return "no result"
    total = results.joint.structure.get_probability_denominator(node_id) or 1
    values = np.clip(np.array(results.result_by_id[node_id].percentiles) / total, 0, 1).tolist()
    median = values[find_median_index(results.state.levels)]
    return f"{format_percent(median)} ({format_percent(values[0])} to {format_percent(values[-1])})"


def _compute_node_y_positions(
    structure: StudyStructure, nodes: list[tuple[str, int]]
) -> dict[str, float]:
    """Return each node's row. A leaf has its own, and a parent is midway between its children."""
    leaves = [node_id for node_id, _ in nodes if not structure.list_event_tree_children(node_id)]
    node_rows = {node_id: float(row) for row, node_id in enumerate(leaves)}
    for node_id, _ in nodes[::-1]:
        if branches := structure.list_event_tree_children(node_id):
            node_rows[node_id] = (node_rows[branches[0]] + node_rows[branches[-1]]) / 2
    return node_rows


def _plot_tree(results: StudyResults, nodes: list[tuple[str, int]]) -> Plot:
    structure, depth_count = results.joint.structure, 1 + max(depth for _, depth in nodes)
    node_rows, max_characters = (
        _compute_node_y_positions(structure, nodes),
        _MAX_CHARACTERS // depth_count,
    )
    x, y = [], []
    for node_id, depth in nodes:
        group = structure.find_group_of_question(node_id)
        parent_row = node_rows[group.parent] if group and group.parent else node_rows[nodes[0][0]]
        x += [depth, depth, depth + 1, np.nan]
        y += [parent_row, node_rows[node_id], node_rows[node_id], np.nan]
    label_x, label_y = (
        [depth + 0.5 for _, depth in nodes],
        np.array([node_rows[node_id] for node_id, _ in nodes]),
    )
    labels = [
        truncate_text(_get_branch_label(structure, node_id), max_characters) for node_id, _ in nodes
    ]
    ranges = [_format_branch_median_and_range(results, node_id) for node_id, _ in nodes]
    levels, row_count = results.state.levels, max(node_rows.values()) + 1
    return Plot(
        "The tree",
        Axis("", -0.03, depth_count, {}, "height"),
        Axis("", row_count - 0.4, -0.6, {}, "height"),
        [
            PlotSeries("line", x, y, GREY),
            PlotSeries("labels", label_x, label_y - 0.22, BLUE, texts=labels),
            PlotSeries("labels", label_x, label_y + 0.24, BLUE, texts=ranges),
        ],
        f"Each branch has its pooled chance, given the one before it: the middle value, and the "
        f"{format_ordinal(levels[0])} to the {format_ordinal(levels[-1])} percentile. These are "
        f"before any "
        "scaling to a total.",
        height=round(50 + _ROW_HEIGHT * (row_count + 0.2)),
    )


def build_event_tree_view(results: StudyResults, root_ids: list[str]) -> PanelResultsView:
    structure, levels = results.joint.structure, results.state.levels
    nodes, paths = structure.traverse_event_tree(root_ids), results.joint.paths
    table = [["Chance of the whole path", *map(format_ordinal, levels), "Mean"]]
    for node_id, _ in nodes:
        path_text = " → ".join(
            _get_branch_label(structure, step_id)
            for step_id in structure.get_event_tree_path(node_id)
        )
        path_cells = (
            map(format_percent, np.ravel(paths.loc[node_id]).tolist())
            if node_id in paths.index
            else [MISSING] * (len(levels) + 1)
        )
        table.append(
            [f"{_format_outline_number(structure, root_ids, node_id)} {path_text}", *path_cells]
        )
    plots = [_plot_tree(results, nodes)]
    leaves = [
        node_id
        for node_id, _ in nodes
        if node_id in paths.index and not structure.list_event_tree_children(node_id)
    ]
    if leaves:
        values = paths.loc[leaves].to_numpy()[:, :-1]
        plots.append(
            Plot(
                "Each path's probability",
                Axis.create_percent_axis("Probability", values.max() or 1),
                Axis.create_row_axis(
                    [
                        f"{_format_outline_number(structure, root_ids, node_id)} "
                        f"{_get_branch_label(structure, node_id)}"
                        for node_id in leaves
                    ],
                    max_characters=44,
                ),
                build_range_bars(values, np.arange(len(leaves)), levels, BLUE, ""),
                f"They are in the tree's order. {format_bars_caption(levels)}",
                row_height=24,
            )
        )
    sentence = (
        "A path's probability is the product of its branches in each sample. Where branches share "
        "a total they are scaled to it first, so the means of their paths add up. The percentiles "
        "do not."
    )
    sentences = [sentence]
    if summary := describe_recalibrated_results(results, (node_id for node_id, _ in nodes)):
        sentences.append(summary)
        equal_weight = results.equal_weight_joint.paths[list(levels)]
        table[0].append("Equal weights")
        for row, (node_id, _) in zip(table[1:], nodes, strict=True):
            cells = np.ravel(equal_weight.loc[node_id]).tolist() if node_id in paths.index else []
            row.append(" / ".join(map(format_percent, cells)) or MISSING)
    return PanelResultsView(plots, table, "In short", sentences)
