"""Tests of navigation, notices, delayed edits and reviews in a live workshop."""

import pytest
from msgspec.structs import replace

import elicit_widgets as ew
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.interview.stale_edits import hash_content
from elicit_widgets.results.results import StudyResults
from elicit_widgets.results.round_tables import (
    build_round_comparison_table,
    build_round_review_table,
)
from elicit_widgets.training.classroom.question_sets import (
    add_question_set,
    create_calibration_class_study,
)
from elicit_widgets.ui import commands
from elicit_widgets.ui.form_content import FormValues
from tests.helpers import pages
from tests.helpers.screens import enter_answer, get_button_commands, get_screen_text, press_button


def refresh_screen(session):
    return session.handle_command(commands.RetrySavesAndReload())


def create_delayed_edit(form, *values):
    return commands.EditAnswer(
        form.question,
        FormValues(values),
        semantic_revision=form.semantic_revision,
        round=form.round,
        is_delayed=True,
        known_hashes=(hash_content(form.content),),
    )


def test_opening_question_moves_finished_experts_and_offers_it_to_others(study):
    study.open_questions("depth")
    sessions = [InterviewSession(study, f"E{index}") for index in range(5)]
    for session in sessions:
        enter_answer(session, 3, 10, 40)
    _, advanced, previewing, typing, drafting = sessions
    press_button(advanced, "next")
    previewing.handle_command(commands.SetUnsavedPreviewMode(True))
    enter_answer(typing, 3, 10, 45, final=False)
    enter_answer(drafting, 3, None, 45)
    study.open_questions("share")
    screens = list(map(refresh_screen, sessions))
    assert [screen.form.question for screen in screens] == [*["share"] * 3, "depth", "depth"]
    assert not previewing.what_if and "What if is now off" in get_screen_text(screens[2])
    assert press_button(typing, "follow").form.question == "share"
    assert study.state.get_effective_answer("E3", "depth").value == (3, 10, 45)
    study.close_questions("depth")
    screen = refresh_screen(drafting)
    assert screen.form.question == "share" and not screen.notices


def test_stale_next_click_and_reload_both_reach_opened_question(study):
    study.open_questions("depth")
    session = InterviewSession(study, "Ana")
    enter_answer(session, 3, 10, 40)
    study.open_questions("share")
    assert InterviewSession(study, "Ana").current_question_id == "share"
    assert press_button(session, "next").form.question == "share"


def test_changes_since_last_answer_are_announced_after_reload(study):
    for question_id in study.questions:
        study.answer("Ana", question_id, (3, 10, 40))
    study.edit_question("depth", unit="km", answers="convert", factor=0.001)
    study.edit_question("flow", answers="ask-again")
    session = InterviewSession(study, "Ana")
    text = get_screen_text(session.screen)
    assert "Question 1: The facilitator has changed the unit from m to km" in text
    assert "Question 3: The facilitator is asking this anew" in text
    assert not press_button(session, "acknowledge").notices
    assert not InterviewSession(study, "Bo").screen.notices


def test_delayed_edit_keeps_its_round_and_never_overwrites_later_answer(study):
    session = InterviewSession(study, "Ana")
    form = enter_answer(session, 3, 10, 40).form
    study.open_round()
    session.handle_command(create_delayed_edit(form, 3.0, 10.0, 50.0))
    assert study.state.get_effective_answer("Ana", "depth", 1).value == (3, 10, 50)
    assert build_round_review_table(StudyResults(study))[1][1:] == ["0 of 1", "–", "–", "Ana"]

    edit = create_delayed_edit(session.screen.form, 3.0, 10.0, 60.0)
    study.answer("Ana", "depth", (1, 2, 3))
    assert "You had: 3 / 10 / 60" in get_screen_text(session.handle_command(edit))
    assert study.state.get_effective_answer("Ana", "depth").value == (1, 2, 3)


def test_content_hash_matches_typescript():
    # js/src/screen/unsaved-edits.test.ts expects the same value.
    assert hash_content(FormValues((0.1 + 0.2, None, -0.0), ("é",), rationale="🚇")) == 911498181


@pytest.mark.parametrize(
    ("options", "first", "second"),
    [
        ({}, (1, 2, 3), (1, 2, 4)),
        ({"kind": "event"}, 0.2, 0.6),
        ({"outcomes": ["a", "b"]}, {"a": 0.5, "b": 0.5}, {"a": 0.25, "b": 0.75}),
        ({"cuts": [5]}, {"A": 0.5, "B": 0.5}, {"A": 0.25, "B": 0.75}),
        ({"kind": "roulette", "bounds": (0, 9), "cuts": [3, 6]}, (5, 10, 5), (2, 10, 8)),
        (
            {"kind": "four-step"},
            {"low": 1, "high": 9, "best": 4, "confidence": 0.8},
            {"low": 1, "high": 9, "best": 5, "confidence": 0.8},
        ),
    ],
)
def test_second_round_shows_who_moved_and_who_confirmed(options, first, second):
    study = ew.Study()
    study.add_question("q", **options)
    for expert_id in ("Ana", "Bo", "Cy"):
        study.answer(expert_id, "q", first)
    study.open_round()
    study.answer("Ana", "q", second)
    session = InterviewSession(study, "Bo")
    assert session.screen.progress == (0, 1)
    stale_confirmation = replace(get_button_commands(session.screen)["confirm"], round=1)
    assert session.handle_command(stale_confirmation).progress == (0, 1)
    assert press_button(session, "confirm").progress == (1, 1)
    assert build_round_review_table(StudyResults(study))[1] == ["q", "2 of 3", "Ana", "Bo", "Cy"]


def test_round_comparison_includes_pooled_events():
    study = ew.Study()
    study.add_question("rain", kind="event")
    study.answer("Ana", "rain", 0.2)
    study.open_round()
    study.answer("Ana", "rain", 0.6)
    assert build_round_comparison_table(StudyResults(study))[1] == ["rain", "20%", "60%", "–", "1"]


def test_class_tab_skips_question_without_revealing_it():
    study = create_calibration_class_study()
    add_question_set(study, "ranges", size=2, seed=0)
    first_id, second_id = study.questions
    session, page = InterviewSession(study, "Ana"), pages.open_dashboard_page(study, "Class")
    pages.press_buttons(page, "Start Set 1")
    assert refresh_screen(session).form.question == first_id
    pages.press_buttons(page, "Skip this question", "Skip it")
    assert refresh_screen(session).form.question == second_id and not study.state.revealed
    assert study.questions[second_id].wording in pages.get_page_text(page)
