"""Tests of the calibration class: standings, hidden truths, nicknames and question sets."""

import io
import zipfile

import numpy as np
import pytest

import elicit_widgets as ew
from elicit_widgets.report.feedback_sheets import render_feedback_zip_and_lock_answers
from elicit_widgets.training.classroom import plots
from elicit_widgets.training.classroom.question_sets import (
    add_question_set,
    create_calibration_class_study,
)
from elicit_widgets.training.classroom.record import CalibrationClassResults, assign_nicknames
from elicit_widgets.training.classroom.session import create_interview_session
from elicit_widgets.ui import commands
from tests.helpers.pages import (
    get_page_text,
    list_page_labels,
    open_dashboard_page,
    press_buttons,
    select_option,
)
from tests.helpers.screens import enter_answer, get_screen_text, serialize_screen

MEMBERS = [f"Student {number}" for number in range(30)]


def open_class_page(study):
    return open_dashboard_page(study, "Class")


def simulate_answers(study, question, width, rng):
    """Answer `question` for every member. The error in the log of the median has SD 0.3."""
    for member in MEMBERS:
        if question.kind == "statement":
            answer = np.clip(0.4 + 0.2 * question.truth + rng.normal(0, 0.2), 0, 1)
        else:
            answer = question.truth * np.exp(rng.normal(0, 0.3) + np.array([-width, 0, width]))
        study.answer(member, question.id, answer)


@pytest.fixture(scope="module")
def class_study():
    """A class that is overconfident in set 1 and calibrated in set 2. Set 3 is not yet revealed."""
    study, rng = create_calibration_class_study(), np.random.default_rng(0)
    for number in range(24):
        options = {"scale": "log", "truth": 1234.5 + number}
        if number % 4 == 3:
            options = {"kind": "statement", "truth": number % 8 == 3}
        question = study.add_question(f"q{number}", section=f"Set {number // 8 + 1}", **options)
        study.open_questions(question.id)
        simulate_answers(study, question, 0.1 if number < 8 else 0.5, rng)
        if number < 16:
            study.reveal_to_all(question.id)
    return study


def test_standings_show_pool_and_improvement_with_nicknames(class_study):
    page = open_class_page(class_study)
    press_buttons(page, "Standings")
    text = get_page_text(page)
    assert "The pool beat 30 of its 30 members" in text and "Student" not in text
    first, second = (
        row[1] for row in plots.build_class_score_table(CalibrationClassResults(class_study))[1:]
    )
    rates = [int(cell.split()[0]) / 180 for cell in (first, second)]
    assert rates == pytest.approx([0.26, 0.9], abs=0.06)
    narrow, calibrated = (np.asarray(series.y) for series in page.figures["class 0"].series[1:])
    diagonal = np.linspace(0, 1, len(calibrated))
    assert np.abs(calibrated - diagonal).max() < 0.12 < np.abs(narrow - diagonal).max()
    totals = [
        int(row[2].replace("−", "-"))
        for row in plots.build_leaderboard(CalibrationClassResults(class_study))[1:]
    ]
    assert len(totals) == 10 and totals == sorted(totals, reverse=True)


def test_screens_and_sheets_are_independent_of_unrevealed_truths(class_study):
    def collect_output(study):
        page = open_class_page(study)
        question_text = get_page_text(page)
        press_buttons(page, "Standings")
        sheets = zipfile.ZipFile(io.BytesIO(render_feedback_zip_and_lock_answers(study)))
        assert len(sheets.namelist()) == 30 and not study.state.is_truth_revealed(MEMBERS[0], "q16")
        member_text = get_screen_text(create_interview_session(study, MEMBERS[0]).screen)
        return question_text, get_page_text(page), member_text, sheets.read("01 Student 0.html")

    other = class_study.copy()
    for number in range(16, 24):
        other.edit_question(f"q{number}", truth=1)
    assert collect_output(class_study.copy()) == collect_output(other)


def test_pooled_answer_is_independent_of_same_question_truth(class_study):
    other = class_study.copy()
    other.edit_question("q0", truth=5), other.edit_question("q3", truth=False)
    for question_id in ("q0", "q3"):
        assert CalibrationClassResults(other).pooled_answers[question_id] == pytest.approx(
            CalibrationClassResults(class_study).pooled_answers[question_id]
        )


def test_nicknames_are_unique_and_stable_across_rename():
    study = create_calibration_class_study()
    for number in range(400):
        study.add_expert(f"S{number}")
    before = assign_nicknames(study.state)
    study.rename_expert("S7", "Seven")
    assert (
        len(set(before.values())) == 400 and assign_nicknames(study.state)["Seven"] == before["S7"]
    )


def test_class_page_adds_asks_and_reveals_questions():
    study = create_calibration_class_study()
    page = open_class_page(study)
    select_option(page, "Or pick one", "What is the total area of Spain")
    press_buttons(page, "Add this question")
    select_option(page, "Ask for", "Both")
    press_buttons(page, "Add a set of ten", "Ask and reveal")
    kinds = [question.kind for question in study.questions.values() if question.section == "Set 2"]
    assert kinds.count("statement") == kinds.count("percentiles") == 5
    member = create_interview_session(study, "Student")
    press_buttons(page, "Start Set 1")
    assert "Spain" in member.handle_command(
        commands.RetrySavesAndReload()
    ).heading and "0 of 1 have" in get_page_text(page)
    assert "Check the unit" in get_screen_text(enter_answer(member, 0.3, 0.5, 0.7))
    assert "Check" not in get_screen_text(
        enter_answer(member, 3e5, 5e5, 7e5)
    ) and "504" not in get_page_text(page)
    press_buttons(page, "Reveal")
    assert "504\u202f800 km²" in get_page_text(
        page
    ) and "1 of 1 interval contained" in get_page_text(page)
    screen = member.handle_command(commands.RetrySavesAndReload())
    assert "You score 9" in get_screen_text(screen) and b"orrect" not in serialize_screen(screen)
    assert assign_nicknames(study.state)[
        "Student"
    ] in screen.title and "Start Set 2" in list_page_labels(page)


def test_exhausted_bank_adds_no_partial_set():
    study = create_calibration_class_study()
    with pytest.raises(ew.InputError, match="too few"):
        for _ in range(10):
            add_question_set(study, "statements", seed=1)
    assert len(study.questions) % 10 == 0 and len(study.questions) >= 60
