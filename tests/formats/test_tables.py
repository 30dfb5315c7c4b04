import zipfile

import pandas as pd
import pytest

import elicit_widgets as ew
from elicit_widgets.formats import import_batch
from elicit_widgets.formats.tables import spreadsheets
from tests.helpers.files import get_percentiles_by_pair, write_test_workbook

EXPECTED = {("Añil", "depth"): [1.5, 1200, 2500.25], ("NA", "depth"): [-3, 0.5, 12]}
CSV_ROWS = "Añil,depth,1.5,1200,2500.25\nNA,depth,-3,.5,1.2e1\n"
VALID_CSV = "expert,question,p5,p50,p95\n" + CSV_ROWS


@pytest.fixture
def read_table_text(tmp_path):
    def write_and_read(text, encoding="utf-8", name="t.csv", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return ew.read(tmp_path / name, **options)

    return write_and_read


@pytest.mark.parametrize(
    "text",
    [
        VALID_CSV,
        VALID_CSV.replace("\n", "\r\n"),
        VALID_CSV.replace("\n", "\r"),
        VALID_CSV.replace(",", "\t"),
        VALID_CSV.replace(",", " , "),
        "Workshop, day 1\n\n" + VALID_CSV.replace("\n", ",,\n,,,\n"),
        "Expert ID,Item,5%,Median,95 %\n" + CSV_ROWS,
        " EXPERT ,question,5th,50th percentile,95th\n" + CSV_ROWS,
        "name,Question,P05,P50,P95\n" + CSV_ROWS,
        "expert,question,q5,q50,q95\n" + CSV_ROWS,
        "expert,question,0.05,0.50,0.95\n" + CSV_ROWS,
        "expert,question,Low (5%),Best estimate (50%),High (95%)\n" + CSV_ROWS,
        "p95,p50,p5,question,expert\n2500.25,1200,1.5,depth,Añil\n12,.5,-3,depth,NA\n",
        "expert;question;0,05;0,5;0,95\nAñil;depth;1,5;1.200;2.500,25\nNA;depth;-3;0,5;12\n",
        'expert,question,p5,p50,p95\nAñil,depth,1.5,"1,200","2,500.25"\nNA,depth,−3,0.5,12%\n',
        "sep=;\nexpert;item;p5;p50;p95\nAñil;depth;1,5;1 200;2\u00a0500,25\nNA;depth;-3;,5;12\n",
        VALID_CSV + VALID_CSV + "Typed up on Friday\n",
        "Name,depth - 5%,depth - 50%,depth - 95%\n" + CSV_ROWS.replace("depth,", ""),
        "expert,depth_p5,depth_p50,depth_p95\n" + CSV_ROWS.replace("depth,", ""),
        "expert,depth [5th percentile],depth [Median],depth [95th percentile]\n"
        + CSV_ROWS.replace("depth,", ""),
    ],
)
def test_common_table_variants_are_read(read_table_text, text):
    assert get_percentiles_by_pair(read_table_text(text)) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_common_encodings_are_detected(read_table_text, encoding):
    assert get_percentiles_by_pair(read_table_text(VALID_CSV, encoding)) == EXPECTED


def test_read_handles_optional_columns_skips_drafts_and_ids(read_table_text):
    study = read_table_text(
        "expert,question,p5,p50,p95,true value,scale,unit,text,rationale,round,min\n"
        '01,q,1,2,3,2.5,LOG,m,How deep?,"Two\nlines",1,0\n'
        "01,q,2,3,4,,,,,,2,\n1,q,,,,,,,,,,\nNA,q,1,,3\ntied,q,1,1,3\n"
    )
    assert study.questions["q"] == ew.Question("q", "How deep?", "m", "log", truth=2.5)
    assert [study.state.get_answer_status(expert_id, "q") for expert_id in study.experts] == [
        "answered",
        "skipped",
        "draft",
        "invalid",
    ]
    assert study.percentiles(round=1).loc["01", 0.5].item() == 2 and study.round == 2
    assert study.history().rationale[0] == "Two\nlines"
    assert all(word in " ".join(study.notes) for word in ("not used: min", "unfinished", "tied"))


def test_file_notes_are_raised_as_warnings(read_table_text):
    with pytest.warns(ew.FileNote, match="tied"):
        read_table_text(VALID_CSV + "B,depth,1,1,2\n")


def test_min_and_max_are_percentiles_only_when_mapped(read_table_text):
    text = "expert,question,min,median,max\n" + CSV_ROWS
    with pytest.raises(ew.InputError, match=r"'min', 'median' and 'max'.*columns="):
        read_table_text(text)
    assert (
        get_percentiles_by_pair(read_table_text(text, columns={"min": "p5", "max": 0.95}))
        == EXPECTED
    )


def test_read_lists_every_invalid_row(read_table_text):
    rows = [
        "B,depth,1,two,3",
        "C,depth,3,2,1",
        ",depth,1,2,3",
        "NA,depth,7,8,9",
        "D,depth,1,200,300,400",
    ]
    with pytest.raises(ew.InputError) as error_info:
        read_table_text(VALID_CSV + "\n".join(rows))
    lines = sorted(str(error_info.value).splitlines())
    expected_messages = [
        "not a number",
        "crossed",
        "id of an expert",
        "different answer",
        "more cells",
    ]
    for row_number, (line, expected_message) in enumerate(
        zip(lines, expected_messages, strict=True), 4
    ):
        assert line.startswith(f"t.csv, row {row_number}:") and expected_message in line


@pytest.mark.parametrize(("cell", "point", "comma"), [("1,200", 1200, 1.2), ("1.200", 1.2, 1200)])
def test_ambiguous_number_requires_decimal_separator(read_table_text, cell, point, comma):
    text = f"expert;question;p5;p50;p95\nA;q;1;{cell};9000\n"
    with pytest.raises(ew.InputError, match=r"row 2.*ambiguous"):
        read_table_text(text)
    assert [
        get_percentiles_by_pair(read_table_text(text, decimal=separator))["A", "q"][1]
        for separator in ".,"
    ] == [point, comma]


def test_read_preserves_interval_order(read_table_text):
    study = read_table_text("expert,question,interval,probability\nA,q,BC,0.7\nA,q,A,35%\nA,q,B,\n")
    assert list(study.history().value[0].items()) == [("BC", 0.7), ("A", 0.35), ("B", None)]
    assert len(study.questions["q"].cuts) == 2 and "no cuts" in study.notes[0]


def test_question_list_is_read_with_or_without_answers(read_table_text, tmp_path):
    question_study = read_table_text(
        "id,question,unit,realization,cuts\ndepth,How deep?,m,7,\njobs,Jobs?,%,,8.5; 9\n",
        name="q.csv",
    )
    assert [(q.id, q.text, q.truth, q.cuts) for q in question_study.questions.values()] == [
        ("depth", "How deep?", 7, ()),
        ("jobs", "Jobs?", None, (8.5, 9)),
    ]
    read_table_text(VALID_CSV)
    for source in ([tmp_path / "t.csv", tmp_path / "q.csv"], tmp_path):
        combined = ew.read(source)
        assert (
            combined.questions == question_study.questions
            and get_percentiles_by_pair(combined) == EXPECTED
        )


def test_google_forms_export_uses_latest_resubmission(read_table_text):
    study = read_table_text(
        "Timestamp,Email Address,Your name,Depth - 5%,Depth - 50%,Depth - 95%,"
        "Q 2 - 5%,Q 2 - 50%,Q 2 - 95%\n"
        "3/14/2026 9:05:00,a@example.org,A,4,5,6,,,\n"
        "3/13/2026 17:00:00,a@example.org,A,1,2,3,7,8,9\n"
    )
    assert get_percentiles_by_pair(study) == {("A", "Depth"): [4, 5, 6], ("A", "Q 2"): [7, 8, 9]}
    assert len(study.history()) == 3 and "example.org" not in study.history().to_csv()


@pytest.mark.parametrize("first_header", ["Q2_1,Q2_2,Q2_3", "Depth - 5%,Depth - 50%,Depth - 95%"])
def test_qualtrics_export_is_read(read_table_text, first_header):
    study = read_table_text(
        f"StartDate,ResponseId,Q1,{first_header}\n"
        "Start Date,Response ID,Name,Depth - 5%,Depth - 50%,Depth - 95%\n"
        + ",".join(f'"{{""ImportId"":""{n}""}}"' for n in range(6))
        + "\n2026-03-13 17:00:00,R_1,A,1,2,3\n"
    )
    assert get_percentiles_by_pair(study) == {("A", "Depth"): [1, 2, 3]}


def test_workbook_with_title_text_numbers_percents_and_question_sheet_is_read(tmp_path):
    source_workbook = write_test_workbook(
        path := tmp_path / "t.xlsx",
        Answers=[
            ["Day 1"],
            [],
            ["expert", "question", 0.05, 0.5, 0.95],
            [1, "q", "1,5", 0.12, " 30 "],
        ],
        Questions=[["question", "truth"], ["q", 2]],
    )
    source_workbook["Answers"]["C3"].number_format = source_workbook["Answers"][
        "D4"
    ].number_format = "0%"
    source_workbook["Answers"]["A4"].number_format = "00"
    source_workbook.save(path)
    study = ew.read(path)
    assert (
        get_percentiles_by_pair(study) == {("01", "q"): [1.5, 12, 30]}
        and study.questions["q"].truth == 2
    )
    source_workbook["Answers"]["E4"] = "=D4*2"
    source_workbook.save(path)
    with pytest.raises(ew.InputError, match=r"row 4.*formula"):
        ew.read(path)


def test_dataframes_are_read(study):
    study.answer("E1", "flow", (1, 2, 3))
    assert get_percentiles_by_pair(ew.read(study.percentiles())) == get_percentiles_by_pair(study)
    frame = pd.DataFrame({"expert": [1, 2], "question": "q", "p5": [1, None], "p50": 2, "p95": 3})
    assert get_percentiles_by_pair(ew.read(frame)) == {("1", "q"): [1, 2, 3]}


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_ROWS", "MAX_CELLS"])
def test_read_enforces_size_limits(read_table_text, monkeypatch, limit):
    monkeypatch.setattr(import_batch, limit, 1)
    with pytest.raises(ew.InputError, match="over the limit"):
        read_table_text(VALID_CSV)


def test_workbook_over_unpacked_size_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheets, "MAX_UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2 * 10**6)
    with pytest.raises(ew.InputError, match="unpacks"):
        ew.read(tmp_path / "t.xlsx")
