"""The `Sheet` type, which holds a table's cells in any file format."""

from collections.abc import Iterable
from typing import NamedTuple

from elicit_widgets.errors import InputError
from elicit_widgets.formats.tables.cells import Cell

MAX_SHEET_CELLS = 20_000_000
HEADER_SEARCH_ROWS = 30

Row = tuple[int, list[Cell]]


class Sheet(NamedTuple):
    """The non-empty rows of a CSV file, worksheet or DataFrame.

    Attributes:
        name: The name to use in error messages.
        rows: (row number, cells) pairs, numbered as in a spreadsheet.
        title: The title of a workbook's sheet.
        uses_semicolons: Whether the delimiter is ";".
        is_ragged: Whether rows differ in length, so an extra cell may be due to an unquoted comma.
    """

    name: str
    rows: list[Row]
    title: str = ""
    uses_semicolons: bool = False
    is_ragged: bool = False

    def guess_header_index(self) -> int:
        """Return the index of the first row that is over half as wide as the widest top row."""
        widths = [sum(cell != "" for cell in row) for _, row in self.rows[:HEADER_SEARCH_ROWS]]
        return next(index for index, width in enumerate(widths) if 2 * width > max(widths))


def validate_sheet_cell_count(cell_count: int, name: str) -> None:
    if cell_count > MAX_SHEET_CELLS:
        raise InputError(f"{name} is over the limit of {MAX_SHEET_CELLS:,} cells.")


def drop_empty_rows(rows: Iterable[Row], name: str) -> list[Row]:
    """Return the non-empty `rows`, and remove their trailing empty cells in place."""
    numbered_rows, cell_count = [], 0
    for row_number, row in rows:
        validate_sheet_cell_count(cell_count := cell_count + len(row), name)
        while row and row[-1] == "":
            row.pop()
        if row:
            numbered_rows.append((row_number, row))
    return numbered_rows
