"""Tests of the confirmations that precede a lock, and of the position of the Skip button."""

import pytest

from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.ui import commands
from elicit_widgets.ui.form_content import FormValues
from tests.helpers.pages import get_page_text, open_dashboard_page, press_buttons
from tests.helpers.screens import (
    get_button_commands,
    get_screen_text,
    press_button,
    serialize_screen,
)


@pytest.fixture
def session(study):
    """A session on the target question, with both seeds answered."""
    study.answer("E1", "depth", (3, 10, 40))
    study.answer("E1", "share", (10, 50, 90))
    session = InterviewSession(study, "E1")
    session.handle_command(commands.GoToQuestion("flow"))
    return session


def list_locked_ids(study):
    return [key for key in study.state.questions if study.state.is_truth_revealed("E1", key)]


def test_lock_on_target_names_seeds_and_waits_for_confirmation(session):
    screen = press_button(session, "lock")
    assert "1. How deep?\n2. What share?" in get_screen_text(screen)
    assert b"12.537" not in serialize_screen(screen)
    assert "confirm-lock" in get_button_commands(
        session.handle_command(commands.RetrySavesAndReload())
    )
    press_button(session, "lock")
    assert "confirm-lock" not in get_button_commands(press_button(session, "cancel-lock"))
    assert list_locked_ids(session.study) == []
    press_button(session, "lock"), press_button(session, "confirm-lock")
    assert list_locked_ids(session.study) == ["depth", "share"]


def test_stale_confirmation_does_not_lock_unnamed_seed(session):
    command = get_button_commands(press_button(session, "lock"))["confirm-lock"]
    session.study.add_question("age", "How old?", truth=5)
    session.study.answer("E1", "age", (1, 2, 3))
    assert "How old?" in get_screen_text(session.handle_command(command))
    assert list_locked_ids(session.study) == []


def test_debrief_lock_names_seeds_and_waits_for_confirmation(session):
    page = open_dashboard_page(session.study, "Debrief")
    press_buttons(page, "Lock them")
    assert "“How deep?” and “What share?”" in get_page_text(page)
    assert list_locked_ids(session.study) == []
    press_buttons(page, "Yes, lock 2 answers")
    assert list_locked_ids(session.study) == ["depth", "share"]


def test_buttons_up_to_skip_are_the_same_on_every_question(study):
    study.answer("E1", "flow", (1, 2, 3))
    session = InterviewSession(study, "E1")
    for screen in [session.screen, press_button(session, "skip"), press_button(session, "skip")]:
        assert [button.label for button in screen.navigation[:3]] == ["Back", "Next", "Skip"]
    assert "skip" not in get_button_commands(screen)


def test_lock_label_is_the_same_on_seed_and_target(session):
    for question_id in ("depth", "flow"):
        screen = session.handle_command(commands.GoToQuestion(question_id))
        assert screen.messages[0].blocks[0].label == "Lock answers and see results"


@pytest.mark.parametrize("question_id", ["flow", None])
def test_lock_outside_seed_page_shows_results_first(session, question_id):
    session.handle_command(commands.GoToQuestion(question_id))
    press_button(session, "lock")
    screen = press_button(session, "confirm-lock")
    assert screen.heading == "Your results, with 1 question still to answer or skip"
    assert "0 of 2 true values fell outside" in screen.introduction[0].blocks[0].text
    assert "The true value is 12.537 m" in get_screen_text(press_button(session, "see-truths"))


@pytest.mark.parametrize(("question_id", "is_seed"), [("depth", True), ("flow", False)])
def test_after_each_lock_is_primary_before_edit_is_final(study, question_id, is_seed):
    session = InterviewSession(study, "E1", feedback="after-each")
    assert not session.handle_command(commands.GoToQuestion(question_id)).navigation[1].primary
    content = FormValues((3, 10, 40), finished=True)
    screen = session.handle_command(commands.EditAnswer(question_id, content, final=False))
    assert screen.navigation[1].primary != is_seed
    assert ("lock" in get_button_commands(screen)) == is_seed
    assert b"12.537" not in serialize_screen(screen)
    if is_seed:
        assert "12.537" in get_screen_text(press_button(session, "lock"))


def test_undo_is_enabled_only_on_page_of_last_change(study):
    session = InterviewSession(study, "E1")
    assert "undo" not in get_button_commands(press_button(session, "skip"))
    assert "undo" in get_button_commands(press_button(session, "back"))
