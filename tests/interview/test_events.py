"""Tests of event and four-step questions in an interview."""

import pytest

import elicit_widgets as ew
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.report import documents, results_export
from elicit_widgets.results.results import StudyResults
from elicit_widgets.ui import commands
from tests.helpers.screens import (
    enter_answer,
    get_button_commands,
    get_screen_text,
    press_button,
    serialize_screen,
)


@pytest.fixture
def session():
    """A session on a target event, after ten statements answered at 90%, of which seven are
    true.
    """
    study = ew.Study()
    for number in range(10):
        study.add_question(f"s{number}", kind="statement", truth=number < 7)
        study.answer("E1", f"s{number}", 0.9)
    study.add_question("thaw", kind="event")
    session = InterviewSession(study, "E1")
    session.handle_command(commands.GoToQuestion("thaw"))
    return session


def test_screen_is_independent_of_truths_before_lock(session):
    before = serialize_screen(enter_answer(session, 0.9))
    for number in range(10):
        session.study.edit_question(f"s{number}", truth=number >= 7)
    assert serialize_screen(session.handle_command(commands.RetrySavesAndReload())) == before


def test_event_feedback_describes_hit_rate_and_recalibration_can_be_adopted(session):
    press_button(session, "lock"), press_button(session, "confirm-lock")
    session.handle_command(commands.GoToQuestion("thaw"))
    screen = enter_answer(session, 0.9)
    assert "in 7 of 10 questions (70%). You gave it 90% on average" in get_screen_text(screen)
    (points,) = [series for series in screen.plots["answer"].series if series.label == "You"]
    assert (points.x[0], points.y[0]) == pytest.approx((0.9, 0.7))
    press_button(session, "adopt")
    (adopted,) = session.study.state.get_valid_answer("E1", "thaw").value
    assert 0.7 < adopted < 0.8 and "give-up" in get_button_commands(session.screen)


def test_truth_added_after_answer_is_scored(session):
    enter_answer(session, 0.002)
    session.study.edit_question("thaw", truth="no")
    assert ew.score_events(session.study).seeds.item() == 11


def test_four_step_form_shows_raw_and_standardized_ranges():
    study = ew.Study()
    study.add_question("q", kind="four-step", unit="km")
    screen = enter_answer(InterviewSession(study, "E1"), 4, 10, 6, 0.6)
    assert "than to be 60% sure, so your 90% interval is 3 km to 12 km" in get_screen_text(screen)


def test_recalibration_keeps_zero_probability_outcome_least_likely(session):
    session.study.add_question("cause", outcomes=["Power", "Silt", "Other"])
    press_button(session, "lock"), press_button(session, "confirm-lock")
    session.handle_command(commands.GoToQuestion("cause"))
    enter_answer(session, 0.999, 0.001, 0)
    suggestion = session.build_answer_view("cause").suggestion
    assert suggestion["Power"] > suggestion["Silt"] >= suggestion["Other"]


def test_anonymous_results_redact_expert_names_in_outcomes():
    study = ew.Study()
    study.add_question("q", outcomes=["Annika", "Bartholomew", "Other"], truth="Bartholomew")
    for expert in ("Annika", "Bartholomew"):
        study.answer(expert, "q", (0.5, 0.3, 0.2))
    study.edit_question("q", outcomes=["Other", "Bartholomew", "Annika"], answers="keep")
    results = StudyResults(study, anonymous=True)
    output = documents.render_report(results).decode() + str(
        results_export.build_result_sheets(results)
    )
    assert "Annika" not in output and "Bartholomew" not in output
    assert results.probability_panel.forecasts[:, 0].tolist() == [0.2, 0.3, 0.5]
    assert results.probability_panel.outcome_rows.happened.tolist() == [0, 1, 0]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("truth", ["<5%", "10%", "1,000", "None", "2"])
def test_numeric_looking_true_outcome_round_trips(tmp_path, truth, suffix):
    study = ew.Study()
    study.add_question("q", outcomes=[truth, "Other"], truth=truth)
    study.answer("E1", "q", (0.25, 0.75))
    ew.write(study, tmp_path / f"s{suffix}")
    assert ew.read(tmp_path / f"s{suffix}").questions == study.questions
