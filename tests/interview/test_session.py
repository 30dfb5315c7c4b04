"""Tests of `InterviewSession`: editing, locking, adopting, undo, what-if mode and resuming."""

import pytest

import elicit_widgets as ew
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.ui import commands
from elicit_widgets.ui.form_content import FormValues
from tests.helpers.screens import (
    enter_answer,
    get_button_commands,
    get_screen_text,
    integrate_curve,
    parse_answer_table,
    press_button,
)


def read_saved_medians(study):
    return ew.Study(study.path).percentiles()[0.5].tolist()


@pytest.fixture
def session_with_feedback(study):
    """A session on the target question, with corrections on offer after one revealed truth."""
    study.answer("E1", "depth", (3, 10, 40))
    study.reveal("E1", ["depth"])
    session = InterviewSession(study, "E1")
    session.handle_command(commands.GoToQuestion("flow"))
    return session


def test_preview_updates_screen_and_only_final_edit_is_stored(study):
    session = InterviewSession(study, "E1")
    screen = enter_answer(session, 3, 10, 40, final=False)
    assert parse_answer_table(screen) == {"Stated": (3, 10, 40)} and read_saved_medians(study) == []
    assert screen.status.text == "Saving…" and not screen.saved
    assert enter_answer(session, 3, 11, 40).status.text == "Saved." and read_saved_medians(
        study
    ) == [11]


def test_abandoned_preview_is_stored_after_idle_refreshes(study):
    session = InterviewSession(study, "E1")
    enter_answer(session, 3, 10, 40, final=False)
    for _ in range(3):
        session.handle_command(commands.RetrySavesAndReload())
    assert read_saved_medians(study) == [10] and session.screen.saved


def test_at_end_feedback_hides_truths_until_all_seeds_are_done_and_locked(study):
    session = InterviewSession(study, "E1")
    enter_answer(session, 3, 10, 40)
    screen = session.handle_command(commands.LockAndRevealTruths("depth"))
    assert "lock" not in get_button_commands(screen) and "true value" not in get_screen_text(screen)
    press_button(session, "next")
    press_button(session, "skip")
    press_button(session, "lock")
    assert "0 of 1 true value fell" in get_screen_text(press_button(session, "confirm-lock"))
    screen = session.handle_command(commands.GoToQuestion("share"))
    assert "The true value" not in get_screen_text(screen) and screen.form.editable
    screen = session.handle_command(commands.GoToQuestion("depth"))
    assert (
        "The true value is 12.537 m, inside" in get_screen_text(screen) and not screen.form.editable
    )


def test_after_each_feedback_reveals_truth_and_never_feedback_hides_truth(study):
    session = InterviewSession(study, "E1", feedback="after-each")
    enter_answer(session, 3, 10, 40)
    assert "12.537" in get_screen_text(press_button(session, "lock"))
    no_feedback_session = InterviewSession(study, "E1", feedback="never")
    assert "true value" not in get_screen_text(
        no_feedback_session.handle_command(commands.GoToQuestion("depth"))
    )


def test_what_if_updates_fit_and_stores_nothing():
    study = ew.space_debris()
    session = InterviewSession(study, "Expert 2")
    session.method, session.what_if = "multiparameter", True
    event_count, before = len(study.state.events), session.percentile_feedback.fit.left
    session.handle_command(commands.GoToQuestion("Q24"))
    enter_answer(session, 1, 5.9, 6)
    assert session.percentile_feedback.fit.left < before
    press_button(session, "undo")
    assert session.percentile_feedback.fit.left == before
    enter_answer(session, 1, 5.9, 6)
    session.what_if = False
    assert session.percentile_feedback.fit.left == before and len(study.state.events) == event_count


def test_what_if_applies_to_target_and_late_edit_is_dropped(session_with_feedback, study):
    enter_answer(session_with_feedback, 1, 2, 3)
    session_with_feedback.handle_command(commands.GoToQuestion("depth"))
    session_with_feedback.handle_command(commands.SetUnsavedPreviewMode(True))
    session_with_feedback.handle_command(commands.GoToQuestion("flow"))
    before = study.path.read_bytes()
    screen = enter_answer(session_with_feedback, 7, 8, 9)
    assert (
        parse_answer_table(screen)["Stated"] == (7, 8, 9) and "Nothing is stored" in screen.banner
    )
    assert set(get_button_commands(screen)) == {"back", "next", "undo"}
    assert "Switch it off first" in get_screen_text(
        session_with_feedback.handle_command(commands.WithdrawAnswer("flow"))
    )
    session_with_feedback.handle_command(commands.SetUnsavedPreviewMode(False))
    assert study.path.read_bytes() == before
    late_edit = commands.EditAnswer("flow", FormValues((7.0, 8.0, 9.0)), what_if=True)
    assert session_with_feedback.handle_command(late_edit).form.content.value == (
        1,
        2,
        3,
    ) and read_saved_medians(study) == [10, 2]


def test_adopt_during_edit_updates_form_table_and_curve(session_with_feedback, study):
    corrected = parse_answer_table(enter_answer(session_with_feedback, 10, 20, 30, final=False))[
        "Corrected"
    ]
    screen = press_button(session_with_feedback, "adopt")
    assert screen.form.content.value == corrected
    assert parse_answer_table(screen) == {"First said": (10, 20, 30), "Adopted": corrected}
    assert integrate_curve(screen, "Adopted", corrected) == pytest.approx([0.45] * 2, abs=0.003)
    assert "was adopted" in get_screen_text(screen) and study.history().adopted.iloc[-1]
    screen = press_button(session_with_feedback, "give-up")
    assert screen.form.content.value == (10, 20, 30) and "was adopted" not in get_screen_text(
        screen
    )
    assert not study.history().adopted.iloc[-1]


def test_typing_over_adopted_correction_gives_own_answer_after_feedback(
    session_with_feedback, study
):
    enter_answer(session_with_feedback, 400, 450, 500)
    press_button(session_with_feedback, "adopt")
    screen = enter_answer(session_with_feedback, 550, 580, 700)
    assert list(parse_answer_table(screen)) == ["Stated", "Corrected"]
    assert parse_answer_table(screen)["Stated"] == (550, 580, 700)
    assert "your own answer, given after feedback" in get_screen_text(screen)
    answer = study.state.get_uncorrected_answer("E1", "flow")
    assert answer.value == (550, 580, 700) and answer.saw_feedback and not answer.adopted


def test_small_edits_of_adopted_correction_add_up_to_own_answer(session_with_feedback, study):
    enter_answer(session_with_feedback, 400, 450, 500)
    low, median, high = press_button(session_with_feedback, "adopt").form.content.value
    adopted_flags = []
    for step in range(1, 6):
        enter_answer(session_with_feedback, low, median, high + 0.04 * step * (high - low))
        adopted_flags.append(study.state.get_valid_answer("E1", "flow").adopted)
    assert adopted_flags[0] and not adopted_flags[-1]


def test_withdraw_clears_screen_and_is_idempotent(study):
    for question_id in ("share", "flow"):
        study.answer("E1", question_id, (1, 2, 3))
    session = InterviewSession(study, "E1")
    withdraw = get_button_commands(session.handle_command(commands.GoToQuestion("share")))[
        "withdraw"
    ]
    session.handle_command(withdraw)
    screen = session.handle_command(withdraw)
    assert screen.form.question == "share" and read_saved_medians(study) == [2]
    assert (
        screen.form.content.is_empty
        and not parse_answer_table(screen)
        and "answer" not in screen.plots
    )


@pytest.mark.parametrize("rounded_off", [False, True])
def test_feedback_counts_misses_of_unadjusted_answers(rounded_off):
    study = ew.Study()
    for number, truth in enumerate([35, 38, 20, 36, 33]):
        study.add_question(f"q{number}", truth=truth)
    session = InterviewSession(study, "E1", feedback="after-each")
    for number in range(5):
        enter_answer(session, 10, 20, 30)
        if number >= 3:
            adopted = press_button(session, "adopt").form.content.value
            if rounded_off:
                enter_answer(session, *(value + 0.5 for value in adopted))
            assert adopted[-1] > 36
        screen = press_button(session, "lock")
        press_button(session, "next")
    assert "4 of 5 true values fell outside" in get_screen_text(screen)
    assert "outside the interval that you first gave" in get_screen_text(screen)
    screen = session.handle_command(commands.SetFeedbackSectionOpen("record", True))
    assert len(screen.plots["record"].y.ticks) == 5


def test_retyping_original_values_clears_adopted_flag():
    study = ew.space_debris()
    study.add_question("new")
    session = InterviewSession(study, "Expert 2")
    session.method = "normal"
    enter_answer(session, 10, 20, 30)
    low, median, high = press_button(session, "adopt").form.content.value
    enter_answer(session, low + 1, median, high)
    enter_answer(session, 10, median, 30)
    assert study.history().adopted.tolist()[-3:] == [True, True, False]


def test_adopted_values_are_rounded_and_reach_no_new_bound(session_with_feedback, study):
    session_with_feedback.handle_command(commands.GoToQuestion("share"))
    enter_answer(session_with_feedback, 0, 20, 99.9)
    low, median, high = press_button(session_with_feedback, "adopt").form.content.value
    assert low == 0 and 99.9 < high == round(high, 4) < 100 and median == round(median, 1)
    assert study.percentiles().loc["E1", "share"].tolist() == [0, median, high]


def test_undo_reverts_all_edits_of_one_gesture(study):
    session = InterviewSession(study, "E1")
    enter_answer(session, 1, 10, 40, gesture="first")
    for high in (2, 25, 250):
        enter_answer(session, 1, 10, high, gesture="second")
    assert press_button(session, "undo").form.content.value == (1, 10, 40)
    assert study.percentiles().to_numpy().tolist() == [[1, 10, 40]]


def test_undo_reverts_through_drafts_to_unanswered(study):
    session = InterviewSession(study, "E1")
    for values in [(3, None, 40), (3, 10, 40), (3, 20, 40)]:
        enter_answer(session, *values)
    history = []
    while "undo" in get_button_commands(session.screen):
        press_button(session, "undo")
        history.append((study.state.get_answer_status("E1", "depth"), read_saved_medians(study)))
    assert history == [("answered", [10]), ("draft", []), ("open", [])]


def test_draft_shows_last_finished_answer_and_empty_form_withdraws_answer(study):
    session = InterviewSession(study, "E1")
    enter_answer(session, 3, 10, 40)
    screen = enter_answer(session, 30, 10, 40)
    assert parse_answer_table(screen) == {
        "Last finished": (3, 10, 40)
    } and "still counts" in get_screen_text(screen)
    enter_answer(session, None, None, None)
    assert (
        read_saved_medians(study) == [] and study.state.get_answer_status("E1", "depth") == "open"
    )


def test_resume_restores_current_question_and_draft(study):
    session = InterviewSession(study, "E1")
    session.handle_command(commands.GoToQuestion("flow"))
    before = enter_answer(
        session, None, None, 9, typed=("1,200", "", "9"), rationale="Because"
    ).form
    assert InterviewSession(ew.Study(study.path), "E1").screen.form == before
    assert before.content == FormValues((None, None, 9), ("1,200", "", "9"), False, "Because")


def test_answer_locked_in_another_session_rejects_edit(study):
    first, second = (
        InterviewSession(ew.Study(study.path), "E1", feedback="after-each") for _ in "ab"
    )
    enter_answer(first, 3, 10, 40)
    press_button(first, "lock")
    screen = enter_answer(second, 12, 12.5, 13)
    assert "locked meanwhile" in get_screen_text(screen) and screen.form.content.value == (
        3,
        10,
        40,
    )
    assert read_saved_medians(study) == [10]


def test_completion_message_appears_only_on_closing_screen():
    study = ew.Study()
    study.add_question("jobs", cuts=[1, 2], layout="separate-pages")
    session = InterviewSession(study, "E1")
    screen = enter_answer(session, 0.2, None, None, None, None)
    assert "1 of its 5 ranges" in get_screen_text(
        screen
    ) and "every question" not in get_screen_text(screen)
    assert "review" not in get_button_commands(screen)
    assert "That is every question" in get_screen_text(press_button(session, "next"))
    assert "No answer contradicts another" in get_screen_text(press_button(session, "review"))


def test_closing_screen_links_to_remaining_questions(study):
    session = InterviewSession(study, "E1")
    enter_answer(session, 3, 10, 40)
    screen = session.handle_command(commands.GoToQuestion(None))
    assert "2 questions still to answer" in get_screen_text(
        screen
    ) and "answer or skip question 2" in get_screen_text(screen)
    assert press_button(session, "go share").form.question == "share"


def test_session_tracks_added_and_excluded_questions():
    study = ew.Study()
    session = InterviewSession(study, "E1")
    assert "no questions yet" in get_screen_text(session.screen)
    study.add_question("a"), study.add_question("b")
    assert session.handle_command(commands.RetrySavesAndReload()).form.question == "a"
    study.exclude(question="a", reason="Unclear")
    assert session.handle_command(commands.RetrySavesAndReload()).form.question == "b"
