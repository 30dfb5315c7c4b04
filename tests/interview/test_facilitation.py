"""Tests of facilitator-led sessions, shared answers and second rounds."""

import json
import re

import openpyxl
import pytest

import elicit_widgets as ew
from elicit_widgets.dashboard.tabs.prepare import PrepareStudyTab
from elicit_widgets.dashboard.tabs.room import RoomTab
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.results.results import StudyResults
from elicit_widgets.results.round_tables import build_round_comparison_table
from elicit_widgets.ui import commands
from tests.helpers import pages
from tests.helpers.pages import open_dashboard_page
from tests.helpers.screens import (
    enter_answer,
    get_button_commands,
    get_screen_text,
    list_screen_blocks,
    serialize_screen,
)


def refresh_screen(session):
    return session.handle_command(commands.RetrySavesAndReload())


def get_shared_rows(screen):
    tables = [block.rows for block in list_screen_blocks(screen) if hasattr(block, "rows")]
    return [row for rows in tables for row in rows if row[0].startswith("Expert ")]


@pytest.fixture
def answered_study(study):
    for expert_id, low in (("Ana", 1.25), ("Bo", 2.25), ("Cy", 3.25)):
        for question_id in study.questions:
            study.answer(expert_id, question_id, (low, 10, 40), rationale=f"{expert_id} says so")
    return study


def test_led_session_shows_only_open_questions_and_follows_cue(study):
    study.lead()
    session = InterviewSession(study, "Ana")
    assert "wait for the facilitator" in get_screen_text(session.screen)
    assert (
        "no longer asked"
        in session.handle_command(commands.GoToQuestion("depth")).heading + session.command_error
    )

    study.open_questions("depth")
    screen = refresh_screen(session)
    assert screen.heading == "How deep?" and b"What share" not in serialize_screen(screen)
    screen = enter_answer(session, 3, 10, 40)
    assert "lock" not in get_button_commands(screen)
    assert b"12.537" not in serialize_screen(
        session.handle_command(commands.LockAndRevealTruths("depth"))
    )

    study.open_questions("share")
    assert refresh_screen(session).heading == "What share?"
    session.handle_command(commands.GoToQuestion("depth"))
    study.close_questions(["depth", "share"])
    screen = enter_answer(session, 3, 10, 50)
    assert (
        "facilitator closed this question" in get_screen_text(screen) and not screen.form.editable
    )
    assert study.percentiles().loc["Ana", "depth"].tolist() == [3, 10, 40]

    study.open_questions("flow")
    assert refresh_screen(session).heading == "What flow?"
    session.handle_command(commands.GoToQuestion(None))
    study.reveal_to_all("depth")
    assert "true value is 12.537 m" in get_screen_text(refresh_screen(session))
    assert InterviewSession(ew.Study(study.path), "Ana").current_question_id == "flow"
    study.lead(False)
    assert session.handle_command(commands.GoToQuestion("share")).form.editable


def test_rejected_edit_is_shown_until_acknowledged(study):
    study.open_questions(["depth", "share"])
    session = InterviewSession(study, "Ana")
    study.close_questions("depth")
    enter_answer(session, 300, 450, 600, rationale="Offline")
    screen = session.handle_command(commands.GoToQuestion("share"))
    assert "Question 1: The facilitator closed" in get_screen_text(screen)
    assert "You had: 300 / 450 / 600 Offline" in get_screen_text(refresh_screen(session))
    assert "You had" not in get_screen_text(session.handle_command(commands.DismissNotice()))


def test_notes_are_saved_immediately_with_names_and_truths_highlighted(answered_study):
    notes = open_dashboard_page(answered_study, "Questions")
    notes.model.question_id = "flow"
    pages.fill_field(notes, "Notes of the discussion", "Ana says that it was 12.537")
    assert answered_study.state.discussion == {"flow": "Ana says that it was 12.537"}
    (pieces,) = [
        block.segments for block in pages.list_page_blocks(notes) if hasattr(block, "segments")
    ]
    assert pieces[1::2] == ["Ana", "12.537"] and not answered_study.state.released


def test_expert_rename_revokes_release_and_suggests_redacted_copy(answered_study):
    answered_study.release("Bo", "flow", text="Anna is right")
    page = PrepareStudyTab(answered_study, start_dry_run=print)
    pages.press_buttons(page, "Experts")
    pages.fill_field(page, "Name of Ana", "Anna")
    pages.press_buttons(page, "Rename Ana")
    assert not answered_study.state.released
    pages.press_buttons(open_dashboard_page(answered_study, "Rationales"), "Release the 9 copies")
    assert "[…] is right" in answered_study.state.released.values()


def test_reveal_to_all_locks_only_present_experts(study):
    study.add_expert("Absent")
    study.answer("Ana", "share", (1, 2, 3))
    study.open_questions("depth")
    refresh_screen(InterviewSession(study, "Bo"))
    study.reveal_to_all("depth")
    assert study.state.revealed == {"Ana": {"depth"}, "Bo": {"depth"}}
    with pytest.raises(ew.InputError, match="Only seed"):
        study.reveal_to_all("flow")


def test_dry_run_ignores_led_mode(study):
    study.lead()
    assert (
        InterviewSession(study, "Trial", dry_run=True).current_question_id == "depth"
        and study.state.is_led
    )


def test_sharing_shows_aliases_released_rationales_and_answer_snapshot(answered_study):
    session = InterviewSession(answered_study, "Ana")
    assert b"2.25" not in serialize_screen(session.handle_command(commands.GoToQuestion("flow")))
    answered_study.release("Bo", "flow", text="The wells are dry")
    answered_study.set_discussion("flow", "Mind the *drought*")
    answered_study.release(question="flow", kind="notes")
    answered_study.share("flow")
    answered_study.open_round()
    answered_study.answer("Bo", "flow", (7.8125, 10, 40), rationale="A new thought")
    refresh_screen(session)
    screen = session.handle_command(commands.GoToQuestion("flow"))
    rows, payload = get_shared_rows(screen), serialize_screen(screen).decode()
    aliases = StudyResults(answered_study, anonymous=True).display_names
    assert [aliases["Bo"], "The wells are dry"] in rows
    assert [f"{aliases['Ana']} (you)", "1.25", "10", "40"] in rows
    assert [aliases["Bo"], "2.25", "10", "40"] in rows and "<em>drought</em>" in payload
    assert screen.plots["group"].title == "The panel in round 1"
    for secret in ("Bo", "Cy", "7.8125", "new thought"):
        assert not re.search(rf"\b{secret}\b", payload)
    assert answered_study.history().saw_feedback.iloc[-1]

    answered_study.exclude(expert="Cy", reason="Left")
    answered_study.withhold("Bo", "flow")
    answered_study.share("flow")
    assert sorted(row[1] for row in get_shared_rows(refresh_screen(session))) == ["1.25", "7.8125"]
    answered_study.stop_sharing("flow")
    assert "group" not in refresh_screen(session).plots


def test_seed_is_not_shared_with_expert_who_can_still_answer(answered_study):
    answered_study.reveal("Ana")
    with pytest.raises(ew.InputError, match="Still open: depth"):
        answered_study.share(["depth", "flow"])
    answered_study.reveal_to_all("depth")
    answered_study.share(["depth", "flow"])
    assert (
        "group"
        in InterviewSession(answered_study, "Ana")
        .handle_command(commands.GoToQuestion("depth"))
        .plots
    )
    late_session = InterviewSession(answered_study, "Late")
    assert "group" not in late_session.handle_command(commands.GoToQuestion("depth")).plots
    assert "group" in late_session.handle_command(commands.GoToQuestion("flow")).plots
    answered_study.edit_question("flow", truth=5)
    assert "group" not in refresh_screen(late_session).plots


def test_shared_and_open_state_follows_question_edits(answered_study):
    answered_study.open_questions("flow")
    answered_study.set_discussion("flow", "Notes")
    answered_study.release(question="flow", kind="notes")
    answered_study.share("flow")
    answered_study.rename_question("flow", "rate")
    answered_study.rename_expert("Ana", "Anna")
    answered_study.edit_question("rate", unit="ml/s", answers="convert", factor=1000)
    screen = InterviewSession(ew.Study(answered_study.path), "Anna").screen
    assert screen.form.editable and "<p>Notes</p>\n" in screen.assets.values()
    assert [row[1] for row in get_shared_rows(screen) if "you" in row[0]] == ["1250"]
    answered_study.edit_question("rate", text="Another", answers="ask-again")
    assert "group" not in InterviewSession(answered_study, "Anna").screen.plots


def test_sharing_plots_interval_answers():
    study = ew.simulated_workshop(3, 0, 0)
    study.share("dry")
    screen = InterviewSession(study, "Simulated 2").screen
    probabilities = study.state.get_effective_answer("Simulated 2", "dry").value
    (viewer_series,) = [series for series in screen.plots["group"].series if series.label == "You"]
    assert (
        list(viewer_series.x) == [probabilities[letter] for letter in "ABCD"]
        and len(get_shared_rows(screen)) == 3
    )


def test_questionnaire_contains_only_shared_answers(answered_study, tmp_path):
    def pack_questionnaire_json():
        ew.pack(answered_study, tmp_path / "q.html", expert="Ana")
        page = (tmp_path / "q.html").read_text("utf-8")
        return re.search('type="application/json">(.*?)</script>', page, re.S)[1]

    assert "2.25" not in pack_questionnaire_json()
    answered_study.share("flow")
    groups = [question["group"] for question in json.loads(pack_questionnaire_json())["questions"]]
    assert (
        groups[:2] == [None, None]
        and "2.25" in str(groups[2])
        and "Bo says" not in pack_questionnaire_json()
    )


def test_second_round_workbook_is_prefilled_with_previous_answers(tmp_path):
    study = ew.simulated_workshop(2, 0, 4)
    study.save_as(tmp_path / "s.elicit")
    expert, path = "Simulated 1", tmp_path / "round-2.xlsx"
    study.answer(expert, "T4", (1, 2, 3), rationale="As before")
    study.open_round()
    ew.pack(study, path, expert=expert)
    before = study.percentiles()
    study.answer(expert, "T1", (5, 6, 7))  # answered directly, after the workbook was exported
    preview = ew.merge(study, path, dry_run=True)
    assert not (preview.added or preview.changed or preview.withdrawn)

    workbook = openpyxl.load_workbook(path)
    rows = {row[1].value: row for row in workbook["Percentiles"].iter_rows(min_row=2)}
    assert [cell.value for cell in rows["T4"][4:]] == [1, 3, 2, "As before"]
    assert workbook["Ranges"]["H2"].value is not None
    rows["T2"][5].value = 999
    for cell in rows["T3"][4:]:
        cell.value = None
    workbook.save(path)
    ew.merge(study, path)
    merged = study.percentiles().loc[expert]
    assert merged.loc["T1"].tolist() == [5, 6, 7] and merged.loc["T2", 0.95] == 999
    assert "T3" not in merged.index and study.percentiles(round=1).equals(before)
    assert study.state.get_effective_answer(expert, "dry").round == 1


def test_rounds_table_compares_pools_of_both_rounds(answered_study):
    answered_study.configure(weights="equal")
    answered_study.open_round()
    for expert_id in ("Ana", "Bo", "Cy"):
        answered_study.answer(
            expert_id, "flow", (1.25, 10, 40) if expert_id == "Ana" else (5, 10, 20)
        )
    first, second = (ew.pool(answered_study, round=n).percentiles.loc["flow"] for n in (1, 2))
    _, row = build_round_comparison_table(StudyResults(answered_study))
    assert row[1].endswith(f"{first[0.95]:.3g}") and row[2].endswith(f"{second[0.95]:.3g}")
    change = (second[0.95] - second[0.05]) / (first[0.95] - first[0.05]) - 1
    assert row[3:] == [f"{change:+.0%}", "2"]


def test_room_page_controls_lead_reveal_and_share(answered_study):
    page = RoomTab(answered_study, download_file=print)
    pages.press_buttons(page, "Lead and share")
    assert not any(label in ("Open", "Reveal") for label in pages.list_page_labels(page))
    pages.select_option(page, "Pace", "Led")
    pages.press_buttons(page, "Open Seed questions", "Close depth", "Reveal depth")
    assert (
        answered_study.state.question_access == {"depth": False, "share": True}
        and not answered_study.state.revealed
    )
    assert "1 true value to 3 experts" in pages.get_page_text(page)
    pages.press_buttons(page, "Reveal for everyone", "Share Seed questions")
    assert list(answered_study.state.shared_answers) == ["depth"]
    assert "3 rationales will show once released" in pages.get_page_text(page)

    notes = open_dashboard_page(answered_study, "Questions")
    notes.model.question_id = "flow"
    pages.fill_field(notes, "Notes of the discussion", "Agreed")
    pages.press_buttons(notes, "Share with the panel")
    assert (
        answered_study.state.discussion == {"flow": "Agreed"}
        and "flow" in answered_study.state.shared_answers
    )
