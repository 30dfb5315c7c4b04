"""Helpers that build the cells of a question grid and their ids, titles and wordings."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, product

from msgspec.structs import replace

from elicit_widgets.errors import InputError
from elicit_widgets.study.group_validation import MAX_GROUP_SIZE
from elicit_widgets.study.groups import QuestionGroup
from elicit_widgets.study.values import parse_id_list

Cell = tuple[str, str]


def build_grid_cells(rows: object, columns: object) -> tuple[Cell, ...]:
    """Validate the names in `rows` and `columns`, and return the cells in row-major order."""
    row_names = parse_id_list(rows, "The rows")
    column_names = ("",) if columns is None else parse_id_list(columns, "The columns") or ("",)
    if (
        not row_names
        or len(set(row_names)) < len(row_names)
        or len(set(column_names)) < len(column_names)
    ):
        raise InputError("A grid needs rows, and its rows and columns must each have another name.")
    if len(row_names) * len(column_names) > MAX_GROUP_SIZE:
        raise InputError(f"A grid has at most {MAX_GROUP_SIZE} questions.")
    return tuple(product(row_names, column_names))


def list_row_and_column_names(cells: Sequence[Cell]) -> list[list[str]]:
    """Return the row names and the column names of `cells`."""
    return [list(filter(None, dict.fromkeys(axis))) for axis in zip(*cells, strict=True)]


def _are_names_similar(first: str, second: str) -> bool:
    """Return whether the names are equal or one contains the other, ignoring case.

    The contained name must have at least three characters.
    """
    short, long = sorted((first.casefold(), second.casefold()), key=len)
    return short == long or (len(short) > 2 and short in long)


def infer_renames(old: Sequence[str], new: Sequence[str]) -> dict[str, str]:
    """Map each name removed from `old` to the only similar new name, or the one at its index."""
    removed, added = (
        [name for name in old if name not in new],
        [name for name in new if name not in old],
    )
    similar_pairs = [pair for pair in product(removed, added) if _are_names_similar(*pair)]
    match_counts = Counter(chain.from_iterable(similar_pairs))
    renames = {
        before: after
        for before, after in similar_pairs
        if match_counts[before] == match_counts[after] == 1
    }
    if len(old) == len(new):
        for before, after in zip(old, new, strict=True):
            if before in removed and after in added and after not in renames.values():
                renames.setdefault(before, after)
    return renames


def map_cells_to_questions(grid: QuestionGroup, cells: Sequence[Cell]) -> dict[Cell, str]:
    """Return the question ids of `grid`, keyed by their cells after it is reshaped to `cells`."""
    rows, columns = map(
        infer_renames,
        list_row_and_column_names(grid.cells),
        list_row_and_column_names(cells),
        strict=True,
    )
    return {
        (rows.get(row, row), columns.get(column, column)): question_id
        for (row, column), question_id in zip(grid.cells, grid.questions, strict=True)
    }


def format_cell_id(grid_id: str, cell: Cell) -> str:
    return " ".join(filter(None, (grid_id, *cell)))


def format_cell_title(cell: Cell) -> str:
    return ", ".join(filter(None, cell))


def format_cell_wording(wording: str, cell: Cell) -> str:
    """Fill "{row}" and "{column}" in `wording` with the names in `cell`.

    Other braces are literal.
    """
    required = [
        placeholder for placeholder, name in zip(("{row}", "{column}"), cell, strict=True) if name
    ]
    if required != [placeholder for placeholder in ("{row}", "{column}") if placeholder in wording]:
        raise InputError(
            f"This grid's wording needs the placeholders {' and '.join(required)} alone."
        )
    return cell[0].join(part.replace("{column}", cell[1]) for part in wording.split("{row}"))


def format_default_title(wording: str) -> str:
    return wording.replace("{row}", "…").replace("{column}", "…")


def replace_group_questions(group: QuestionGroup, members: tuple[str, ...]) -> QuestionGroup:
    """Return `group` with `members` as its questions.

    A grid that gains one becomes a plain group.
    """
    cells = dict(zip(group.questions, group.cells, strict=False))
    if set(members) <= set(cells):
        return replace(
            group, questions=members, cells=tuple(cells[question_id] for question_id in members)
        )
    return replace(group, questions=members, cells=(), wording="")


def replace_wording(grid: QuestionGroup, wording: str) -> QuestionGroup:
    """Return `grid` with the template `wording`, updating its title unless that is custom."""
    if not grid.cells:
        raise InputError(f"Group {grid.id!r} is no grid, so its questions have their own wordings.")
    has_custom_title = grid.title != format_default_title(grid.wording)
    return replace(
        grid,
        wording=wording,
        title=grid.title if has_custom_title else format_default_title(wording),
    )
