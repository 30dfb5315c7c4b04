"""Study operations that add and change groups, grids and derived quantities."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from msgspec.structs import replace

from elicit_widgets.errors import InputError
from elicit_widgets.study import events
from elicit_widgets.study.group_validation import validate_structure, validate_unreferenced
from elicit_widgets.study.groups import DerivedQuantity, QuestionGroup
from elicit_widgets.study.operations import grids
from elicit_widgets.study.operations.protocol import StudyLike
from elicit_widgets.study.operations.questions import (
    UNCHANGED,
    NumberPair,
    add_question,
    apply_question_changes,
    remove_question,
    rename_question,
)
from elicit_widgets.study.values import (
    convert_unit_value,
    parse_id,
    parse_id_list,
    parse_number,
    parse_text,
)


def _parse_total(value: object) -> float | None:
    return None if value is None else parse_number(value, "The total")


def _require_group(study: StudyLike, group_id: str) -> QuestionGroup:
    if group_id not in study.journal.state.groups:
        raise InputError(f"There is no group {group_id!r}.")
    return study.journal.state.groups[group_id]


def save_group(study: StudyLike, group: QuestionGroup) -> QuestionGroup:
    with study.journal.transaction() as state:
        validate_structure(state.structure._replace(groups=state.groups | {group.id: group}))
        if state.groups.get(group.id) != group:
            study.journal.append_event(events.GroupSaved(group))
    return group


def _add_group_unless_conflicting(study: StudyLike, group: QuestionGroup) -> QuestionGroup:
    with study.journal.transaction() as state:
        if state.groups.get(group.id, group) != group:
            raise InputError(f"Group {group.id!r} exists already.", "edit_group changes it.")
        return save_group(study, group)


def add_group(
    study: StudyLike,
    id: str,
    questions: Sequence[str],
    *,
    title: str = "",
    total: float | None = None,
    parent: str | None = None,
    rows: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
) -> QuestionGroup:
    """Group percentile questions into one table. Adding an identical group changes nothing.

    Args:
        id: A short name for the group.
        questions: The ids of questions that have the same unit and are in no other group.
        title: The table's heading.
        total: The sum of the questions' values, which makes them shares. No share can then
            exceed it, and a share with no lower bound cannot be negative.
        parent: The id of the question that these are conditional on in an event tree.
        rows, columns: Names that arrange the questions as a grid, in row-major order.

    Returns:
        The stored group.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = [study.add_question(name, unit="%") for name in ("food", "water")]
        >>> study.add_group("source", ["food", "water"], total=100).total
        100.0
    """
    members = parse_id_list(questions, "The questions")
    cells = () if rows is None and columns is None else grids.build_grid_cells(rows, columns)
    if cells and len(cells) != len(members):
        raise InputError(f"The rows and columns make {len(cells)} cells, not {len(members)}.")
    parent_id = None if parent is None else parse_id(parent, "the parent")
    heading = parse_text(title, "The title")
    return _add_group_unless_conflicting(
        study,
        QuestionGroup(
            parse_id(id, "a group"), members, heading, _parse_total(total), parent_id, cells
        ),
    )


def add_grid(
    study: StudyLike,
    id: str,
    wording: str,
    rows: Sequence[str],
    columns: Sequence[str] | None = None,
    *,
    title: str = "",
    section: str = "",
    unit: str = "",
    scale: str = "linear",
    sign: str | None = None,
    bounds: NumberPair | None = None,
    total: float | None = None,
) -> QuestionGroup:
    """Add a percentile question for each combination of row and column, as one group.

    Args:
        id: A short name. Each question's id consists of this name, its row and its column.
        wording: The question text, with the placeholders "{row}" and "{column}".
        rows, columns: The row and column names. Without `columns`, the grid is a list.
        title: The table's heading, by default the wording.
        section, unit, scale, sign, bounds: As for `add_question`.
        total: As for `add_group`.

    Returns:
        The stored group.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> grid = study.add_grid("ice", "Loss in {row} by {column}?", ["East"], [2050, 2100])
        >>> grid.questions
        ('ice East 2050', 'ice East 2100')
    """
    grid_id, wording = parse_id(id, "a group"), parse_text(wording, "The wording")
    cells = grids.build_grid_cells(rows, columns)
    heading = parse_text(title, "The title") or grids.format_default_title(wording)
    fields = {"section": section, "unit": unit, "scale": scale, "sign": sign, "bounds": bounds}
    with study.journal.transaction():
        members = tuple(_add_cell_question(study, grid_id, wording, cell, fields) for cell in cells)
        return _add_group_unless_conflicting(
            study,
            QuestionGroup(grid_id, members, heading, _parse_total(total), None, cells, wording),
        )


def _add_cell_question(
    study: StudyLike, grid_id: str, wording: str, cell: tuple[str, str], fields: dict[str, Any]
) -> str:
    text, title = grids.format_cell_wording(wording, cell), grids.format_cell_title(cell)
    return add_question(study, grids.format_cell_id(grid_id, cell), text, title=title, **fields).id


def edit_group(
    study: StudyLike,
    id: str,
    *,
    questions: Sequence[str] | UNCHANGED = UNCHANGED,
    title: str | UNCHANGED = UNCHANGED,
    total: float | UNCHANGED | None = UNCHANGED,
    parent: str | UNCHANGED | None = UNCHANGED,
    wording: str | UNCHANGED = UNCHANGED,
    rows: Sequence[str] | UNCHANGED = UNCHANGED,
    columns: Sequence[str] | UNCHANGED = UNCHANGED,
    unit: str | UNCHANGED = UNCHANGED,
    answers: str | None = None,
    factor: float | None = None,
) -> QuestionGroup:
    """Change a group. The other arguments are those of `add_group` and `add_grid`.

    Args:
        id: The id of the group to change.
        rows, columns: For a grid from `add_grid`, new names add questions. A new name that
            contains a removed name, or else has its index, renames and rewords its questions.
            The questions of other removed names are deleted, which requires that they have no
            answers and no truth.
        wording, unit: These change every question. A conversion also scales the total.
        answers, factor: The policy for existing answers, as for `edit_question`. `answers` is
            required if answered questions get another row, column or parent.

    Returns:
        The stored group.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_grid("ice", "Loss in {row}?", ["East"])
        >>> study.edit_group("ice", rows=["East", "West"]).questions
        ('ice East', 'ice West')
    """
    with study.journal.transaction():
        old = group = _require_group(study, id)
        if questions is not UNCHANGED:
            group = grids.replace_group_questions(group, parse_id_list(questions, "The questions"))
        if wording is not UNCHANGED:
            group = grids.replace_wording(group, parse_text(wording, "The wording"))
        if rows is not UNCHANGED or columns is not UNCHANGED:
            group = _reshape_grid_and_add_questions(study, group, rows, columns)
        if parent is not UNCHANGED:
            parent_id = None if parent is None else parse_id(parent, "the parent")
            group = replace(group, parent=parent_id)
        _update_group_questions(study, old, group, unit, answers, factor)
        changes: dict[str, Any] = {"total": convert_unit_value(group.total, factor or 1)}
        if title is not UNCHANGED:
            changes["title"] = parse_text(title, "The title")
        if total is not UNCHANGED:
            changes["total"] = _parse_total(total)
        group = save_group(study, replace(group, **changes))
        if rows is not UNCHANGED or columns is not UNCHANGED:
            _remove_or_rename_cell_questions(study, old, group)
        return study.journal.state.groups[id]


def _remove_or_rename_cell_questions(
    study: StudyLike, old: QuestionGroup, new: QuestionGroup
) -> None:
    """Remove the questions of cells that `new` lacks, and rename those of renamed cells."""
    cells = dict(zip(new.questions, new.cells, strict=True))
    for question_id, cell in zip(old.questions, old.cells, strict=True):
        if question_id not in cells:
            if study.journal.state.questions[question_id].is_seed:
                raise InputError(f"Question {question_id!r} has a truth. Clear that to remove it.")
            remove_question(study, question_id)
        elif question_id == grids.format_cell_id(old.id, cell):
            rename_question(study, question_id, grids.format_cell_id(new.id, cells[question_id]))


def _reshape_grid_and_add_questions(
    study: StudyLike, grid: QuestionGroup, rows: object, columns: object
) -> QuestionGroup:
    """Return `grid` with `rows` and `columns`, adding a question to the study for each new cell."""
    if not grid.wording:
        raise InputError(f"Group {grid.id!r} was not made as a grid, so it has no wording to fill.")
    old_rows, old_columns = grids.list_row_and_column_names(grid.cells)
    cells = grids.build_grid_cells(
        old_rows if rows is UNCHANGED else rows,
        old_columns if columns is UNCHANGED else columns,
    )
    existing_ids = grids.map_cells_to_questions(grid, cells)
    template = study.journal.state.questions[grid.questions[0]].field_values
    fields = {field: template[field] for field in ("section", "unit", "scale", "sign", "bounds")}
    members = tuple(
        existing_ids.get(cell) or _add_cell_question(study, grid.id, grid.wording, cell, fields)
        for cell in cells
    )
    return replace(grid, questions=members, cells=cells)


def _update_group_questions(
    study: StudyLike,
    old: QuestionGroup,
    new: QuestionGroup,
    unit: str | UNCHANGED,
    answers: str | None,
    factor: float | None,
) -> None:
    """Update the questions of a group that changes from `old` to `new`, and set any new `unit`."""
    old_cells = dict(zip(old.questions, old.cells, strict=False))
    is_reparented = old.parent not in (None, new.parent)
    for question_id, cell in zip_longest(new.questions, new.cells):
        changes = {} if unit is UNCHANGED else {"unit": unit}
        is_renamed = bool(cell) and old_cells.get(question_id, cell) != cell
        if is_renamed:
            changes["title"] = grids.format_cell_title(cell)
        if is_renamed or (new.wording and new.wording != old.wording):
            changes["text"] = grids.format_cell_wording(new.wording, cell)
        if (
            (is_renamed or is_reparented)
            and answers is None
            and study.journal.state.list_respondents(question_id)
        ):
            raise InputError(
                f"This changes what {question_id!r} asks, and it has answers.",
                'Pass answers="keep" if it is a mend, or else "ask-again".',
            )
        was_share = old.total is not None and question_id in old.questions
        if changes or is_reparented or was_share or old.cells == new.cells:
            apply_question_changes(
                study, question_id, changes, answers, factor, check_structure=False
            )


def remove_group(study: StudyLike, id: str) -> None:
    """Remove a group, so that its questions are asked separately. They keep their answers.

    Args:
        id: The group's id.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_grid("ice", "Loss in {row}?", ["East", "West"])
        >>> study.remove_group("ice")
        >>> list(study.questions)
        ['ice East', 'ice West']
    """
    with study.journal.transaction() as state:
        study.journal.append_event(events.GroupRemoved(_require_group(study, id).id))
        validate_structure(state.structure)


def save_derived_quantity(study: StudyLike, derived: DerivedQuantity) -> DerivedQuantity:
    with study.journal.transaction() as state:
        validate_structure(state.structure._replace(derived=state.derived | {derived.id: derived}))
        if state.derived.get(derived.id) != derived:
            study.journal.append_event(events.DerivedQuantitySaved(derived))
    return derived


def add_derived(
    study: StudyLike,
    id: str,
    *,
    add: Mapping[str, float] | Sequence[str] | None = None,
    multiply: Sequence[str] | None = None,
    factor: float = 1.0,
    title: str = "",
    unit: str = "",
) -> DerivedQuantity:
    """Define or replace a quantity that is computed from others. Samples get a column for it.

    Args:
        id: A short name that no question has.
        add: The ids of questions or derived quantities to sum, as a list or mapped to weights.
        multiply: The ids of the quantities to multiply, as an alternative to `add`.
        factor: A multiplier for the sum or the product.
        title, unit: The labels for charts and the report.

    Returns:
        The stored derived quantity.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("a"), study.add_question("b")
        >>> study.add_derived("sum", add={"a": 1, "b": 2}).inputs
        ['a', 'b']
    """
    weights: dict[str, float] = {}
    if isinstance(add, Mapping):
        weights = {
            parse_id(input_id, "an input"): parse_number(weight, f"The weight of {input_id!r}")
            for input_id, weight in add.items()
        }
    elif add is not None:
        input_ids = parse_id_list(add, "The inputs")
        weights = {quantity_id: float(input_ids.count(quantity_id)) for quantity_id in input_ids}
    factors = () if multiply is None else parse_id_list(multiply, "The inputs")
    if bool(weights) == bool(factors):
        raise InputError("A derived quantity needs either something to add or to multiply.")
    labels = parse_text(title, "The title"), parse_text(unit, "The unit")
    quantity_id = parse_id(id, "a derived quantity")
    return save_derived_quantity(
        study,
        DerivedQuantity(quantity_id, weights, factors, parse_number(factor, "The factor"), *labels),
    )


def remove_derived(study: StudyLike, id: str) -> None:
    """Remove a derived quantity that no other derived quantity depends on.

    Args:
        id: The derived quantity's id.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> _ = study.add_derived("double", add={"depth": 2})
        >>> study.remove_derived("double")
        >>> study.derived
        {}
    """
    with study.journal.transaction() as state:
        if id not in state.derived:
            raise InputError(f"There is no derived quantity {id!r}.")
        validate_unreferenced(state.structure, id)
        study.journal.append_event(events.DerivedQuantityRemoved(id))
