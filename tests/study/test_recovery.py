"""Tests of the recovery of damaged study files."""

import os
import random
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest

import elicit_widgets as ew
from elicit_widgets.study import events
from elicit_widgets.study.storage.recovery import recover
from tests.helpers.room_client import ELICIT_COMMAND

PAGE_SIZE = 4096
SAVED_DIRECTORY = Path(__file__).parent / "saved"


@pytest.fixture(scope="module")
def study_bytes():
    """Return the file contents of a simulated study of 334 events, one of which spans several
    pages.
    """
    study = ew.Study()
    study.configure(briefing="Simulated. " * 900)
    for index in range(10):
        study.add_question(f"q{index}", unit="m", truth=index)
    while study.state.revision < 334:
        index = study.state.revision
        study.answer(f"E{index % 7}", f"q{index % 10}", (index, index + 1, index + 2))
    assert study.state.revision == 334
    return study.to_bytes()


def damage_bytes(data, rng):
    damaged, offset = bytearray(data), rng.randrange(1, len(data))
    first, second = (
        slice(start, start + PAGE_SIZE) for start in rng.sample(range(0, len(data), PAGE_SIZE), 2)
    )
    match rng.randrange(8):
        case 0:
            del damaged[offset:]
        case 1:
            del damaged[offset]
        case 2:
            damaged.insert(offset, rng.randrange(256))
        case 3:
            damaged[first] = bytes(PAGE_SIZE)
        case 4:
            damaged[first], damaged[second] = data[second], data[first]
        case 5:
            damaged[rng.randrange(110)] = rng.randrange(256)
        case 6:
            damaged[first.start + rng.randrange(40)] ^= 1 << rng.randrange(8)
        case 7:
            for _ in range(rng.choice([1, 5, 40])):
                damaged[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    return bytes(damaged)


def list_answers(study):
    entries = enumerate(study.state.events)
    return {
        index: entry for index, entry in entries if isinstance(entry.event, events.AnswerRecorded)
    }


def damage_event(study, kind, *, keep_kind=False):
    """Corrupt the last event of `kind`, and return the recovery report and the recovered study."""
    with closing(sqlite3.connect(study.path, isolation_level=None)) as db:
        db.execute("DROP TRIGGER no_update")
        db.execute(
            "UPDATE events SET data = 'x', kind = iif(?, kind, 'x')"
            " WHERE seq = (SELECT max(seq) FROM events WHERE kind LIKE ?)",
            (keep_kind, f"{kind}/%"),
        )
    return recover(study.path, "new.elicit"), ew.Study("new.elicit")


@pytest.mark.parametrize("name", ["format-1-workshop", "format-1", "format-2", "current"])
def test_corruption_never_gives_raw_exception_or_silently_altered_answer(
    name, study_bytes, tmp_path
):
    data = study_bytes if name == "current" else (SAVED_DIRECTORY / f"{name}.elicit").read_bytes()
    source, target = tmp_path / "damaged.elicit", tmp_path / "new.elicit"
    source.write_bytes(data)
    original = ew.Study(source)
    expected, recovered_count = list_answers(original), 0
    case_count = int(os.environ.get("ELICIT_DAMAGE_CASES", "40"))
    for seed in range(case_count):
        source.write_bytes(damaged := damage_bytes(data, random.Random(seed)))
        target.unlink(missing_ok=True)
        with suppress(ew.InputError, ew.StorageError):
            opened = list_answers(ew.Study(source))
            assert name != "current" or all(expected[key] == opened[key] for key in opened), seed
        try:
            recovery = recover(source, target, levels=original.levels)
        except ew.InputError as error:
            assert "no intact events" in str(error), seed
            continue
        recovered, recovered_count = ew.Study(target), recovered_count + 1
        assert source.read_bytes() == damaged
        assert recovered.state.revision >= original.state.revision, seed
        answers = list_answers(recovered)
        if any(expected.get(index) != entry for index, entry in answers.items()):
            assert name != "current" and "no checksum" in repr(recovery), seed
        if len(answers) < len(expected):
            assert recovery.lost or recovery.is_end_lost or "left out" in repr(recovery), seed
    assert recovered_count > case_count / 2


def test_truncating_one_byte_loses_one_event_of_334(study_bytes):
    Path("cut.elicit").write_bytes(study_bytes[:-1])
    with pytest.raises(ew.InputError, match=r'elicit recover "cut\.elicit" -o'):
        ew.Study("cut.elicit")
    command = [*ELICIT_COMMAND, "recover", "cut.elicit", "-o", "new.elicit"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Saved 333 intact events of 334" in output and "An answer of E" in output
    assert ew.Study("new.elicit").state.revision == 334
    for existing in ("new.elicit", "cut.elicit"):
        with pytest.raises(ew.InputError, match="does not exist yet"):
            recover("cut.elicit", existing)


def test_a_zeroed_header_and_root_page_lose_nothing(study_bytes):
    Path("s.elicit").write_bytes(bytes(2 * PAGE_SIZE) + study_bytes[2 * PAGE_SIZE :])
    assert recover("s.elicit", "new.elicit").saved_count == 334


def test_a_byte_removed_from_the_middle_loses_one_event(study_bytes):
    offset = study_bytes.index(b'"value": [200.0')
    Path("s.elicit").write_bytes(study_bytes[:offset] + study_bytes[offset + 1 :])
    assert recover("s.elicit", "new.elicit").saved_count == 333


def test_file_sent_before_truncation_tracks_later_renames(study_bytes):
    Path("s.elicit").write_bytes(study_bytes[: len(study_bytes) // 2])
    assert recover("s.elicit", "new.elicit").is_end_lost
    recovered = ew.Study("new.elicit")
    recovered.rename_expert("E1", "Renamed")
    assert recovered.state.resolve_expert_id("E1", 334) == "Renamed"


def test_answers_to_lost_question_are_kept_under_excluded_placeholder(study):
    study.answer("E1", "flow", (1, 2, 3))
    recovery, recovered = damage_event(study, "QuestionSaved")
    assert recovery.excluded == ["flow"] and "stand-in" in repr(recovery)
    assert recovered.history().value.tolist() == [(1, 2, 3)]


def convert_depth(study):
    study.edit_question("depth", unit="cm", answers="convert", factor=100)


@pytest.mark.parametrize(
    ("kind", "change", "question"),
    [
        ("QuestionSaved", convert_depth, "depth"),
        ("Renamed", lambda s: s.rename_question("depth", "level"), "level"),
        ("Renamed", lambda s: s.rename_expert("E1", "E3"), "depth"),
        ("Revealed", lambda s: s.reveal("E1", ["depth"]), "depth"),
    ],
)
def test_answers_that_may_depend_on_lost_event_are_excluded(study, kind, change, question):
    study.answer("E1", "flow", (1, 2, 3))
    study.answer("E1", "depth", (1, 2, 3))
    change(study)
    study.answer(study.experts[0], question, (100, 200, 300))
    recovery, recovered = damage_event(study, kind)
    assert recovery.excluded == list(recovered.state.excluded["question"]) == [question]
    assert len(recovered.history()) == 3


def test_merge_with_lost_undo_is_excluded(study):
    Path("t.csv").write_text("expert,question,p5,p50,p95\nE1,flow,1,2,3\n")
    ew.merge(study, "t.csv")
    study.undo_merge()
    assert damage_event(study, "MergeUndone")[0].excluded == ["flow"]


def test_a_lost_answer_excludes_nothing(study):
    study.answer("E1", "flow", (1, 2, 3))
    recovery, _ = damage_event(study, "Answered", keep_kind=True)
    assert (len(recovery.lost), recovery.excluded) == (1, [])


def test_lost_levels_are_never_guessed(study):
    with pytest.raises(ew.InputError, match="--level"):
        damage_event(study, "Created")
    recover(study.path, "new.elicit", levels=(0.1, 0.5, 0.9))
    assert ew.Study("new.elicit").levels == (0.1, 0.5, 0.9)
