"""Splits a sheet into its headings and its data."""

import re
from collections.abc import Mapping

from elicit_widgets.errors import InputError
from elicit_widgets.formats.tables.bins import has_two_edges
from elicit_widgets.formats.tables.cells import Cell, cell_to_text
from elicit_widgets.formats.tables.columns import get_cell_or_empty
from elicit_widgets.formats.tables.headers import (
    normalize_alias,
    parse_header_row,
    parse_percentile_level,
)
from elicit_widgets.formats.tables.mapping import ColumnRole
from elicit_widgets.formats.tables.sheets import HEADER_SEARCH_ROWS, Row, Sheet
from elicit_widgets.formats.tables.surveys import find_survey_preset
from elicit_widgets.formats.tables.table import (
    ROUND_TITLE,
    SECTION_TITLE,
    SHEET_TITLE,
    Table,
    TableColumn,
    normalize_column_key,
)
from elicit_widgets.number_parsing import is_missing_value, is_number

_TITLE_LABEL = re.compile(r"^(expert|name|question): *", re.I)
_UNIT_ROW_LABEL = re.compile(r"|-|units?:?|text|id|name|[(\[].*[)\]]", re.I)


def _format_column_letters(index: int) -> str:
    return (_format_column_letters(index // 26 - 1) if index > 25 else "") + chr(65 + index % 26)


def _count_answer_headings(texts: list[str], columns: list[ColumnRole]) -> int:
    return sum(
        column.role == "value" or has_two_edges(text)
        for text, column in zip(texts, columns, strict=True)
    )


class _HeaderFinder:
    """Finds the header among the first rows of a sheet. `user_columns` is keyed by heading."""

    def __init__(self, sheet: Sheet, user_columns: Mapping[str, ColumnRole]) -> None:
        self._user_columns, self._default_index = user_columns, sheet.guess_header_index()
        self.rows = [list(map(cell_to_text, row)) for _, row in sheet.rows[:HEADER_SEARCH_ROWS]]

    def parse_row(self, texts: list[str]) -> list[ColumnRole]:
        keys = enumerate(map(normalize_column_key, texts))
        fixed = {index: self._user_columns[key] for index, key in keys if key in self._user_columns}
        return parse_header_row(texts, fixed)

    def _is_header(self, index: int) -> bool:
        texts = self.rows[index]
        columns = self.parse_row(texts)
        roles = [
            column.role for text, column in zip(texts, columns, strict=True) if not is_number(text)
        ]
        has_numbers = len(roles) < len(texts)
        if index > self._default_index and has_numbers and set(roles) <= {"unassigned", "value"}:
            return False  # a row of small numbers resembles levels
        return (
            _count_answer_headings(texts, columns) > 1
            or find_survey_preset(list(map(normalize_alias, texts))).has_label_rows
            or (
                len(set(roles) - {"unassigned"}) > 1
                and not {"question", "value", "level"}.isdisjoint(roles)
            )
        )

    def _is_spanning_row(self, index: int) -> bool:
        """Return whether row `index` has names that each span several headings of the next row."""
        upper, lower = [*self.rows[index : index + 2], []][:2]
        if _count_answer_headings(upper, self.parse_row(upper)):
            return False
        columns = self.parse_row(lower)
        repeats = [
            position
            for position, (text, column) in enumerate(zip(lower, columns, strict=True))
            if (column.role == "value" and not column.name)
            or (text and lower.count(text) > 1 and not any(map(is_number, lower)))
        ]
        if len(repeats) < 3 or (
            any(column.role == "question" for column in columns)
            and len({lower[position] for position in repeats}) == len(repeats)
        ):
            return False
        names = [get_cell_or_empty(list(upper), position) for position in repeats[:3]]
        return names[0] != "" and len(set(names) - {""}) == 1

    def find_header_indices(self) -> list[int]:
        for index in range(len(self.rows)):
            if index + 1 < len(self.rows) and self._is_spanning_row(index):
                return [index, index + 1]
            if self._is_header(index):
                return [index]
        return [self._default_index]

    def count_label_rows(self, first_index: int) -> int:
        """Return how many rows from `first_index` restate the header, as Qualtrics's do."""
        count = 0
        for texts in self.rows[first_index : first_index + 2]:
            is_label_row = (
                not any(map(is_number, texts))
                and len(texts) == len(self.rows[first_index - 1]) > 2
                and (
                    texts[0].startswith('{"ImportId"')
                    or self.parse_row(texts)[0].role not in ("unassigned", "attribute")
                    or _count_answer_headings(texts, self.parse_row(texts)) > 2
                )
            )
            if not is_label_row:
                break
            count += 1
        return count

    def choose_tags_or_labels(self, tags: list[str], labels: list[str]) -> list[str]:
        """Return each column's tag if that has a role, or else its label."""
        return [
            tag
            if column.role != "unassigned" and (column.role != "value" or column.name)
            else label
            for tag, label, column in zip(tags, labels, parse_header_row(tags), strict=True)
        ]


def _join_spanning_names(upper: list[str], lower: list[str]) -> list[str]:
    """Join each of the `lower` headings with the name in `upper` that spans it."""
    headings, name = [], ""
    width = max(len(upper), len(lower))
    upper, lower = (row + [""] * (width - len(row)) for row in (upper, lower))
    for index, column in enumerate(parse_header_row(lower)):
        name = upper[index] or name
        is_spanned = not upper[index] or upper[index + 1 : index + 2] in ([""], [name])
        is_answer = column.role in ("value", "rationale") or (
            column.role == "unassigned" and (is_spanned or upper.count(name) > 1)
        )
        if is_answer and name and lower[index] not in ("", name):
            headings.append(f"{name} - {lower[index]}")
        else:
            is_known = column.role != "unassigned"
            headings.append(lower[index] if is_known else upper[index] or lower[index])
    return headings


def _is_unit_row(row: list[Cell], next_rows: list[Row]) -> bool:
    """Return whether `row` has units, and no numbers, above the numbers of `next_rows`."""
    texts = list(map(cell_to_text, row))
    return (
        not any(map(is_number, texts))
        and bool(_UNIT_ROW_LABEL.fullmatch(texts[0]))
        and any(
            is_number(cell_to_text(get_cell_or_empty(cells, index)))
            for _, cells in next_rows
            for index, text in enumerate(texts)
            if len(text) < 20 and not is_missing_value(text)
        )
    )


def _validate_no_other_header(sheet_name: str, header: list[Cell], rows: list[Row]) -> None:
    """Raise `InputError` if one of `rows` repeats a heading of `header` beside other levels."""
    keys = [
        (index, cell)
        for index, cell in enumerate(header)
        if cell and not parse_percentile_level(cell_to_text(cell))
    ]
    for number, row in rows:
        if any(get_cell_or_empty(row, index) == cell for index, cell in keys[:3]) and row != header:
            texts = [text for text in map(cell_to_text, row) if "%" in text or not is_number(text)]
            if sum(bool(parse_percentile_level(text)) for text in texts) > 2:
                raise InputError(
                    f"{sheet_name}, row {number} has other headings than those above it. Give "
                    "every block the same headings, or put each on a sheet of its own."
                )


def _find_single_text_cell(row: list[Cell]) -> int | None:
    """Return the index of the only cell of `row` if that is text, or else None."""
    is_single = row.count("") == len(row) - 1 and not is_number(cell_to_text(row[-1]))
    return len(row) - 1 if is_single else None


def _derive_section_column(table: Table, first_title: str) -> TableColumn | None:
    """Return a column that has, for each row, the nearest row of a single cell above it."""
    titles = {
        index: table.columns[column].texts[index]
        for index, column in table.single_cell_rows.items()
    }
    if rounds := {index: text for index, text in titles.items() if ROUND_TITLE.fullmatch(text)}:
        first_round = int(ROUND_TITLE.findall(next(iter(rounds.values())))[0])
        titles, first_title = rounds, f"Round {max(1, first_round - 1)}"
    else:  # elsewhere than in the first column, a lone cell is a remark
        titles = {
            index: text for index, text in titles.items() if not table.single_cell_rows[index]
        }
    if not titles or min(titles) == len(table.row_numbers) - 1:
        return None
    cells: list[Cell] = []
    for index in range(len(table.row_numbers)):
        first_title = titles.get(index, first_title)
        cells.append(_TITLE_LABEL.sub("", first_title))
    return TableColumn(SECTION_TITLE, SECTION_TITLE, cells)


def split_sheet(
    sheet: Sheet,
    user_columns: Mapping[str, ColumnRole],
    header_rows: list[int] | None,
    has_other_sheets: bool,
) -> Table:
    """Return `sheet` as a table whose headings are in `header_rows`, or else in the detected rows.

    Args:
        user_columns: The mappings that the user gave, by `normalize_column_key` of the heading.
        header_rows: Up to two row numbers. It is empty for a table with no header.
    """
    finder = _HeaderFinder(sheet, user_columns)
    numbers = [number for number, _ in sheet.rows[:HEADER_SEARCH_ROWS]]
    if header_rows is not None and not set(header_rows) <= set(numbers):
        raise InputError(f"{sheet.name} has no headings in row {header_rows[-1]}.")
    indices = (
        finder.find_header_indices()
        if header_rows is None
        else list(map(numbers.index, header_rows))
    )
    header = [finder.rows[index] for index in indices]
    headings = _join_spanning_names(*header) if len(header) > 1 else [*header, []][0]
    data_index = indices[-1] + 1 if indices else 0
    if len(header) == 1 and (label_count := finder.count_label_rows(data_index)):
        if not (labels := finder.rows[data_index])[0].startswith("{"):
            header.append(labels)
            headings = finder.choose_tags_or_labels(headings, labels)
        data_index += label_count
    other_rows = dict.fromkeys(numbers[: min(indices, default=0)], "above the headings")
    other_rows |= dict.fromkeys(numbers[min(indices, default=0) : data_index], "")
    rows, units = sheet.rows[data_index:], list[Cell]()
    if indices and rows and _is_unit_row(rows[0][1], rows[1:20]):
        other_rows[rows[0][0]], units, rows = "", rows[0][1], rows[1:]
    header_cells, width = [sheet.rows[index][1] for index in indices], len(headings)
    other_rows |= {
        number: "a repeat of the headings" for number, row in rows if row in header_cells
    }
    for cells in header_cells:
        _validate_no_other_header(sheet.name, cells, rows)
    overlong_rows = [
        number
        for number, row in rows
        if sheet.is_ragged and indices and get_cell_or_empty(row, width) != ""
    ]
    excluded_rows = {*other_rows, *overlong_rows}
    rows = [row for row in rows if row[0] not in excluded_rows]
    side_positions = {
        position for _, row in rows for position in range(width, len(row)) if row[position] != ""
    }
    positions = [*range(width), *sorted(side_positions)]
    table = Table(
        sheet,
        [
            TableColumn(
                f"column {_format_column_letters(position)}",
                headings[position] if position < width else "",
                [row[position] if position < len(row) else "" for _, row in rows],
                tuple(row[position] for row in header if position < len(row)),
                cell_to_text(get_cell_or_empty(units, position)).strip("()[]"),
            )
            for position in positions
        ],
        [number for number, _ in rows],
        [numbers[index] for index in indices],
        other_rows,
        overlong_rows,
        {
            index: positions.index(position)
            for index, (_, row) in enumerate(rows)
            if len(positions) > 1 and (position := _find_single_text_cell(row)) is not None
        },
        find_survey_preset([normalize_alias(text) for row in header for text in row]),
    )
    title_row = finder.rows[indices[0] - 1] if indices and indices[0] else [""]
    if section_column := _derive_section_column(table, title_row[-1]):
        table.columns.append(section_column)
    if table.title and (has_other_sheets or ROUND_TITLE.fullmatch(table.title)):
        table.columns.append(TableColumn(SHEET_TITLE, SHEET_TITLE, [table.title] * len(rows)))
    return table
