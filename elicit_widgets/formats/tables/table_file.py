"""Reads a table file or DataFrame into sheets and metadata."""

import warnings
from bisect import bisect_left
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

lazy import xlrd
lazy from openpyxl.utils import get_column_letter

from elicit_widgets.errors import InputError
from elicit_widgets.formats import workbook_metadata
from elicit_widgets.formats.import_batch import ImportBatch, read_bytes
from elicit_widgets.formats.import_choices import ImportOptions
from elicit_widgets.formats.tables import spreadsheets
from elicit_widgets.formats.tables.cells import Cell, cell_to_text
from elicit_widgets.formats.tables.sheets import (
    Row,
    Sheet,
    drop_empty_rows,
)
from elicit_widgets.formats.tables.text_tables import dataframe_to_sheet, parse_csv
from elicit_widgets.formats.workbook_metadata import ResultsFileError, WorkbookMetadata
from elicit_widgets.formatting import format_list
from elicit_widgets.study.legacy import exports as legacy_exports
from elicit_widgets.study.state.import_history import AmbiguousTimestamp

DATAFRAME_NAME = "The DataFrame"
SPREADSHEET_READERS = {
    ".xlsx": spreadsheets.read_xlsx,
    ".xlsm": spreadsheets.read_xlsx,
    ".xls": spreadsheets.read_xls,
    ".ods": spreadsheets.read_ods,
}
_RESULT_HEADERS = {
    ("question", "outcome", "pooled"),
    ("expert", "brier", "log_score"),
    ("question", "first", "second"),
    ("question", "respondent", "A"),
}


class TableFile(NamedTuple):
    """The sheets of a table file. Only an expert workbook has `metadata` and `saved_time`."""

    name: str
    sheets: list[Sheet]
    metadata: WorkbookMetadata | None = None
    saved_time: AmbiguousTimestamp | None = None


def _rows_to_text(rows: list[Row]) -> list[list[str]]:
    return [list(map(cell_to_text, row)) for _, row in rows]


def _select_rows(rows: list[Row], row_numbers: range) -> list[Row]:
    start, stop = (
        bisect_left(rows, bound, key=lambda row: row[0])
        for bound in (row_numbers.start, row_numbers.stop)
    )
    return rows[start:stop]


def _resolve_merged_cells(sheet: spreadsheets.RawSheet, name: str) -> list[Row]:
    """Copy each merged cell down its first column, clear the cells it covers, and return the rows.

    LibreOffice keeps the values that a merged cell covers, though nobody can see them.
    """
    for row_numbers, columns in sheet.merged_ranges:
        value: Cell = ""
        for row_number, row in _select_rows(sheet.rows, row_numbers):
            row += [""] * (columns.start + 1 - len(row))
            if row_number == row_numbers.start:
                value = row[columns.start]
            covered_count = len(row[columns.start + 1 : columns.stop])
            row[columns.start : columns.stop] = [value, *[""] * covered_count]
    return drop_empty_rows(sheet.rows, name)


def _describe_invisible_content(
    sheet: spreadsheets.RawSheet, name: str, is_expert_workbook: bool
) -> list[str]:
    """Return notes on the hidden cells of `sheet`, which are read, and its unread comments."""
    hidden_rows = [
        str(row_number)
        for row_numbers in sheet.hidden_rows
        for row_number, _ in _select_rows(sheet.rows, row_numbers)
    ]
    width = max(len(row) for _, row in sheet.rows)
    hidden_columns = [
        get_column_letter(index + 1)
        for index in chain.from_iterable(sheet.hidden_columns)
        if not is_expert_workbook  # which has hidden columns of its own
        if index < width and any(row[index] != "" for _, row in sheet.rows if index < len(row))
    ]
    notes = [
        f"{name}: these hidden or filtered {noun} were read too: {format_list(labels)}."
        for noun, labels in (("rows", hidden_rows), ("columns", hidden_columns))
        if labels
    ]
    if sheet.has_comments:
        notes.append(f"{name}: the comments on its cells were not read.")
    return notes


def _load_spreadsheet(path: Path) -> spreadsheets.Spreadsheet | None:
    """Read the workbook at `path` in its contents' format, or return None for a text file."""
    data = read_bytes(path)
    try:
        suffix = f".{xlrd.inspect_format(str(path), data)}"
        read_workbook = SPREADSHEET_READERS.get(suffix) or SPREADSHEET_READERS.get(
            path.suffix.lower()
        )
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns about unsupported features
            return read_workbook(data, path.name) if read_workbook else None
    except InputError:
        raise
    except Exception as error:  # a damaged file can fail in any layer of a library
        raise InputError(
            f"{path.name} is not a workbook, or is damaged ({error}). "
            "It may be a web page or text under that name, or have a password. Open it in a "
            "spreadsheet program, and save it as XLSX with no password."
        ) from error


def _build_table_file(
    batch: ImportBatch, path: Path, spreadsheet: spreadsheets.Spreadsheet
) -> TableFile:
    """Return the visible sheets and metadata of `spreadsheet`, and add its notes to `batch`."""
    raw_sheets, saved_time = spreadsheet
    about_rows, metadata, visible_sheets = list[list[str]](), None, {}
    for raw_sheet in (raw_sheet for raw_sheet in raw_sheets if raw_sheet.rows):
        name = f"{path.name}, sheet {raw_sheet.title}"
        first_row = _rows_to_text(raw_sheet.rows[:1])
        if workbook_metadata.is_about_sheet(first_row):
            about_rows = _rows_to_text(raw_sheet.rows)
        elif legacy_exports.is_instructions_sheet(raw_sheet.title, first_row[0][0]):
            metadata = WorkbookMetadata(legacy_exports.WORKBOOK_ID)
        elif raw_sheet.hidden:
            batch.notes.append(f"Not read, since it is hidden: {name}.")
        else:
            visible_sheets[name] = raw_sheet
    if workbook_metadata.is_results_workbook(
        about_rows, (raw_sheet.title for raw_sheet in raw_sheets)
    ):
        raise ResultsFileError(path.name)
    metadata = workbook_metadata.parse_metadata(about_rows, path.name) if about_rows else metadata
    sheets = []
    for name, raw_sheet in visible_sheets.items():
        batch.notes += _describe_invisible_content(raw_sheet, name, metadata is not None)
        sheets.append(Sheet(name, _resolve_merged_cells(raw_sheet, name), raw_sheet.title))
    # The save time is truncated to a second, so use the end of that second.
    return TableFile(
        path.name,
        sheets,
        metadata,
        AmbiguousTimestamp.from_seconds(saved_time + 1) if metadata and saved_time else None,
    )


def _is_results_csv(path: Path, sheet: Sheet) -> bool:
    """Return whether `sheet` contains exported results."""
    has_result_header = any(
        workbook_metadata.RESULT_COLUMN in row or tuple(row[:3]) in _RESULT_HEADERS
        for _, row in sheet.rows[:1]
    )
    return has_result_header or legacy_exports.is_results_csv(path)


def read_table_file(batch: ImportBatch, source: Any) -> TableFile:
    if not isinstance(source, Path):
        return TableFile(DATAFRAME_NAME, [dataframe_to_sheet(source, DATAFRAME_NAME)])
    if spreadsheet := _load_spreadsheet(source):
        return _build_table_file(batch, source, spreadsheet)
    sheet = parse_csv(batch.read_and_decode_file(source), source.name)
    if _is_results_csv(source, sheet):
        raise ResultsFileError(source.name)
    return TableFile(source.name, [sheet])


def is_results_file(path: Path) -> bool:
    try:
        read_table_file(ImportBatch(ImportOptions()), path)
    except InputError as error:
        return isinstance(error, ResultsFileError)
    return False
