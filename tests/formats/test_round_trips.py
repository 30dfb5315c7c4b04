import json

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import elicit_widgets as ew
from elicit_widgets.formats.writing import WRITABLE_SUFFIXES
from tests.helpers.panels import create_random_study

TEXTS = (
    st.text(st.sampled_from("=+-@'\",;\n aé€NA01日<"), min_size=1, max_size=8)
    .map(str.strip)
    .filter(bool)
)
NUMBERS = st.floats(-1e15, 1e15, allow_subnormal=False)


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("trips")


def write_and_read(study, path):
    ew.write(study, path, overwrite=True)
    return ew.read(path)


def list_history_rows(study):
    columns = ["expert", "question", "round", "value", "rationale", "draft", "adopted", "layout"]
    return sorted(map(repr, study.history()[columns].to_numpy().tolist()))


@pytest.mark.parametrize("suffix", WRITABLE_SUFFIXES)
def test_round_trip_preserves_scores_of_shared_studies(real_studies, output_directory, suffix):
    for study in real_studies.values():
        actual = ew.score(write_and_read(study, output_directory / f"s{suffix}"))
        pd.testing.assert_frame_equal(actual, ew.score(study), check_exact=True)


@pytest.mark.parametrize("suffix", [".elicit", ".csv", ".tsv", ".xlsx"])
@settings(max_examples=25)
@given(
    st.lists(TEXTS, min_size=5, max_size=5, unique=True), st.sets(NUMBERS, min_size=3, max_size=3)
)
def test_round_trip_preserves_any_text_and_numbers(output_directory, suffix, strings, values):
    expert, first, second, third, text = strings
    low, median, high = sorted(values)
    study = ew.Study()
    study.add_question(first, text, unit=text, truth=median, bounds=(low, None), overshoot=0.2)
    study.add_question(second, cuts=[low, high], ordering="minlog")
    study.add_question(third, scale="log")
    study.answer(expert, first, (low, median, high), rationale=text, adopted=True)
    study.answer(expert, second, {"BC": 0.125, "A": None, "B": 1}, layout="separate-pages")
    study.answer(expert, first, (high, None, low), round=2)
    reopened = write_and_read(study, output_directory / f"s{suffix}")
    assert reopened.questions == study.questions and list_history_rows(
        reopened
    ) == list_history_rows(study)


def test_written_files_escape_formulas(tmp_path):
    study = ew.Study()
    study.add_question("=1+1", "@SUM(A1)", truth=-2)
    study.answer("-E", "=1+1", (-3, -2, -1), rationale="+cmd")
    for write in (ew.write, ew.write_results):
        write(study, tmp_path / "s.xlsx")
        write(study, tmp_path / "s.csv")
        cells = [
            c for sheet in openpyxl.load_workbook(tmp_path / "s.xlsx") for row in sheet for c in row
        ]
        assert "=1+1" in [cell.value for cell in cells] and all(
            cell.data_type != "f" for cell in cells
        )
    assert "'-E,'=1+1,-3.0,-2.0,-1.0,'+cmd" in (tmp_path / "s.csv").read_text("utf-8-sig")
    assert "'=1+1,-" in (tmp_path / "s-pooled.csv").read_text("utf-8-sig")


def test_write_reports_data_that_format_cannot_store(study, tmp_path):
    for expert_id in ("Volcanologist one", "Volcanologist two", "Volcanol"):
        study.answer(expert_id, "flow", (1 / 3, 2, 3), rationale="Why")
    notes = " ".join(ew.write(study, tmp_path / "s.dtt"))
    for part in (
        "Volcanologist one → Volcan~2",
        "3 numbers had to be rounded",
        "units, bounds and rationales",
    ):
        assert part in notes
    reopened = ew.read(tmp_path / "s.dtt")
    assert reopened.experts == ["Volcan~2", "Volcan~3", "Volcanol"]
    assert reopened.percentiles().iloc[0, 0] == pytest.approx(1 / 3, rel=1e-9)
    assert "rationales" in ew.write(study, tmp_path / "s.json")[-1]
    assert json.loads((tmp_path / "s.json").read_text())["version"] == "1.2.1"


def test_write_requires_overwrite_for_study_or_source(study, tmp_path):
    ew.write(study, tmp_path / "s.csv")
    for path in (study.path, tmp_path / "s.csv"):
        before = path.read_bytes()
        with pytest.raises(ew.InputError, match="overwrite"):
            ew.write(ew.read(tmp_path / "s.csv"), path)
        assert path.read_bytes() == before
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(ew.StorageError):
        ew.write(study, tmp_path / "folder.csv")
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("suffix", WRITABLE_SUFFIXES)
@settings(max_examples=150)
@given(st.data())
def test_corrupted_file_gives_input_error_or_valid_study(output_directory, suffix, data):
    study = create_random_study(0, 2, 2, 1, integer_values=True)
    study.add_question("jobs", cuts=[1, 2])
    study.answer("E0", "jobs", {"A": 0.5, "BC": 0.25})
    ew.write(study, path := output_directory / f"m{suffix}", overwrite=True)
    content = bytearray(path.read_bytes())
    fragments = st.sampled_from(
        [b"", b",", b'"', b"\n", b"-", b"e999", b"NaN", b"null", b"[]", b"\xff", b"9" * 400]
    )
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, 10**5)) % (len(content) + 1)
        content[start : start + data.draw(st.integers(0, 12))] = data.draw(
            fragments | st.binary(max_size=3)
        )
    path.write_bytes(content)
    try:
        assert ew.read(path).percentiles().notna().all(axis=None)
    except ew.InputError as error:
        assert str(error)


def test_anduryl_files_are_read(shared_directory, real_studies):
    expected, directory = ew.score(real_studies["tobacco"]), shared_directory / "studies/anduryl"
    for source in [*directory.glob("*.json"), sorted(directory.glob("*.csv"))]:
        pd.testing.assert_frame_equal(ew.score(ew.read(source)), expected)


def test_elicipy_directory_is_read(shared_directory):
    study = ew.read(shared_directory / "studies/elicipy")
    seeds = [question for question in study.questions.values() if question.is_seed]
    assert (len(study.experts), len(seeds), len(study.questions)) == (17, 14, 52)
    assert (seeds[0].truth, seeds[0].bounds, seeds[0].unit) == (5911, (0, None), "m")
    assert study.percentiles().loc["Expert 06", "T1"].tolist() == [5, 10, 20]
    assert len(study.notes) == 1 and "1 answer kept" in study.notes[0] and "tied" in study.notes[0]
    assert b"example.org" not in study.to_bytes()


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_round_trip_keeps_expert_named_like_summary_row(study, tmp_path, suffix):
    for expert_id in ("SD", "Mean"):
        study.answer(expert_id, "flow", (1, 2, 3))
    ew.write(study, tmp_path / f"copy{suffix}")
    assert ew.read(tmp_path / f"copy{suffix}").experts == ["SD", "Mean"]


@pytest.mark.parametrize(
    ("rows", "experts"),
    [
        (["E1,Complete", "E2,Complete", "Average,", "SD,"], ["E1", "E2"]),
        (["JB,Complete", "SD,Complete"], ["JB", "SD"]),
        (["JB,Complete", "SD,Complete", "Total,"], ["JB", "SD"]),
    ],
)
@pytest.mark.filterwarnings("ignore::elicit_widgets.FileNote")
def test_read_distinguishes_summary_rows_from_initials(tmp_path, rows, experts):
    lines = ["expert,status,round,question,5%,50%,95%", *(f"{row},1,q,1,2,3" for row in rows)]
    (tmp_path / "theirs.csv").write_text("\n".join(lines))
    assert ew.read(tmp_path / "theirs.csv").experts == experts
