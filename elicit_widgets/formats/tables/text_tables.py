"""Reads CSV text and DataFrames as sheets."""

import csv
import io
import re
from itertools import islice
from typing import Any

lazy import pandas as pd

from elicit_widgets.errors import InputError
from elicit_widgets.formats.import_batch import MAX_FILE_BYTES, validate_row_count
from elicit_widgets.formats.tables.cells import Cell, convert_to_cell, unescape_formula
from elicit_widgets.formats.tables.headers import count_known_headings
from elicit_widgets.formats.tables.sheets import HEADER_SEARCH_ROWS, Sheet, drop_empty_rows

_DELIMITER_DECLARATION = re.compile(r'"?sep=([^\w\r\n"])"?[,;\t]*(?=[\r\n])', re.I)
_TEXT_FORMULA = re.compile(r'="([^"]*)"')  # how exports protect an id's leading zeros


def _parse_csv_field(field: str) -> Cell:
    text = field.strip().replace("\r\n", "\n")
    if text.startswith("=") and (formula := _TEXT_FORMULA.fullmatch(text)):
        return formula[1].strip()
    return unescape_formula(text)


def parse_csv(text: str, name: str) -> Sheet:
    validate_row_count(max(text.count("\n"), text.count("\r")) - 1, name)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))  # the default is 128 KB
    if declaration := _DELIMITER_DECLARATION.match(text):
        text = text[declaration.end() :]

    def create_reader(delimiter: str, strict: bool) -> Any:
        source = io.StringIO(text, newline="")
        return csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=strict)

    def score_delimiter(delimiter: str) -> tuple[int, int]:
        """Score `delimiter` by the number of recognized headers, and then by row width."""
        top_rows = [
            row[:300] for row in islice(create_reader(delimiter, False), HEADER_SEARCH_ROWS)
        ] or [[]]
        header_counts = (count_known_headings(row) for row in top_rows if len(row) > 1)
        return max(header_counts, default=0), max(map(len, top_rows))

    delimiter = declaration[1] if declaration else max(",;\t|", key=score_delimiter)
    reader, cells, start_line = create_reader(delimiter, True), list[list[Cell]](), 1
    try:
        for fields in reader:
            cells.append(list(map(_parse_csv_field, fields)))
            start_line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {start_line}: a quote is unclosed or misplaced ({error})."
        ) from error
    is_ragged = len({len(row) for row in cells if row}) > 1
    return Sheet(
        name,
        drop_empty_rows(enumerate(cells, 1), name),
        uses_semicolons=delimiter == ";",
        is_ragged=is_ragged,
    )


def dataframe_to_sheet(frame: pd.DataFrame, name: str) -> Sheet:
    validate_row_count(len(frame), name)
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    header = [
        " - ".join(map(str, column)).strip(" -") if isinstance(column, tuple) else column
        for column in frame.columns
    ]
    body = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    rows = ([convert_to_cell(value) for value in row] for row in [header, *body])
    return Sheet(name, drop_empty_rows(enumerate(rows, 1), name))
