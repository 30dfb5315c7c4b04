"""Tests of the names that users' files and code depend on.

saved/stored-names.json is append-only.
"""

import inspect
import json
import shutil
from pathlib import Path
from typing import get_args

import msgspec
import openpyxl
import pytest

import elicit_widgets as ew
from elicit_widgets.dashboard.tab_registry import TABS
from elicit_widgets.formats.import_choices import PromptTopic
from elicit_widgets.room.credential_store import (
    AccessToken,
    JoinRequest,
    ProcessIdentity,
    RoomCredentials,
    RoomCredentialStore,
    RunningServerInfo,
    ServerOptions,
)
from elicit_widgets.room.study_location import StudyLocation
from elicit_widgets.study import events
from elicit_widgets.study.groups import DerivedQuantity, QuestionGroup
from elicit_widgets.study.kinds import KINDS
from elicit_widgets.study.settings import AnalysisSettings
from elicit_widgets.study.state.import_history import AmbiguousTimestamp, ImportedAnswer

SAVED_DIRECTORY = Path(__file__).parent / "saved"
EXPECTED = json.loads((SAVED_DIRECTORY / "stored-names.json").read_text("utf-8"))


@pytest.fixture
def saved_study(tmp_path):
    """Return the simulated study that has every kind of question."""
    return ew.Study(shutil.copy(SAVED_DIRECTORY / "format-2.elicit", tmp_path))


def list_stored_fields(struct_types):
    return {tag: list(struct.__struct_encode_fields__) for tag, struct in struct_types.items()}


def read_headers(path):
    """Return the first row of each sheet that has a table, by title."""
    return {
        sheet.title: list(next(sheet.values))
        for sheet in openpyxl.load_workbook(path)
        if sheet.title != "About"
    }


def get_public_object(dotted_name):
    value = ew
    for name in dotted_name.split("."):
        value = getattr(value, name)
    return value


def test_every_event_type_has_a_tag():
    assert set(events.EVENT_TAGS) == set(events.StudyEvent.__subclasses__())


def test_events_keep_their_tags_and_field_names():
    assert list_stored_fields(events.EVENT_TYPES) == EXPECTED["events"]


def test_structs_inside_events_keep_their_field_names():
    struct_types = {
        "settings": AnalysisSettings,
        "group": QuestionGroup,
        "derived": DerivedQuantity,
    }
    assert list_stored_fields(struct_types) == EXPECTED["structs"]
    specs = {name: kind.spec for name, kind in KINDS.items()}
    assert list_stored_fields(specs) == EXPECTED["specs"]


def test_each_configured_field_is_applied_to_state():
    study = ew.Study()
    texts = ("title", "order", "feedback", "briefing", "background", "consent", "source", "summary")
    stored = {name: f"stored {name}" for name in (*texts, "corrected_by", "purpose")}
    stored |= {"levels": [0.1, 0.5, 0.9], "settings": {"power": 0.5}}
    assert set(stored) == set(EXPECTED["events"]["Configured"])
    event = msgspec.convert(stored, events.StudyConfigured)
    study.state.apply_and_append_event(events.TimestampedEvent("", event))
    for name in event.__struct_fields__:
        if name != "settings":
            assert getattr(study.state, name) == getattr(event, name)
    assert study.settings.power == 0.5


def test_imported_values_keep_their_field_order():
    time = AmbiguousTimestamp(month_first=1.0, day_first=2.0, is_local=True)
    imported = ImportedAnswer(
        source="a.csv",
        round=2,
        value=(3.0,),
        draft=False,
        rationale="",
        timestamp=time,
        is_counted=True,
    )
    assert msgspec.json.encode(imported) == b'["a.csv",2,[3.0],false,"",[1.0,2.0,true],true]'


def test_import_choices_keep_their_topics():
    assert set(get_args(PromptTopic)) >= set(EXPECTED["import_topics"])


def test_fingerprints_are_unchanged(saved_study):
    questions, levels = saved_study.questions, saved_study.levels
    fingerprints = {key: question.fingerprint(levels) for key, question in questions.items()}
    assert fingerprints == EXPECTED["fingerprints"]


def test_workbooks_keep_their_sheet_titles_and_headers(saved_study):
    saved_study.add_expert("Simulated 9")
    ew.pack(saved_study, "expert.xlsx", expert="Simulated 9")
    ew.write(saved_study, "copy.xlsx")
    assert read_headers("expert.xlsx") == EXPECTED["expert_workbook"]
    assert read_headers("copy.xlsx") == EXPECTED["study_workbook"]


def test_answer_file_keys_are_still_read(saved_study):
    answer = {"question": "T2", "fingerprint": EXPECTED["fingerprints"]["T2"], "value": [1, 4, 9]}
    answer |= {"typed": [], "rationale": "Dry years", "finished": True, "time": "2100-01-01T00:00Z"}
    contents = {"format": "elicit-answers", "version": 1, "study": saved_study.state.id, "round": 2}
    contents |= {"revision": saved_study.state.revision, "expert": "Simulated 1", "addressed": True}
    Path("reply.json").write_text(json.dumps(contents | {"consent": "", "answers": [answer]}))
    ew.merge(saved_study, "reply.json")
    latest = saved_study.history().iloc[-1]
    assert (latest.value, latest.rationale) == ((1, 4, 9), "Dry years")


def test_room_credentials_keep_their_field_names_and_directory(saved_study, monkeypatch):
    options = ServerOptions(True, 8000, "cert.pem", "key.pem", "https://example.org")
    server = RunningServerInfo("run", ProcessIdentity(1, 2.0), options, 8000)
    tokens, requests = [AccessToken("secret", "E1", 3)], [JoinRequest("secret", "E2", 4)]
    credentials = RoomCredentials("CODE", tokens, requests, 4, server, 8000, options, "127.0.0.1")
    assert json.loads(msgspec.json.encode(credentials)) == EXPECTED["room_credentials"]
    location = StudyLocation("id", b"/w.elicit", 1, 2)
    assert json.loads(msgspec.json.encode(location)) == EXPECTED["room_location"]
    monkeypatch.setattr(saved_study, "path", Path("/studies/wells.elicit"))
    assert (
        list(RoomCredentialStore.from_study(saved_study).directory.parts[-3:])
        == EXPECTED["room_directory"]
    )


def test_history_keeps_its_columns(saved_study):
    assert list(saved_study.history()) == EXPECTED["history_columns"]


@pytest.mark.parametrize(("name", "parameters"), EXPECTED["signatures"].items())
def test_public_callables_keep_their_parameters(name, parameters):
    current = inspect.signature(get_public_object(name)).parameters
    assert [parameter for parameter in current if parameter in parameters] == parameters


def test_views_keep_their_documented_names(saved_study):
    assert {tab.title for tab in TABS.values()} >= set(EXPECTED["tabs"].values())
    assert set(TABS) >= set(EXPECTED["tabs"])
    for view in (ew.Interview(saved_study, "Simulated 1"), ew.Trainer()):
        assert {"method", "what_if", "smooth"} <= set(view.model.trait_names())
        view.close()
