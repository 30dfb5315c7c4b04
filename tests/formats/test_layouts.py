"""Tests of the table layouts that other programs and users produce."""

import shutil

import openpyxl
import pytest

import elicit_widgets as ew
from tests.helpers.files import (
    FORM_HEADER,
    LONG_HEADER,
    get_percentiles_by_pair,
    write_test_workbook,
    write_text_file,
)

WIDE_COLUMNS = "depth - 5%,depth - 50%,depth - 95%"
EXPECTED_ANSWERS = {("E1", "depth"): [3, 10, 40], ("E2", "depth"): [8, 9, 11]}
LAYOUTS = {
    "a row per level": "expert,question,quantile,value\n"
    "E1,depth,0.05,3\nE1,depth,0.5,10\nE1,depth,0.95,40\n"
    "E2,depth,0.95,11\nE2,depth,0.5,9\nE2,depth,0.05,8",
    "levels with exponents, and a total": "expert,question,quantile,value\n"
    "E1,depth,5E-02,3\nE1,depth,5E-01,10\nE1,depth,0.95,40\n"
    "E2,depth,0.05,8\nE2,depth,0.5,9\nE2,depth,0.95,11\nTotal,,3,81",
    "dates as day numbers": f"Timestamp,Name,{WIDE_COLUMNS}\n46400.5,E1,3,10,40\n46399.5,E1,1,2,3\n"
    "46400.5,E2,8,9,11\nTotal,,12,21,54",
    "experts as columns": "question,percentile,E1,E2\ndepth,5,3,8\ndepth,50,10,9\ndepth,95,40,11",
    "SHELF": '"","E1","E2"\n"L",0,0\n"0.05",3,8\n"0.5",10,9\n"0.95",40,11\n"U",90,90',
    "limits as levels": "expert,question,0,0.05,0.5,0.95,1\n"
    "E1,depth,0,3,10,40,90\nE2,depth,0,8,9,11,90",
    "two rows of headers": "Name,depth,,\n,5%,50%,95%\nE1,3,10,40\nE2,8,9,11",
    "no question column": "Name,5%,50%,95%\nE1,3,10,40\nE2,8,9,11",
    "a summary row": f"Name,{WIDE_COLUMNS}\nE1,3,10,40\nE2,8,9,11\nAverage,5.5,9.5,25.5",
    "a side note": "expert,question,p5,p50,p95,,\nE1,depth,3,10,40,,check\n"
    "E2,depth,8,9,11,,\n,,sent on Monday,,,,",
    "sentences": "Name,What is your 5th percentile for depth?,What is your median for depth?,"
    "What is your 95th percentile for depth?\nE1,3,10,40\nE2,8,9,11",
    "Microsoft Forms": f"ID,Start time,Completion time,Email,Name,Your name,{WIDE_COLUMNS}\n"
    "1,1/12/27 9:30:00,1/12/27 9:35:00,anonymous,,E1,3,10,40\n"
    "2,1/13/27 9:30:00,1/13/27 9:35:00,anonymous,,E2,8,9,11",
    "Qualtrics": "EndDate,Status,ResponseId,RecipientFirstName,Q1,Q2_1,Q2_2,Q2_3\n"
    f"End Date,Response Type,Response ID,Recipient First Name,Your name,{WIDE_COLUMNS}\n"
    "2027-01-11 09:00:00,Survey Preview,R_0,,test,1,2,3\n"
    "2027-01-12 09:00:00,IP Address,R_1,,E1,3,10,40\n2027-01-12 09:00:00,IP Address,R_2,,E2,8,9,11",
    "Qualtrics, with no names": "ResponseId,depth_5,depth_50,depth_95\n"
    "Response ID,Depth - low,Depth - middle,Depth - high\nE1,3,10,40\nE2,8,9,11",
    "LimeSurvey": '"id","submitdate","lastpage","name","depth[p5]","depth[p50]","depth[p95]"\n'
    '"1","2027-01-12 09:30:00","1","E1","3.0000000000","10.0000000000","40.0000000000"\n'
    '"2","2027-01-12 09:31:00","1","E2","8.0000000000","9.0000000000","11.0000000000"',
    "REDCap": "record_id,redcap_survey_identifier,panel_timestamp,"
    "depth_p5,depth_p50,depth_p95,panel_complete\n"
    "E1,,2027-01-12 09:30:00,3,10,40,2\nE2,,2027-01-12 09:31:00,8,9,11,2",
    "dates, day first": f"Timestamp,Name,{WIDE_COLUMNS}\n13/04/2027 09:00,E1,3,10,40\n"
    "05/06/2026 09:00,E1,1,2,3\n,E2,8,9,11",
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_is_read_and_merged(study, tmp_path, text):
    file = write_text_file(tmp_path, "depth.csv", text)
    assert get_percentiles_by_pair(ew.read(file)) == EXPECTED_ANSWERS
    ew.merge(study, file)
    assert get_percentiles_by_pair(study) == EXPECTED_ANSWERS and study.experts == ["E1", "E2"]


def test_forecast_hub_is_split_by_task_and_reduced_to_standard_levels(tmp_path):
    rows = "".join(
        f"flu,{horizon},US,quantile,{level / 100},{horizon * level}\n"
        for horizon in (1, 2)
        for level in range(5, 100, 5)
    )
    header = "target,horizon,location,output_type,output_type_id,value\n"
    file = write_text_file(tmp_path, "hub.csv", f"{header}{rows}flu,1,US,mean,NA,50\n")
    with pytest.raises(ew.InputError, match="no column names the expert"):
        ew.read(file)
    actual = get_percentiles_by_pair(ew.read(file, expert="M"))
    assert actual == {("M", "flu 1"): [5, 25, 50, 75, 95], ("M", "flu 2"): [10, 50, 100, 150, 190]}


def test_sheet_titles_give_experts_and_rounds_and_hidden_sheets_are_noted(tmp_path):
    path, header = tmp_path / "t.xlsx", ["question", "p5", "p50", "p95"]
    sheets = {
        expert: [header, [question_id, *values]]
        for (expert, question_id), values in EXPECTED_ANSWERS.items()
    }
    source_workbook = write_test_workbook(path, **sheets, Draft=[header, ["depth", 1, 2, 3]])
    source_workbook["Draft"].sheet_state = "hidden"
    source_workbook.save(path)
    study = ew.read(path)
    assert (
        get_percentiles_by_pair(study) == EXPECTED_ANSWERS
        and "hidden: t.xlsx, sheet Draft" in study.notes[0]
    )
    header = ["Name", *WIDE_COLUMNS.split(",")]
    write_test_workbook(
        path, **{"Round 2": [header, ["E1", 4, 5, 6]], "Round 1": [header, ["E1", 1, 2, 3]]}
    )
    assert [ew.read(path).percentiles(round)[0.5].item() for round in (1, 2)] == [2, 5]


def test_read_accepts_stacked_rounds_and_rejects_ditto_marks(tmp_path):
    text = f"Round 1\n{LONG_HEADER}E1,a,1,2,3\nRound 2\n{LONG_HEADER}E1,a,4,5,6\n"
    study = ew.read(write_text_file(tmp_path, "t.csv", text))
    assert [study.percentiles(round)[0.5].item() for round in (1, 2)] == [2, 5]
    with pytest.raises(ew.InputError, match="ditto"):
        ew.read(write_text_file(tmp_path, "t.csv", text + '"""",b,1,2,3'))


def test_workbooks_handle_merged_cells_and_escapes(tmp_path):
    rows = [
        LONG_HEADER.strip().split(","),
        ["E1", "a", 1, 2, 3, "One_x000D_\nTwo"],
        [None, "b", 4, 5, 6],
    ]
    source_workbook = write_test_workbook(path := tmp_path / "t.xlsx", Answers=rows)
    source_workbook["Answers"].merge_cells("A2:A3")
    source_workbook.save(path)
    study = ew.read(path)
    assert list(get_percentiles_by_pair(study)) == [("E1", "a"), ("E1", "b")]
    assert study.history().rationale[0] == "One\nTwo"
    study.answer("E1", "a", (1, 2, 3), rationale="odd\ufffe one")
    ew.write(study, tmp_path / "out.xlsx")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx")["Answers"]["F2"].value == "odd  one"


def test_percent_formatted_cells_ignore_decimal_separator(tmp_path):
    rows = [LONG_HEADER.split(",")[:5], ["E1", "a", 0.01125, 0.02, 0.03]]
    source_workbook = write_test_workbook(path := tmp_path / "t.xlsx", Answers=rows)
    for cell in source_workbook["Answers"][2][2:]:
        cell.number_format = "0.000%"
    source_workbook.save(path)
    assert get_percentiles_by_pair(ew.read(path, decimal=",")) == {("E1", "a"): [1.125, 2, 3]}


@pytest.mark.parametrize(
    ("expert_id", "encoding"),
    [
        ("Łukasz", "windows-1250"),
        ("Юлия", "windows-1251"),
        ("専門家", "shift_jis"),
        ("Zoë", "mac_roman"),
    ],
)
def test_other_encodings_are_noted_and_can_be_specified(tmp_path, expert_id, encoding):
    file = write_text_file(tmp_path, "t.csv", f"{LONG_HEADER}{expert_id},a,1,2,3", encoding)
    assert "name its encoding" in ew.read(file).notes[0]
    assert ew.read(file, encoding=encoding).experts == [expert_id]


def test_ambiguous_dates_require_explicit_order(tmp_path):
    file = write_text_file(
        tmp_path, "t.csv", FORM_HEADER + "04/05/2027,A,1,2,3\n05/04/2027,A,4,5,6"
    )
    with pytest.raises(ew.InputError, match="day or the month"):
        ew.read(file)
    medians = [
        ew.read(file, dates=f"{part}-first").percentiles()[0.5].item() for part in ("day", "month")
    ]
    assert medians == [2, 5]


def test_name_with_two_emails_requires_column_mapping(tmp_path):
    text = f"Email,Name,{WIDE_COLUMNS}\na@example.org,E,3,10,40\nb@example.org,E,8,9,11"
    file = write_text_file(tmp_path, "t.csv", text)
    with pytest.raises(ew.InputError, match="Are they one person"):
        ew.read(file)
    assert len(ew.read(file, columns={"Email": "expert"}).experts) == 2
    assert len(ew.read(file, columns={"Email": "ignore"}).experts) == 1


def test_merge_maps_headers_and_expert_names(study, tmp_path):
    study.add_expert("E1")
    text = "Name,How deep? - 5%,How deep? - 50%,How deep? - 95%,Q2_5,Q2_50,Q2_95\ne1,3,10,40,1,2,3"
    ew.merge(
        study,
        write_text_file(tmp_path, "t.csv", text),
        questions={"Q2": "flow"},
        experts={"e1": "E1"},
    )
    assert get_percentiles_by_pair(study) == {
        ("E1", "depth"): [3, 10, 40],
        ("E1", "flow"): [1, 2, 3],
    }


def test_elicipy_columns_are_matched_by_header(tmp_path):
    header = "IDX;SHORT Q;SCALE;MINVAL;MAXVAL;REALIZATION;QUEST_TYPE\n"
    write_text_file(
        tmp_path,
        "questionnaire.csv",
        header + "2;Wide;uni;0;inf;0,5;seed\n1;High;uni;0;inf;5,911;seed",
    )
    assert {
        question_id: question.truth for question_id, question in ew.read(tmp_path).questions.items()
    } == {
        "S2": 0.5,
        "S1": 5.911,
    }
    columns = ",".join(
        f"{title} - {level}%ile (0;inf) [m]" for title in ("High", "Wide") for level in (95, 50, 5)
    )
    write_text_file(tmp_path, "seed/a.csv", f"First Name,Last Name,{columns}\nExpert,1,3,2,1,6,5,4")
    assert get_percentiles_by_pair(ew.read(tmp_path)) == {
        ("Expert 1", "S1"): [1, 2, 3],
        ("Expert 1", "S2"): [4, 5, 6],
    }


VALID_CASES = {
    "percent-truth.csv": {("E1", "share"): [0.002, 0.005, 0.009]},
    "spaced-percent.xlsx": {("E1", "share"): [5, 12, 30]},
    "day-first.csv": {("E1", "Depth"): [100, 200, 300]},
    "newest-first-blank.csv": {("E1", "Depth"): [100, 200, 300], ("E2", "Depth"): [1, 2, 3]},
    "namesakes.csv": {
        ("Given First", "Depth"): [3, 10, 40],
        ("Given Second", "Depth"): [100, 200, 300],
    },
    "qualtrics-same-name.csv": {
        ("R_aa", "Span"): [1, 4, 9],
        ("R_bb", "Span"): [2, 5, 8],
        ("R_cc", "Span"): [3, 6, 7],
    },
    "qualtrics-two-rows-tagged.csv": {("R_aa", "span"): [1, 4, 9], ("R_bb", "span"): [2, 5, 8]},
    "rounds-as-sheets.xlsx": {("E1", "Depth"): [4, 6, 8]},
    "round-underscore.csv": {("E1", "span"): [4, 7, 10]},
    "wide-rounds.csv": {("E1", "D"): [1, 2, 4], ("E1", "F"): [4, 5, 6]},
    "hidden-sheet.xlsx": {("E1", "Depth"): [3, 10, 40]},
    "side-note.xlsx": EXPECTED_ANSWERS,
    "sheet-per-expert.xlsx": EXPECTED_ANSWERS,
    "row-per-level.csv": {("E1", "span"): [3, 7, 12]},
    "levels-0-1.csv": {("E1", "span"): [12, 20, 31], ("E2", "span"): [9, 15, 22]},
    "shelf-chips.csv": {
        ("A", "shelf-chips"): [5, 18, 35],
        ("B", "shelf-chips"): [12.5, 25, 37.5],
    },
    "shelf-transposed.csv": {
        ("A", "shelf-transposed"): [12, 20, 31],
        ("B", "shelf-transposed"): [9, 15, 22],
        ("C", "shelf-transposed"): [14, 21, 26],
    },
}
INVALID_CASES = {
    "empty-date.csv": "no date",
    "mixed-commas.csv": "'10,000' is ambiguous",
    "mixed-points.csv": "'10.000' is ambiguous",
    "r-quoted.csv": "'who', 'what', 'lo', 'mid' and 'hi'",
    "range-without-median.csv": "lacks only the median",
    "one-crossed-row.csv": "row 3.*crossed",
}


@pytest.mark.parametrize("filename", VALID_CASES)
def test_valid_shared_cases_are_read(shared_directory, filename):
    study = ew.read(shared_directory / "cases" / filename)
    assert get_percentiles_by_pair(study) == VALID_CASES[filename] and study.round == (
        2 if "round" in filename else 1
    )
    if filename == "percent-truth.csv":
        assert study.questions["share"].truth == 0.006
    if filename.startswith(("levels", "shelf-transposed")):
        assert study.levels == (0.25, 0.5, 0.75) and "not" in study.notes[0]


@pytest.mark.parametrize("filename", INVALID_CASES)
def test_invalid_shared_cases_are_rejected(shared_directory, filename):
    with pytest.raises(ew.InputError, match=INVALID_CASES[filename]):
        ew.read(shared_directory / "cases" / filename)


def test_shared_cases_with_question_text_and_thresholds_are_read(shared_directory, study, tmp_path):
    study.edit_question("depth", text="How deep is the aquifer?")
    ew.merge(study, shutil.copy(shared_directory / "cases/form-with-wording.csv", tmp_path))
    assert get_percentiles_by_pair(study) == {("e1@example.org", "depth"): [3, 10, 40]}
    floods = ew.read(shared_directory / "cases/exceedance.csv")
    assert floods.questions["floods"].cuts == (1, 5)
    assert floods.history().value[0] == {"A": 0.2, "B": 0.5, "C": 0.3}


@pytest.mark.parametrize("missing_value", ["NA", "n/a", "-"])
def test_skipped_row_above_small_numbers_is_not_header(tmp_path, missing_value):
    cells = ",".join([missing_value] * 3)
    long = f"expert,question,p5,p50,p95\nA,depth,5,11,20\nB,flow,{cells}\nB,depth,1,2,3"
    wide = f"Name,{WIDE_COLUMNS}\nA,5,11,20\nC,{cells}\nB,1,2,3"
    for text in (long, wide):
        (tmp_path / "gaps.csv").write_text(text)
        assert ew.read(tmp_path / "gaps.csv").percentiles()[0.5].tolist() == [11, 2]
