"""Serializes rows of values as CSV or XLSX."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

lazy import openpyxl
lazy from lxml.etree import SerialisationError
lazy from openpyxl.styles import Font

from elicit_widgets.errors import translate_write_errors
from elicit_widgets.formats.tables.cells import escape_formula

Rows = Sequence[Sequence[Any]]
_INVALID_XML_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def serialize_csv(rows: Rows, delimiter: str = ",") -> bytes:
    text = io.StringIO()
    cells = (
        [escape_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    csv.writer(text, delimiter=delimiter).writerows(cells)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the byte-order mark to detect UTF-8


def build_workbook(sheets: Mapping[str, Rows], notes: list[str]) -> Any:
    """Return an openpyxl workbook of `sheets`. Strings are stored as text, never as formulas."""

    workbook = openpyxl.Workbook()
    workbook.remove(workbook.worksheets[0])
    is_altered = False
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row_number, row in enumerate(rows, 1):
            for column, value in enumerate(row, 1):
                if isinstance(value, str) and value:
                    cell = sheet.cell(row_number, column, _INVALID_XML_CHARACTERS.sub(" ", value))
                    cell.data_type, is_altered = "s", is_altered or cell.value != value
                    if escape_formula(value) != value:
                        cell.quotePrefix = True
                elif isinstance(value, float):  # openpyxl would round away the last digit
                    if not math.isnan(value):  # a number cell holds neither NaN nor infinity
                        data_type = "n" if math.isfinite(value) else "s"
                        sheet.cell(row_number, column, repr(value)).data_type = data_type
                elif value not in (None, ""):
                    sheet.cell(row_number, column, value)
        for cell in sheet[1]:
            cell.font = Font(bold=True)
            sheet.column_dimensions[cell.column_letter].width = max(12, len(str(cell.value)) + 3)
        sheet.freeze_panes = "A2"
    if is_altered:
        notes.append(
            "An Excel workbook cannot hold control characters, or over 32,767 characters in a cell."
        )
    return workbook


def serialize_xlsx(workbook: Any) -> bytes:
    """Return `workbook` as XLSX bytes.

    openpyxl writes each sheet to a temporary file through lxml, whose errors need translating.
    """

    data = io.BytesIO()
    with translate_write_errors("The workbook's temporary file", SerialisationError):
        workbook.save(data)
    return data.getvalue()
