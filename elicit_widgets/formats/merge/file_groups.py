"""Imports and exports the groups and derived quantities that accompany a file's questions."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from elicit_widgets.errors import InputError
from elicit_widgets.study.groups import DerivedQuantity, QuestionGroup
from elicit_widgets.study.question import Question
from elicit_widgets.study.study import Study

GROUP_FIELDS = (
    "question_group", "group_title", "group_total", "group_parent", "grid_row", "grid_column",
    "grid_wording",
)  # fmt: skip
_GROUP_LEVEL_FIELDS = ("group_title", "group_total", "group_parent", "grid_wording")


def build_group_cells(group: QuestionGroup | None, question_id: str) -> dict[str, Any]:
    """Return the table cells that describe the membership of `question_id` in `group`."""
    if group is None:
        return {}
    cell = group.cells[group.questions.index(question_id)] if group.cells else ("", "")
    values = group.id, group.title, group.total, group.parent, *cell, group.wording
    return dict(zip(GROUP_FIELDS, values, strict=True))


def parse_groups(cells: Mapping[str, Mapping[str, Any]]) -> list[QuestionGroup]:
    """Build groups from `cells`, by question id. A group-level field need appear only once."""
    members: dict[str, list[str]] = {}
    for question_id, fields in cells.items():
        if group_id := fields.get("question_group"):
            members.setdefault(group_id, []).append(question_id)
    return [
        _parse_group(group_id, {question_id: cells[question_id] for question_id in question_ids})
        for group_id, question_ids in members.items()
    ]


def _parse_group(group_id: str, cells: Mapping[str, Mapping[str, Any]]) -> QuestionGroup:
    group_values: list[Any] = []
    for field in _GROUP_LEVEL_FIELDS:
        values = {fields[field] for fields in cells.values() if field in fields}
        if len(values) > 1:
            raise InputError(f"The questions of group {group_id!r} differ in their {field}.")
        group_values.append(values.pop() if values else None)
    grid_cells = tuple(
        (fields.get("grid_row", ""), fields.get("grid_column", "")) for fields in cells.values()
    )
    title, total, parent, wording = group_values
    if not all(row for row, _ in grid_cells):
        return QuestionGroup(group_id, tuple(cells), title or "", total, parent)
    return QuestionGroup(
        group_id, tuple(cells), title or "", total, parent, grid_cells, wording or ""
    )


def add_questions(study: Study, questions: Iterable[Question]) -> None:
    """Add `questions` in order, creating each dependence question after its two quantities."""
    order = list(study.state.questions)
    questions = list(questions)
    for question in sorted(questions, key=lambda question: all(question.between)):
        study.add_question(**question.field_values)
    order = list(dict.fromkeys([*order, *(question.id for question in questions)]))
    if order != list(study.state.questions):
        study.reorder(order)


def add_missing_groups_and_derived(
    study: Study, groups: Iterable[QuestionGroup], derived: Iterable[DerivedQuantity]
) -> list[str]:
    """Add the `groups` and `derived` quantities that `study` lacks. Return any error messages."""
    state, reasons = study.state, []
    # Retry failures: a group's parent may become a probability only through a later group's total.
    pending: list[Callable[[], object]] = []
    pending += [
        partial(study.save_group, group) for group in groups if group.id not in state.groups
    ]
    pending += [
        partial(study.save_derived_quantity, quantity)
        for quantity in derived
        if quantity.id not in state.derived
    ]
    while pending:
        failed = {}
        for save_item in pending:
            try:
                save_item()
            except InputError as error:
                failed[save_item] = error.message
        reasons = list(failed.values())
        pending = list(failed) if len(failed) < len(pending) else []
    return reasons
