"""The views, report text and result tables for a study's joint distributions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd

from elicit_widgets.analysis.recalibration import build_comparison_row, compute_width_factor
from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_list
from elicit_widgets.question_views.joint.derived import build_derived_quantity_view
from elicit_widgets.question_views.joint.groups import build_group_view
from elicit_widgets.question_views.joint.trees import build_event_tree_view
from elicit_widgets.question_views.presenter import PanelResultsView
from elicit_widgets.results.results import StudyResults

_COPULA_TEXT = (
    "Joint samples were drawn from a Gaussian copula, which leaves each quantity's distribution as "
    "it is."
)
_SHARES_TEXT = (
    "Shares were drawn with negative correlations that make their sum nearly constant, and each "
    "sample was then scaled to the total, within the bounds."
)


class MultiQuestionViewEntry(NamedTuple):
    """A derived quantity, event tree or group, with a function that builds its view."""

    id: str
    kind: str
    title: str
    build_view: Callable[[], PanelResultsView]


def list_multi_question_views(results: StudyResults) -> list[MultiQuestionViewEntry]:
    """List the derived quantities, then the trees, then the groups that have a result."""
    structure = results.structure
    if not structure.has_related_questions:
        return []
    outcomes, entries = results.result_by_id, []
    for derived in structure.derived.values():
        if all(
            question_id in outcomes for question_id in structure.list_input_questions(derived.id)
        ):
            build_view = partial(build_derived_quantity_view, results, derived)
            entries.append(
                MultiQuestionViewEntry(
                    f"derived {derived.id}", "Derived", derived.heading, build_view
                )
            )
    for root_ids in structure.list_event_tree_roots():
        if any(question_id in outcomes for question_id in root_ids):
            group = structure.find_group_of_question(root_ids[0])
            title = group.heading if group else structure.get_title_or_id(root_ids[0])
            entries.append(
                MultiQuestionViewEntry(
                    f"tree {root_ids[0]}",
                    "Tree",
                    title,
                    partial(build_event_tree_view, results, root_ids),
                )
            )
    for group in structure.groups.values():
        if any(question_id in outcomes for question_id in group.questions):
            build_view = partial(build_group_view, results, group)
            entries.append(
                MultiQuestionViewEntry(
                    f"group {group.id}",
                    "Group" if group.total is None else "Shares",
                    structure.append_parent_condition(group, group.heading),
                    build_view,
                )
            )
    return entries


def describe_joint_sampling(results: StudyResults) -> list[str]:
    """Return the report's paragraph on joint sampling, or [] if the study needs none."""
    structure = results.structure
    totals = [
        f"“{group.heading}”" for group in structure.groups.values() if group.total is not None
    ]
    if not (totals or structure.derived or structure.list_event_tree_roots()):
        return []
    return [
        f"{_COPULA_TEXT} {_SHARES_TEXT} The groups of shares are {format_list(totals)}."
        if totals
        else _COPULA_TEXT
    ]


def _join_comparison_columns(
    result: pd.DataFrame, equal_weight: pd.DataFrame, levels: Sequence[float]
) -> pd.DataFrame:
    """Return `result` with each row's width factor, and the same row of `equal_weight`."""
    equal_weight = equal_weight.reindex(result.index)
    percentiles = (table[list(levels)].to_numpy().tolist() for table in (result, equal_weight))
    factors = map(compute_width_factor, *percentiles, strict=True)
    rows = [
        build_comparison_row(factor, zip(equal_weight.columns, values, strict=True))
        for factor, values in zip(factors, equal_weight.to_numpy().tolist(), strict=True)
    ]
    return result.join(pd.DataFrame(rows, result.index))


def build_joint_distribution_tables(results: StudyResults) -> dict[str, pd.DataFrame]:
    """Build the results workbook's non-empty sheets on derived quantities, shares and paths."""
    if not results.structure.has_related_questions:
        return {}
    joint, dirichlet_fits = results.joint, {}
    for name in joint.structure.groups:
        try:
            dirichlet_fits[name] = joint.dirichlet(name)
        except InputError:
            continue
    units = {name: question.unit for name, question in joint.structure.questions.items()}
    units |= {name: derived.unit for name, derived in joint.structure.derived.items()}

    def add_units(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(**{"in units of": table.index.get_level_values(0).map(units)})

    tables = {
        "Derived": add_units(joint.derived),
        "Shares": add_units(joint.shares).rename(index={"pooled": "result"}, level="share"),
        "Paths": joint.paths.assign(**{"in units of": "probability, from 0 to 1"}),
    }
    if any(outcome.recalibration_comparison for outcome in results.result_by_id.values()):
        equal_weight = results.equal_weight_joint
        for name, table in (("Derived", equal_weight.derived), ("Paths", equal_weight.paths)):
            tables[name] = _join_comparison_columns(tables[name], table, joint.levels)
    if dirichlet_fits:
        tables["Dirichlet"] = pd.concat(dirichlet_fits, names=["group"]).to_frame()
    return {name: table for name, table in tables.items() if len(table)}
