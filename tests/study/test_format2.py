"""Tests of format-2 files in saved/, which hold a simulated study and are never regenerated."""

import json
import shutil
from pathlib import Path

import pytest

import elicit_widgets as ew
from elicit_widgets.study import events
from elicit_widgets.study.kinds import KINDS

SAVED_DIRECTORY = Path(__file__).parent / "saved"
FORMAT_3_EVENTS = {"NameKept", "ReleasesCleared"}


@pytest.fixture
def format_2_study(tmp_path):
    return ew.Study(shutil.copy(SAVED_DIRECTORY / "format-2.elicit", tmp_path))


def test_fixture_has_every_format_2_event_type_and_question_kind(format_2_study):
    assert {events.EVENT_TAGS[type(entry.event)] for entry in format_2_study.state.events} == set(
        events.EVENT_TYPES
    ) - FORMAT_3_EVENTS
    format_2_kinds = set(KINDS) - {"histogram"}
    assert {question.kind for question in format_2_study.questions.values()} == format_2_kinds


def test_format_2_study_opens_with_all_data(format_2_study):
    expected = json.loads((SAVED_DIRECTORY / "format-2.json").read_text("utf-8"))
    assert ew.score(format_2_study).combined.to_dict() == pytest.approx(
        expected["scores"], rel=1e-9
    )
    assert ew.score_events(format_2_study).brier.to_dict() == pytest.approx(
        expected["brier"], rel=1e-9
    )
    pooled = ew.pool(format_2_study, "global").percentiles
    for question_id, values in expected["pool"].items():
        assert pooled.loc[question_id].tolist() == pytest.approx(values, rel=1e-9)
    assert len(format_2_study.history()) == expected["history"]
    assert format_2_study.experts == ["Simulated 1", "Simulated 2", "Simulated 4"]
    assert (format_2_study.round, format_2_study.settings.power) == (2, 0.9)
    assert format_2_study.tags == {"Simulated 1": ("geology",)}
    assert format_2_study.groups["river"].parent == "winter wet" and list(
        format_2_study.derived
    ) == ["product"]
    assert format_2_study.questions["link"].between == ("depth", "T2")
    assert ew.distribution(format_2_study, "T2").family == "gamma"
    ew.write_report(format_2_study, "report.html")
    report = Path("report.html").read_text("utf-8")
    for expected_text in (
        "<em>simulated</em> summary",
        "A comment.",
        "Nearby wells.",
        "data:image/png",
    ):
        assert expected_text in report
    assert (
        format_2_study.path.read_bytes()
        == (SAVED_DIRECTORY / format_2_study.path.name).read_bytes()
    )


def test_format_2_workbook_merges(format_2_study):
    assert ew.merge(format_2_study, SAVED_DIRECTORY / "format-2-reply.xlsx").changed == [
        ("Simulated 1", "T2")
    ]
    assert format_2_study.percentiles().loc["Simulated 1", "T2"].tolist() == [1, 4, 9]
