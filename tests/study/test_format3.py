"""Tests of the format-3 file in saved/, which extends the format-2 study and is never
regenerated.
"""

import shutil
from pathlib import Path

import pytest

import elicit_widgets as ew
from elicit_widgets.study import events

SAVED_DIRECTORY = Path(__file__).parent / "saved"


@pytest.fixture
def format_3_study(tmp_path):
    return ew.Study(shutil.copy(SAVED_DIRECTORY / "format-3.elicit", tmp_path))


def test_fixture_has_every_event_type(format_3_study):
    assert {events.EVENT_TAGS[type(entry.event)] for entry in format_3_study.state.events} == set(
        events.EVENT_TYPES
    )


def test_format_3_study_keeps_its_choices(format_3_study):
    assert ew.pool(format_3_study).scheme == "predictive"
    assert format_3_study.list_name_matches()["kept"].tolist() == [True]
    assert len(format_3_study.history()) == 59
    assert (
        format_3_study.path.read_bytes()
        == (SAVED_DIRECTORY / format_3_study.path.name).read_bytes()
    )
