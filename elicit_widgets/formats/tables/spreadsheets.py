"""Reads the cells of XLSX, XLS and ODS files, with libraries that expose number formats."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple
from xml.etree import ElementTree

lazy import openpyxl
lazy import pandas as pd
lazy import xlrd
lazy from openpyxl.cell.read_only import ReadOnlyCell
lazy from openpyxl.styles.numbers import is_timedelta_format
lazy from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from elicit_widgets.errors import InputError
from elicit_widgets.formats.import_batch import validate_row_count
from elicit_widgets.formats.tables.cells import UNCALCULATED, Cell, convert_to_cell
from elicit_widgets.formats.tables.sheets import (
    Row,
    drop_empty_rows,
    validate_sheet_cell_count,
)

MAX_UNPACKED_BYTES = 300_000_000
_ESCAPED_CONTROL = re.compile(r"_x000D_(?=\n|_x000A_)|_x(00[01][0-9A-F])_")
# Strict Open XML differs from the usual, transitional kind in its namespaces.
_STRICT_NAMESPACE = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_TRANSITIONAL_NAMESPACE = rb"http://schemas.openxmlformats.org/\1/2006/"
# The built-in date formats of East Asian and Thai Excel, which openpyxl takes for numbers.
_ASIAN_DATE_FORMAT_IDS = {*range(27, 37), *range(50, 59), *range(71, 82)}
_MAX_SERIAL_DATE = 2_957_003  # 9999-12-31 in the 1904 date system


@dataclass
class RawSheet:
    """A worksheet as it is stored in the file. Row numbers start at 1, and column indices at 0.

    Attributes:
        merged_ranges: The row numbers and column indices of each merged cell.
        hidden_rows, hidden_columns: The row numbers and column indices that are hidden or filtered.
    """

    title: str
    hidden: bool
    rows: list[Row] = field(default_factory=list)
    merged_ranges: list[tuple[range, range]] = field(default_factory=list)
    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    has_comments: bool = False


class Spreadsheet(NamedTuple):
    """The sheets of a spreadsheet file. `saved_time` is a POSIX timestamp."""

    sheets: list[RawSheet]
    saved_time: float | None = None


def _open_archive(data: bytes, file_name: str) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{file_name} unpacks to over the limit of {MAX_UNPACKED_BYTES // 10**6} MB."
        )
    return archive


def _read_optional_part(archive: zipfile.ZipFile, part_name: str) -> bytes:
    return archive.read(part_name) if part_name in archive.namelist() else b""


def _convert_strict_to_transitional(archive: zipfile.ZipFile) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as converted:
        for name in archive.namelist():
            part = _STRICT_NAMESPACE.sub(_TRANSITIONAL_NAMESPACE, archive.read(name))
            converted.writestr(name, part)
    return buffer.getvalue()


def _read_xlsx_saved_time(archive: zipfile.ZipFile) -> float | None:
    """Return the stored modification time. For a missing one, openpyxl gives the current time."""
    properties = ElementTree.fromstring(_read_optional_part(archive, "docProps/core.xml") or "<a/>")
    if not (text := properties.findtext("{*}modified", "").strip()):
        return None
    saved_at = datetime.fromisoformat(text)
    return saved_at.replace(tzinfo=saved_at.tzinfo or UTC).timestamp()


def _create_xlsx_parser(sheet: Any, source: Any, needs_recalculation: bool) -> Any:
    """Return openpyxl's streaming parser for `sheet`, extended to mark uncalculated formulas.

    The public read-only API omits merged and hidden cells, and gives formulas or their results but
    not both. If `needs_recalculation`, a result of 0 is a placeholder, as XlsxWriter stores.
    """
    workbook = sheet.parent
    asian_date_styles = {
        style_id
        for style_id, style in enumerate(workbook._cell_styles)
        if style.numFmtId in _ASIAN_DATE_FORMAT_IDS
    }

    class FormulaCheckingParser(WorkSheetParser):
        def parse_cell(self, element: Any) -> Any:
            cell = super().parse_cell(element)
            if element.find(FORMULA_TAG) is not None and (
                (cell["value"] is None and cell["data_type"] != "str")
                or (needs_recalculation and cell["data_type"] == "n" and cell["value"] == 0)
            ):
                cell["value"] = UNCALCULATED
            return cell

    return FormulaCheckingParser(
        source,
        sheet._shared_strings,
        data_only=True,
        epoch=workbook.epoch,
        date_formats={*workbook._date_formats, *asian_date_styles},
        timedelta_formats=workbook._timedelta_formats,
    )


def _parse_xlsx_cell(sheet: Any, cell: dict[str, Any]) -> Cell:
    if isinstance(value := cell["value"], str):
        return convert_to_cell(
            _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)) if code[1] else "", value)
        )
    return (
        "" if value is None else convert_to_cell(value, ReadOnlyCell(sheet, **cell).number_format)
    )


def _iterate_xlsx_rows(sheet: Any, parser: Any) -> Iterator[Row]:
    for row_number, cells in parser.parse():
        values = {cell["column"]: _parse_xlsx_cell(sheet, cell) for cell in cells}
        width = max((column for column, value in values.items() if value != ""), default=0)
        yield row_number, [values.get(column, "") for column in range(1, width + 1)]


def _read_xlsx_sheet(sheet: Any, archive: zipfile.ZipFile, file_name: str) -> RawSheet:
    needs_recalculation = re.search(
        rb'fullCalcOnLoad="(1|true)"', _read_optional_part(archive, "xl/workbook.xml")
    )
    directory, _, part_name = sheet._worksheet_path.rpartition("/")
    with archive.open(sheet._worksheet_path) as source:
        parser = _create_xlsx_parser(sheet, source, bool(needs_recalculation))
        rows = drop_empty_rows(_iterate_xlsx_rows(sheet, parser), file_name)
    return RawSheet(
        sheet.title,
        sheet.sheet_state != "visible",
        rows,
        [
            (range(cells.min_row, cells.max_row + 1), range(cells.min_col - 1, cells.max_col))
            for cells in (parser.merged_cells.mergeCell if parser.merged_cells else ())
        ],
        [
            range(int(row_number), int(row_number) + 1)
            for row_number, attributes in parser.row_dimensions.items()
            if attributes.get("hidden") in ("1", "true")
        ],
        [
            range(int(attributes["min"]) - 1, int(attributes["max"]))
            for attributes in parser.column_dimensions.values()
            if attributes.get("hidden") in ("1", "true")
        ],
        b'/comments"' in _read_optional_part(archive, f"{directory}/_rels/{part_name}.rels"),
    )


def read_xlsx(data: bytes, file_name: str) -> Spreadsheet:
    archive = _open_archive(data, file_name)
    parts = (part for part in archive.namelist() if "worksheets/" in part)
    validate_row_count(sum(archive.read(part).count(b"</row>") for part in parts) - 1, file_name)
    if _STRICT_NAMESPACE.search(_read_optional_part(archive, "_rels/.rels")):
        data = _convert_strict_to_transitional(archive)
        archive = zipfile.ZipFile(io.BytesIO(data))
    workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, keep_links=False)
    return Spreadsheet(
        [_read_xlsx_sheet(sheet, archive, file_name) for sheet in workbook.worksheets],
        _read_xlsx_saved_time(archive),
    )


def read_xls(data: bytes, file_name: str) -> Spreadsheet:
    workbook = xlrd.open_workbook(
        file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )

    def parse_cell(cell: Any) -> Cell:
        style = workbook.format_map.get(workbook.xf_list[cell.xf_index].format_key)
        number_format = (style.format_str if style else None) or ""
        match cell.ctype:
            case xlrd.XL_CELL_DATE if 0 <= cell.value < 1 or is_timedelta_format(number_format):
                return convert_to_cell(timedelta(days=cell.value))
            case xlrd.XL_CELL_DATE if abs(cell.value) > _MAX_SERIAL_DATE:
                return "#VALUE!"  # as openpyxl gives
            case xlrd.XL_CELL_DATE:
                return convert_to_cell(xlrd.xldate_as_datetime(cell.value, workbook.datemode))
            case xlrd.XL_CELL_ERROR:
                return str(xlrd.error_text_from_code[cell.value])
            case xlrd.XL_CELL_BOOLEAN:
                return convert_to_cell(bool(cell.value))
        return convert_to_cell(cell.value, number_format)

    def list_hidden_ranges(dimensions: dict[int, Any], offset: int) -> list[range]:
        return [
            range(index + offset, index + offset + 1)
            for index, dimension in dimensions.items()
            if dimension.hidden
        ]

    def read_sheet(sheet: Any) -> RawSheet:
        rows = (list(map(parse_cell, row)) for row in sheet.get_rows())
        return RawSheet(
            sheet.name,
            bool(sheet.visibility),
            drop_empty_rows(enumerate(rows, 1), file_name),
            [
                (range(top + 1, bottom + 1), range(left, right))
                for top, bottom, left, right in sheet.merged_cells
            ],
            list_hidden_ranges(sheet.rowinfo_map, offset=1),
            list_hidden_ranges(sheet.colinfo_map, offset=0),
            bool(sheet.cell_note_map),
        )

    return Spreadsheet(list(map(read_sheet, workbook.sheets())))


_ODF = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"
_OFFICE, _TABLE, _TEXT, _STYLE = (_ODF % part for part in ("office", "table", "text", "style"))
_LIBREOFFICE_VALUE_TYPE = (
    "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
)
_ODS_WHITESPACE = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}


def _extract_ods_text(element: ElementTree.Element) -> str:
    inner = (
        _ODS_WHITESPACE.get(child.tag, "") * min(int(child.get(f"{_TEXT}c", 1)), 1000)
        + _extract_ods_text(child)
        + (child.tail or "")
        for child in element
    )
    return (element.text or "") + "".join(inner)


def _parse_ods_cell(cell: ElementTree.Element) -> Cell:
    paragraphs = cell.findall(f"{_TEXT}p")
    display_text = "\n".join(map(_extract_ods_text, paragraphs)).strip()
    match cell.get(_LIBREOFFICE_VALUE_TYPE) or cell.get(f"{_OFFICE}value-type"):
        case "percentage":
            return convert_to_cell(float(cell.attrib[f"{_OFFICE}value"]), "0%")
        case "float" if display_text in ("TRUE", "FALSE"):  # a boolean converted from XLSX
            return display_text
        case "float" | "currency":
            zero_padding = "0" * len(display_text) if display_text.isdigit() else ""
            return convert_to_cell(float(cell.attrib[f"{_OFFICE}value"]), zero_padding)
        case "boolean":
            return convert_to_cell(cell.get(f"{_OFFICE}boolean-value") in ("true", "1"))
        case "date":
            return cell.attrib[f"{_OFFICE}date-value"].removesuffix("T00:00:00").replace("T", " ")
        case "time":
            return convert_to_cell(pd.Timedelta(cell.attrib[f"{_OFFICE}time-value"]))
        case None if cell.get(f"{_TABLE}formula") and not paragraphs:
            return UNCALCULATED
    return display_text or cell.get(f"{_OFFICE}string-value", "").strip()


def _get_ods_range(element: ElementTree.Element, start: int, count_attribute: str) -> range:
    """Return the range from `start` whose length is the `count_attribute` of `element`, or 1."""
    return range(start, start + int(element.get(f"{_TABLE}number-{count_attribute}", 1)))


def _iterate_ods_runs(
    elements: Iterable[ElementTree.Element], start: int, count_attribute: str
) -> Iterator[tuple[ElementTree.Element, range]]:
    """Yield each of the run-length encoded `elements` with the positions that it fills."""
    for element in elements:
        yield element, (positions := _get_ods_range(element, start, count_attribute))
        start = positions.stop


def _is_ods_run_hidden(element: ElementTree.Element) -> bool:
    return element.get(f"{_TABLE}visibility", "visible") != "visible"


def _read_ods_sheet(table: ElementTree.Element, hidden: bool, file_name: str) -> RawSheet:
    """Expand the run-length encoded cells and rows of `table`. The last run may fill the sheet."""
    sheet, cell_count = RawSheet(table.get(f"{_TABLE}name", ""), hidden), 0
    sheet.has_comments = table.find(f".//{_OFFICE}annotation") is not None
    column_runs = _iterate_ods_runs(table.iter(f"{_TABLE}table-column"), 0, "columns-repeated")
    sheet.hidden_columns = [columns for run, columns in column_runs if _is_ods_run_hidden(run)]
    for row, row_numbers in _iterate_ods_runs(table.iter(f"{_TABLE}table-row"), 1, "rows-repeated"):
        cells: list[Cell] = []
        for cell, columns in _iterate_ods_runs(row, 0, "columns-repeated"):
            if (value := _parse_ods_cell(cell)) != "":
                cell_count += (columns.stop - len(cells)) * len(row_numbers)
                validate_sheet_cell_count(cell_count, file_name)
                cells += [""] * (columns.start - len(cells)) + [value] * len(columns)
            spanned_rows = _get_ods_range(cell, row_numbers.start, "rows-spanned")
            spanned_columns = _get_ods_range(cell, columns.start, "columns-spanned")
            if len(spanned_rows) * len(spanned_columns) > 1:
                sheet.merged_ranges.append((spanned_rows, spanned_columns))
        if _is_ods_run_hidden(row):
            sheet.hidden_rows.append(row_numbers)
        if cells:
            validate_row_count(len(sheet.rows) + len(row_numbers) - 1, file_name)
            sheet.rows.extend((row_number, list(cells)) for row_number in row_numbers)
    return sheet


def read_ods(data: bytes, file_name: str) -> Spreadsheet:
    root = ElementTree.fromstring(_open_archive(data, file_name).read("content.xml"))
    hidden_styles = {
        style.get(f"{_STYLE}name")
        for style in root.iter(f"{_STYLE}style")
        if any(part.get(f"{_TABLE}display") == "false" for part in style)
    }
    tables = root.iter(f"{_TABLE}table")
    return Spreadsheet(
        [
            _read_ods_sheet(table, table.get(f"{_TABLE}style-name") in hidden_styles, file_name)
            for table in tables
        ]
    )
