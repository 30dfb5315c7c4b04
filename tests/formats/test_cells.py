"""Tests of the step from a file's bytes to its cells.

The workbooks in saved/ are one simulated table, saved by LibreOffice in each format. They use the
1904 date system. Each row of the sheet Cells has a label, and a cell of that type or format.
"""

import re
import shutil
import zipfile
from pathlib import Path

import openpyxl
import pytest

import elicit_widgets as ew
from elicit_widgets.formats.import_batch import ImportBatch
from elicit_widgets.formats.import_choices import ImportOptions
from elicit_widgets.formats.tables.cells import UNCALCULATED
from elicit_widgets.formats.tables.spreadsheets import read_xlsx
from elicit_widgets.formats.tables.table_file import read_table_file
from tests.helpers.files import (
    LONG_HEADER,
    load_expert_workbook,
    write_test_workbook,
    write_text_file,
)

SAVED_DIRECTORY = Path(__file__).with_name("saved")
HEADER = ["expert", "question", "p5", "p50", "p95"]
EXPECTED_CELLS = {
    "date": ["2027-05-01"],
    "datetime": ["2027-01-12 13:30:05"],
    "time": ["01:30:00"],
    "duration": ["36:00:00"],
    "percent": ["12.5%"],
    "literal percent": [12.5],
    "percent padding": [12.5],
    "currency": [1200.5],
    "accounting": [-5],
    "scientific": [1.2345e-05],
    "fraction": [0.2],
    "scaled": [1234567],
    "scaled padded": [5000],
    "unit": [5],
    "padded id": ["007"],
    "rounded padded": [0.6],
    "text id": ["01"],
    "boolean": ["TRUE"],
    "boolean formula": ["FALSE"],
    "error": ["#DIV/0!"],
    "missing": ["#N/A"],
    "formula": [6],
    "zero formula": [0],
    "empty formula": [],
    "text formula": ["ab"],
    "spaces": ["a   b\nc"],
    "rich text": ["x bold"],
    "comment": [4],
}


def read_sheets_and_notes(path):
    batch = ImportBatch(ImportOptions())
    return [sheet.rows for sheet in read_table_file(batch, path).sheets], batch.notes


def read_first_sheet(path):
    return read_sheets_and_notes(path)[0][0]


def write_single_sheet(path, *rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(path)
    return path


def rewrite_archive(path, *replacements, omitted_prefix=()):
    """Apply the (pattern, replacement) pairs to each part of `path`, and return `path`."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            for pattern, replacement in replacements:
                part = re.sub(pattern, replacement, part)
            if not name.startswith(omitted_prefix):
                archive.writestr(name, part)
    return path


@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".ods"])
def test_every_workbook_format_gives_the_same_cells_and_notes(suffix):
    (cell_rows, layout_rows), notes = read_sheets_and_notes(SAVED_DIRECTORY / f"cells{suffix}")
    assert {row[0]: row[1:] for _, row in cell_rows} == EXPECTED_CELLS
    # A2:A3 and C5:E5 are merged, and the cells that they cover have values.
    assert [row for _, row in layout_rows] == [
        HEADER,
        ["E1", "a", 1, 2, 3],
        ["E1", "b", 4, 5, 6],
        ["E2", "a", 7, 8, 9],
        ["E2", "b", "unknown"],
    ]
    assert [note.removeprefix(f"cells{suffix}, sheet ") for note in notes] == [
        "Cells: the comments on its cells were not read.",
        "Layout: these hidden or filtered rows were read too: 4.",
        "Layout: these hidden or filtered columns were read too: D.",
    ]


@pytest.mark.parametrize(
    ("suffix", "wrong_suffix"), [(".xlsx", ".xls"), (".xls", ".csv"), (".ods", ".xlsx")]
)
def test_workbook_with_wrong_suffix_is_read(tmp_path, suffix, wrong_suffix):
    path = shutil.copy(SAVED_DIRECTORY / f"cells{suffix}", tmp_path / f"t{wrong_suffix}")
    assert read_first_sheet(Path(path))[0] == (1, ["date", "2027-05-01"])


def test_hidden_columns_of_an_expert_workbook_are_not_noted(study, tmp_path):
    load_expert_workbook(study, "New").save(path := tmp_path / "t.xlsx")
    assert read_sheets_and_notes(path)[1] == []


def test_html_named_xls_is_rejected(tmp_path):
    with pytest.raises(ew.InputError, match=r"t\.xls is not a workbook.*web page.*save it as XLSX"):
        ew.read(write_text_file(tmp_path, "t.xls", "<html><table><tr><td>1</td></tr></table>"))


def test_strict_open_xml_is_read(tmp_path):
    path = rewrite_archive(
        write_single_sheet(tmp_path / "t.xlsx", ["E1", 1.5, 77]),
        (
            rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument|drawingml)/2006/",
            rb"purl.oclc.org/ooxml/\1/",
        ),
        (rb"<workbook ", rb'<workbook conformance="strict" '),
        (rb"<workbookPr\b", rb'<workbookPr dateCompatibility="0"'),
        (rb't="n"><v>77<', rb't="d"><v>2027-01-12T13:30:00<'),
    )
    assert read_first_sheet(path) == [(1, ["E1", 1.5, "2027-01-12 13:30:00"])]


def test_saved_time_is_none_unless_the_workbook_stores_it(tmp_path):
    path = write_single_sheet(tmp_path / "t.xlsx", HEADER)
    rewrite_archive(path, (rb"(<dcterms:modified[^>]*>)[^<]*", rb"\g<1>1970-01-02T00:00:00Z"))
    assert read_xlsx(path.read_bytes(), path.name).saved_time == 86400
    rewrite_archive(path, (rb"<dcterms:modified.*</dcterms:modified>", b""))
    assert read_xlsx(path.read_bytes(), path.name).saved_time is None
    rewrite_archive(path, omitted_prefix="docProps")
    assert read_xlsx(path.read_bytes(), path.name).saved_time is None


def test_placeholder_formula_result_is_uncalculated(tmp_path):
    path = write_single_sheet(tmp_path / "t.xlsx", [0, "=2*3"])
    rewrite_archive(path, (rb"</f><v ?(/>|></v>)", b"</f><v>0</v>"))
    assert read_first_sheet(path) == [(1, [0, UNCALCULATED])]
    rewrite_archive(path, (rb'fullCalcOnLoad="1"', b""))
    assert read_first_sheet(path) == [(1, [0, 0])]


def test_ods_formula_with_no_result_is_uncalculated(tmp_path):
    path = Path(shutil.copy(SAVED_DIRECTORY / "cells.ods", tmp_path))
    rewrite_archive(path, (rb'(table:formula="of:=2\*3").*?</text:p>', rb"\1>"))
    assert ["formula", UNCALCULATED] in [row for _, row in read_first_sheet(path)]


@pytest.mark.parametrize("format_id", [b"16", b"56"], ids=["d-mmm", "Japanese month and day"])
def test_number_converted_to_date_is_rejected(tmp_path, format_id):
    path = tmp_path / "t.xlsx"
    workbook = write_test_workbook(path, Answers=[HEADER, ["E1", "a", 1, 2, 46392]])
    workbook["Answers"]["E2"].number_format = "d-mmm"
    workbook.save(path)
    rewrite_archive(path, (rb'numFmtId="16"', b'numFmtId="%s"' % format_id))
    with pytest.raises(ew.InputError, match=r"row 2.*'2027-01-05' is a date or a time"):
        ew.read(path)


@pytest.mark.parametrize("row", [["#REF!", "a"], ["E1", "#N/A"], ["=Z1", "a"]])
def test_failed_formula_is_rejected_as_an_id(tmp_path, row):
    with pytest.raises(ew.InputError, match=r"row 2.*Repair its formula"):
        ew.read(write_single_sheet(tmp_path / "t.xlsx", HEADER, [*row, 1, 2, 3]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sep=;\r\na,b,c;d\r\n", [(2, ["a,b,c", "d"])]),
        ('"sep=^"\na^b\n', [(2, ["a", "b"])]),
        ('="01","=""002""",\'=1\n', [(1, ["01", "002", "=1"])]),
        ('a,"b\r\nc"\r\n', [(1, ["a", "b\nc"])]),
    ],
)
def test_csv_conventions_are_read(tmp_path, text, expected):
    assert read_first_sheet(write_text_file(tmp_path, "t.csv", text)) == expected


def test_long_rationale_is_read(tmp_path):
    rationale = "word, " * 35_000 + "end"
    path = write_text_file(tmp_path, "t.csv", f'{LONG_HEADER}E1,a,1,2,3,"{rationale}"\n')
    assert ew.read(path).history().rationale[0] == rationale


@pytest.mark.parametrize("last_rationale", ["", '"Quoted"'])
def test_unclosed_quote_is_reported_on_its_line(tmp_path, last_rationale):
    text = f'{LONG_HEADER}E1,a,1,2,3,"Open\nE2,a,1,2,3,\nE3,a,1,2,3,{last_rationale}\n'
    with pytest.raises(ew.InputError, match=r"t\.csv, line 2: a quote is unclosed"):
        ew.read(write_text_file(tmp_path, "t.csv", text))
