"""Tests of the contract between `StudyState` and its parts, and of how `Study` is composed."""

import inspect
import pkgutil
from importlib import import_module

import msgspec
import pytest

import elicit_widgets as ew
from elicit_widgets.errors import CallSignatureError
from elicit_widgets.study import events, operations
from elicit_widgets.study.state.import_history import ImportedAnswer, ImportedAnswerHistory
from elicit_widgets.study.state.lineage import QuestionVersion, RenameLog
from elicit_widgets.study.state.part import StudyStatePart
from elicit_widgets.study.state.state import StudyState

EXPERT_ID, LATE_EXPERT_ID, QUESTION_ID = "old expert", "old latecomer", "old question"


@pytest.fixture
def study():
    """Return a study in which every container of every part has an item."""
    study = ew.Study()
    study.add_question(QUESTION_ID, truth=12.5, section="Aquifer")
    study.answer(EXPERT_ID, QUESTION_ID, (1, 2, 3))
    study.edit_question(QUESTION_ID, answers="ask-again")
    study.add_question("flow")
    study.add_question("link", kind="dependence", between=(QUESTION_ID, "flow"))
    study.add_group("wells", [QUESTION_ID, "flow"])
    study.add_derived("total", add=[QUESTION_ID, "flow"])
    study.add_image(b"GIF89a...", "map.gif")
    study.open_round()
    for rationale in ("Ask Quentin", "Two wells"):
        study.answer(EXPERT_ID, QUESTION_ID, (3, 10, 40), rationale=rationale)
        study.release(EXPERT_ID, QUESTION_ID)
    study.remove_expert(study.add_expert("Quentin"))  # revokes the first release
    study.bookmark(EXPERT_ID, QUESTION_ID)
    study.tag_expert(EXPERT_ID, "hydrology")
    study.record_consent(EXPERT_ID, "I agree.")
    study.configure(user_weights={EXPERT_ID: 1})
    study.record_feedback_viewed(EXPERT_ID, [QUESTION_ID])
    study.open_questions(QUESTION_ID)
    study.reveal_to_all(QUESTION_ID)
    study.share(QUESTION_ID)
    study.add_expert(LATE_EXPERT_ID)
    study.set_discussion(QUESTION_ID, "Notes")
    study.set_consensus(QUESTION_ID, (4, 11, 35))
    study.choose_result(QUESTION_ID, "consensus")
    study.set_comment(QUESTION_ID, "Comment")
    study.exclude(expert=EXPERT_ID, reason="Absent")
    study.exclude(question=QUESTION_ID, reason="Ambiguous")
    imported = ImportedAnswer("a.csv", 1, (3.0, 10.0, 40.0), False, None, None, True)
    study.record_imported_values([(EXPERT_ID, QUESTION_ID, imported)])
    study.record_import_choices({"topic": "choice"})
    study.record_merge(study.state.revision, ["a.csv"])
    study.journal.append_event(events.NameKeptInOutputToggled("", "Hall", "", True))
    return study


def iter_fields(state):
    """Yield (qualified name, value) for each attribute of each part, except its dependencies."""
    for part in state.parts:
        for name, value in vars(part).items():
            if not isinstance(value, StudyStatePart):
                yield f"{type(part).__name__}.{name}", value


def iter_nested_values(value):
    """Yield `value` and all that it contains, except for the deliberate records of former ids."""
    yield value
    match value:
        case RenameLog() | QuestionVersion():
            children = ()
        case ImportedAnswerHistory():
            children = [value.values_by_key]
        case dict():
            children = [*value, *value.values()]
        case list() | tuple() | set() | frozenset():
            children = value
        case msgspec.Struct():
            children = msgspec.structs.astuple(value)
        case _:
            children = getattr(value, "__dict__", {}).values()
    for child in children:
        yield from iter_nested_values(child)


def find_fields_with_id(state, entity_id):
    return {
        name
        for name, value in iter_fields(state)
        if any(isinstance(item, str) and item == entity_id for item in iter_nested_values(value))
    }


def test_fixture_fills_every_container(study):
    """A new attribute fails here until the fixture fills it, so the rename test covers it."""
    assert [name for name, value in iter_fields(study.state) if value in ({}, [], set())] == []


@pytest.mark.parametrize(
    ("method_name", "old_id"),
    [
        ("rename_expert", EXPERT_ID),
        ("rename_expert", LATE_EXPERT_ID),
        ("rename_question", QUESTION_ID),
    ],
)
def test_no_part_keeps_old_id_after_rename(study, method_name, old_id):
    expected_fields = find_fields_with_id(study.state, old_id)
    assert expected_fields
    getattr(study, method_name)(old_id, "new id")
    assert find_fields_with_id(study.state, old_id) == set()
    assert find_fields_with_id(study.state, "new id") == expected_fields


def test_rename_is_not_a_new_navigation_request(study):
    request = study.state.navigation_request
    study.rename_question(QUESTION_ID, "new id")
    assert study.state.navigation_request == request
    assert study.state.requested_question_id == "new id"


def test_snapshot_shares_no_container_with_its_source(study):
    def collect_container_ids(value):
        if type(value) not in (dict, list, set):
            return set()
        children = value.values() if isinstance(value, dict) else value
        return {id(value)}.union(*map(collect_container_ids, children))

    copied_fields = dict(iter_fields(study.create_snapshot()))
    for name, value in iter_fields(study.state):
        assert copied_fields[name] == value, name
        assert not collect_container_ids(copied_fields[name]) & collect_container_ids(value), name


def test_assignment_to_snapshot_reaches_its_queries_only(study):
    snapshot = study.create_snapshot()
    snapshot.consensus = {}
    assert snapshot.get_valid_consensus(QUESTION_ID) is None
    assert study.state.get_valid_consensus(QUESTION_ID).value == (4, 11, 35)


def test_state_lists_every_part_and_exposes_its_public_attributes():
    state = StudyState()
    assert set(state.parts) == {
        part for part in vars(state).values() if isinstance(part, StudyStatePart)
    }
    for part in state.parts:
        for name, value in vars(part).items():
            assert name.startswith("_") or getattr(state, name) is value


def test_every_event_type_is_applied():
    routed_types = {event_type for part in StudyState().parts for event_type in part.event_types}
    assert set(
        events.EVENT_TAGS
    ) - routed_types == {  # `StudyState.apply_and_append_event` handles these itself
        events.AnswerRecorded,
        events.QuestionSaved,
        events.ExpertOrQuestionRenamed,
        events.ExpertRemoved,
        events.QuestionRemoved,
        events.MergeUndone,
    }


def test_study_has_no_base_class_and_binds_every_public_operation():
    assert ew.Study.__bases__ == StudyState.__bases__ == (object,)
    unbound_names = set()
    for module_info in pkgutil.iter_modules(operations.__path__, f"{operations.__name__}."):
        for name, function in inspect.getmembers(
            import_module(module_info.name), inspect.isfunction
        ):
            is_operation = function.__code__.co_varnames[:1] == ("study",) and name[0] != "_"
            if is_operation and inspect.unwrap(getattr(ew.Study, name, None)) is not function:
                unbound_names.add(name)
    assert unbound_names == {"apply_question_changes"}  # a helper that the group operations share


def test_bound_operation_does_not_offer_study_as_keyword():
    with pytest.raises(CallSignatureError, match=r"lead has no keyword 'study'\. It takes on\."):
        ew.Study().lead(study=None)
