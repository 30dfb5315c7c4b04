"""Parses pasted text into a table of questions."""

import csv
import io
import re

from elicit_widgets.errors import InputError
from elicit_widgets.formats.tables.columns import SCALE_ALIASES
from elicit_widgets.formats.tables.headers import list_question_column_names, parse_heading
from elicit_widgets.number_parsing import is_number

SEPARATORS = {
    "": "Work it out",
    "\t": "Tabs",
    ",": "Commas",
    ";": "Semicolons",
    "none": "Nothing: each line is one question's wording",
}
MAX_LINES = 2000

Rows = list[list[str]]


def _looks_like_question_text(cell: str) -> bool:
    """Return whether `cell` looks like a question's wording, rather than an id or a unit."""
    return "?" in cell or len(cell.split()) > 2


def _parse_csv(text: str, separator: str) -> Rows:
    try:
        rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in rows]
    except csv.Error as error:
        raise InputError(f"The text cannot be split into cells: {error}.") from error


def _split_typed_line_into_cells(line: str, separator: str) -> list[str]:
    """Split a hand-typed `line` into cells. Its wording may contain `separator` without quotes."""
    cells = _parse_csv(line, separator)[0]
    if '"' in line and len(cells) > 1:
        return cells
    wording, question_mark, rest = line.rpartition("?")
    if not question_mark:
        is_tabular = not line.endswith(".") and not any(map(_looks_like_question_text, cells[2:]))
        return cells if is_tabular and sum(map(_looks_like_question_text, cells)) < 2 else [line]
    if rest.strip() and not rest.lstrip().startswith(separator):
        return [line]
    first_cell, _, remainder = wording.partition(separator)
    looks_like_id = re.search(r"[\d_]", first_cell) or remainder.strip()[:1].isupper()
    leading_cells = (
        [first_cell, remainder]
        if remainder and len(first_cell.split()) == 1 and looks_like_id
        else [wording]
    )
    leading_cells[-1] += question_mark
    return [cell.strip() for cell in (*leading_cells, *rest.split(separator)[1:])]


def _split_pasted_text_into_rows(text: str, separator: str) -> Rows:
    """Split the pasted `text` into rows of cells, detecting the separator if `separator` is empty.

    Raises:
        InputError: `text` has more than `MAX_LINES` non-blank lines, or is malformed CSV.
    """
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(lines) > MAX_LINES:
        raise InputError(
            f"Paste {MAX_LINES:,} lines at most. A file can be brought in under Import."
        )
    if separator == "none":
        return [[line] for line in lines]
    if separator or "\t" in text:
        return [row for row in _parse_csv(text, separator or "\t") if any(row)]
    separator = ";" if all(";" in line for line in lines) else ","
    if lines and _try_parse_header(_parse_csv(lines[0], separator)[0]):
        return [row for row in _parse_csv(text, separator) if any(row)]
    return [_split_typed_line_into_cells(line, separator) for line in lines]


def _try_parse_header(row: list[str]) -> list[str] | None:
    """Return the column name for each cell of `row`, or None if `row` is not a header.

    Unused columns are named "".
    """
    columns = []
    for cell in row:
        role = {"title": "short_title", "background": "scale"}.get(
            cell.lower(), "" if (column := parse_heading(cell)).name else column.field
        )
        columns.append(
            str(role) if role in (*list_question_column_names(), "question", "id") else ""
        )
    recognized = [column for column in columns if column]
    if 2 * len(recognized) <= len([cell for cell in row if cell]) or any(map(is_number, row)):
        return None
    return columns if {"question", "id", "text"} & set(recognized) else None


def _resolve_ambiguous_columns(columns: list[str], rows: Rows) -> list[str]:
    """Decide from `rows` what the "id", "question" and "scale" entries of `columns` contain.

    "question" is the wording if there is also an id column, or if its cells look like wording.
    """

    def get_column_cells(name: str) -> list[str]:
        index = columns.index(name)
        return [row[index] for row in rows if index < len(row)]

    renames = {"id": "question"}
    if "question" in columns and "text" not in columns:
        if "id" in columns or any(map(_looks_like_question_text, get_column_cells("question"))):
            renames["question"] = "text"
    elif "question" in columns:
        renames["id"] = ""
    columns = [renames.get(column, column) for column in columns]
    if "scale" in columns and not all(
        cell.lower() in SCALE_ALIASES for cell in get_column_cells("scale") if cell
    ):
        columns[columns.index("scale")] = "background_text"
    return columns


def _infer_column_names(rows: Rows) -> list[str]:
    """Infer the column names of `rows`, which have no header.

    A number is never taken for wording or a unit, since experts would then see a possible truth.
    """
    columns: list[str] = []
    for index in range(max(map(len, rows))):
        cells = [row[index] for row in rows if index < len(row) and row[index]]
        number_count = sum(map(is_number, cells))
        if not cells:
            column = ""
        elif index == 0:
            is_single_column = all(len(row) == 1 for row in rows)
            column = (
                "text"
                if is_single_column or any(map(_looks_like_question_text, cells))
                else "question"
            )
        elif number_count == len(cells):
            column = "truth"
        elif all(cell.lower() in SCALE_ALIASES for cell in cells):
            column = "scale"
        elif "text" not in columns and (
            any(map(_looks_like_question_text, cells)) or len(columns) == 1
        ):
            column = "text"
        else:
            column = "unit"
        is_mixed = index > 0 and 0 < number_count < len(cells)
        if is_mixed or (column and column in columns):
            raise InputError(
                f"What is in column {index + 1}, with {cells[0]!r}, is not clear. Put a header "
                "above the columns, such as: id, question, unit, true value."
            )
        columns.append(column)
    return columns


def parse_pasted_questions(text: str, separator: str = "") -> list[dict[str, str]]:
    """Parse `text` into one dictionary per question, with its non-empty cells by column name."""
    if not (rows := _split_pasted_text_into_rows(text, separator)):
        return []
    if header := _try_parse_header(rows[0]):
        rows = rows[1:]
        columns = _resolve_ambiguous_columns(header, rows)
    else:
        columns = _infer_column_names(rows)
    if overlong_rows := [row for row in rows if any(row[len(columns) :])]:
        raise InputError(f"The row of {overlong_rows[0][0]!r} has more cells than the header.")
    pairs = (zip(columns, row, strict=False) for row in rows)
    return [{column: cell for column, cell in row if column and cell} for row in pairs]
