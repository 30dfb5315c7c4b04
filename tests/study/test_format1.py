"""Tests of format-1 files in saved/, which the first release wrote and are never regenerated."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import elicit_widgets as ew
from elicit_widgets.interview.session import InterviewSession

SAVED_DIRECTORY = Path(__file__).parent / "saved"
REPLIES = {"format-1-reply.json": (1000, 3000, 8000), "format-1-reply.xlsx": (2000, 4000, 9000)}


@pytest.fixture
def format_1_study(tmp_path):
    return ew.Study(shutil.copy(SAVED_DIRECTORY / "format-1-workshop.elicit", tmp_path))


def execute_sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def assert_results_match_first_release(study):
    expected = json.loads((SAVED_DIRECTORY / "format-1-workshop.json").read_text())
    assert ew.score(study).combined.to_dict() == pytest.approx(expected["scores"], rel=1e-9)
    for question_id, values in ew.pool(study).percentiles.iterrows():
        assert values.tolist() == pytest.approx(expected["pool"][question_id], rel=1e-9)
    assert len(study.history()) == expected["history"]


def test_format_1_study_gives_same_results_and_is_unmodified_by_reads(format_1_study, tmp_path):
    assert_results_match_first_release(format_1_study)
    (
        ew.write_report(format_1_study, tmp_path / "report.html"),
        ew.pack(format_1_study, tmp_path / "q.html"),
    )
    dashboard = ew.Dashboard(format_1_study)
    for tab in ("Prepare", "Scores", "Debrief", "Rationales", "Files"):
        dashboard.show_tab(tab)
        dashboard.refresh()
    InterviewSession(format_1_study, "Remote")
    assert (
        format_1_study.path.read_bytes()
        == (SAVED_DIRECTORY / format_1_study.path.name).read_bytes()
    )


def test_first_write_upgrades_version_and_keeps_records(format_1_study, tmp_path):
    records = execute_sql(format_1_study.path, "SELECT * FROM events")
    format_1_study.configure(title="Second day")
    assert execute_sql(format_1_study.path, "PRAGMA user_version") == [(3,)]
    assert execute_sql(format_1_study.path, "SELECT * FROM events")[:-1] == records
    assert_results_match_first_release(ew.Study(format_1_study.path))
    format_1_study.save_as(tmp_path / "rewritten.elicit")
    assert_results_match_first_release(ew.Study(tmp_path / "rewritten.elicit"))


@pytest.mark.parametrize("reply", REPLIES)
def test_format_1_replies_merge_after_renames_and_conversion(format_1_study, reply):
    unchanged_copy = format_1_study.copy()
    assert len(ew.merge(unchanged_copy, SAVED_DIRECTORY / reply).added) == 2
    assert tuple(unchanged_copy.percentiles().loc["Remote", "T1"]) == REPLIES[reply]
    format_1_study.rename_expert("Remote", "Far away")
    format_1_study.rename_question("T1", "depth")
    format_1_study.edit_question("depth", text="How deep?", answers="keep")
    format_1_study.edit_question("depth", unit="km", answers="convert", factor=0.001)
    format_1_study.edit_question("dry", unit="share", answers="convert", factor=0.01)
    merged = ew.merge(format_1_study, SAVED_DIRECTORY / reply)
    assert sorted(merged.added) == [("Far away", "depth"), ("Far away", "dry")]
    assert (1000 * format_1_study.percentiles().loc["Far away", "depth"]).tolist() == list(
        REPLIES[reply]
    )


def test_study_digest_matches_first_release():
    expected = "f85593bd43464b850b10ff44ea40fe38fec5eec1b533bb18d5084d4fc21533bf"
    assert ew.space_debris().compute_question_and_answer_digest() == expected


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("Answered/4", "{}"),
        ("Voted/2", "{}"),
        ("QuestionSaved/2", '{"id": "r", "kind": "telepathy", "spec": {}}'),
    ],
)
def test_record_from_newer_version_raises_input_error(study, kind, data):
    execute_sql(
        study.path, f"INSERT INTO events (time, kind, data) VALUES ('', '{kind}', '{data}')"
    )
    with pytest.raises(ew.InputError, match="newer"):
        ew.Study(study.path)


def test_stored_question_opens_despite_failing_current_validation(study):
    data = '{"id": "odd", "kind": "percentiles", "spec": {}, "scale": "log", "truth": -1}'
    execute_sql(
        study.path,
        f"INSERT INTO events (time, kind, data) VALUES ('', 'QuestionSaved/2', '{data}')",
    )
    assert ew.Study(study.path).questions["odd"].truth == -1
