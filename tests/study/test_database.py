import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import elicit_widgets as ew
from elicit_widgets.study import events
from elicit_widgets.study.storage import database

WRITER_SCRIPT = """
import sys, elicit_widgets as ew
study = ew.Study(sys.argv[1])
study.add_question("q")
for number in range(int(sys.argv[3])):
    study.answer(sys.argv[2], "q", (number, number + 1, number + 2))
    print(number, flush=True)
"""


def start_writer_process(path, expert, answer_count):
    arguments = [sys.executable, "-c", WRITER_SCRIPT, str(path), expert, str(answer_count)]
    return subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True)


def execute_sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def test_eight_processes_create_and_write_one_file(tmp_path):
    writers = [start_writer_process(tmp_path / "s.elicit", f"E{index}", 20) for index in range(8)]
    assert [len(process.communicate()[0].split()) for process in writers] == [20] * 8
    assert ew.Study(tmp_path / "s.elicit").history().expert.value_counts().tolist() == [20] * 8


def test_killed_process_loses_no_acknowledged_answer(tmp_path):
    process = start_writer_process(tmp_path / "s.elicit", "E1", 10**6)
    acknowledged = [process.stdout.readline() for _ in range(30)]
    process.kill()
    acknowledged += process.communicate()[0].split()
    assert len(ew.Study(tmp_path / "s.elicit").history()) >= len(acknowledged)


def test_database_is_single_versioned_append_only_file_without_wal(study):
    assert execute_sql(study.path, "PRAGMA journal_mode") == [("delete",)]
    assert execute_sql(study.path, "PRAGMA user_version") == [(3,)]
    assert list(study.path.parent.iterdir()) == [study.path]
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        execute_sql(study.path, "DELETE FROM events")


@pytest.mark.parametrize(
    ("corrupt_file", "expected_message"),
    [
        (lambda path: path.write_text("expert,question\n"), "not a study"),
        (lambda path: (path.unlink(), execute_sql(path, "CREATE TABLE other (a)")), "not a study"),
        (lambda path: execute_sql(path, "PRAGMA user_version = 4"), "newer"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"How", b"H\xffw")), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"0.95]", b"9.95]")), "damaged"),
        (
            lambda path: execute_sql(path, "INSERT INTO events VALUES (99, '', 'answer', '{}')"),
            "damaged",
        ),
    ],
)
def test_invalid_files_are_rejected_unmodified(study, corrupt_file, expected_message):
    corrupt_file(study.path)
    before = study.path.read_bytes()
    with pytest.raises(ew.InputError, match=expected_message):
        ew.Study(study.path)
    assert study.path.read_bytes() == before


def test_failed_transaction_rolls_back(study):
    with pytest.raises(ew.InputError), study.transaction():
        study.answer("E1", "flow", (1, 2, 3))
        study.answer("E1", "depth", (3, 2, 1))
    assert study.experts == ew.Study(study.path).experts == []


def test_deleted_file_is_not_recreated_and_save_as_keeps_answers(study, tmp_path):
    study.answer("E1", "flow", (1, 2, 3))
    study.path.unlink()
    with pytest.raises(ew.StorageError, match="moved, renamed or deleted"):
        study.answer("E1", "flow", (2, 3, 4))
    assert not study.path.exists()
    study.save_as(tmp_path / "rescued.elicit")
    assert ew.Study(tmp_path / "rescued.elicit").percentiles()[0.5].tolist() == [2]


def test_replacement_with_older_copy_is_detected(study):
    older = study.path.read_bytes()
    study.answer("E1", "flow", (1, 2, 3))
    study.path.write_bytes(older)
    with pytest.raises(ew.StorageError, match="replaced"):
        study.answer("E1", "flow", (2, 3, 4))


def test_format_1_study_opens_with_all_data(tmp_path):
    """The file is never regenerated, because every later version must open it."""
    path = shutil.copy(Path(__file__).parent / "saved/format-1.elicit", tmp_path)
    study = ew.Study(path)
    assert (study.title, study.levels, study.round) == ("Format 1 (simulated)", (0.1, 0.5, 0.9), 2)
    assert list(study.questions.values()) == [
        ew.Question("flow", "¿Qué caudal?", "l/s"),
        ew.Question("depth", "How deep?", "m", "log", (0, None), 12.5, (0.1, 1000), (0.2, None)),
        ew.Question("jobs", unit="%", cuts=(8.5, 9), ordering="minlog", layout="separate-pages"),
    ]
    flags = ["draft", "adopted", "saw_feedback", "after_reveal"]
    history = [
        (
            row.expert,
            row.question,
            row.value,
            row.rationale,
            row.round,
            *(flag for flag in flags if getattr(row, flag)),
        )
        for row in study.history().itertuples()
    ]
    assert history == [
        ("A", "depth", (3, 10, 40), "Two wells", 1),
        ("A", "flow", (1, 2, 3), "", 1),
        ("A", "jobs", {"BC": 0.7, "A": None, "B": 0.25}, "", 1),
        ("B", "depth", None, "", 1),
        ("B", "flow", (None, 2, 3), "", 1, "draft"),
        ("A", "depth", (12, 12.5, 13), "Two wells", 2, "saw_feedback", "after_reveal"),
        ("A", "flow", (0, 2, 6), "", 2, "adopted", "saw_feedback"),
    ]
    state = study.state
    assert state.excluded == {"expert": {"B": "Left early"}, "question": {}}
    assert (state.order, state.feedback, state.experts) == (
        "mixed",
        "after-each",
        {"A": "jobs", "B": ""},
    )
    assert state.is_presenting and state.viewed_feedback == {"A": {"jobs"}}
    assert state.get_latest_answer("B", "flow").typed == ["1,200", "2", "3"]
    assert study.percentiles().to_numpy().tolist() == [[0, 2, 6], [3, 10, 40]]


def test_text_with_a_lone_surrogate_is_decoded():
    entry = events.TimestampedEvent(
        "2026-01-01T00:00:00+00:00", events.StudyConfigured(title="a\ud83d")
    )
    assert database.decode_record(*database.encode_record(1, entry)) == entry
