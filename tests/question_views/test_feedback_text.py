"""Tests that the feedback on each kind of question quotes what the expert entered."""

import re

import pytest

import elicit_widgets as ew
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.report.feedback_sheets import render_feedback_and_lock_answers
from elicit_widgets.training.scoring import build_set_scores_table, describe_points, score_answer
from elicit_widgets.ui.commands import GoToQuestion
from tests.helpers.screens import get_screen_text, parse_answer_table

ROULETTE_OPTIONS = {"kind": "roulette", "cuts": [10, 20, 30], "bounds": (0, 40)}


def create_answered_session(value, **options):
    """Return a session on one question with the answer `value`, and any truth revealed."""
    study = ew.Study()
    study.add_question("q", "What is it?", **options)
    study.answer("E1", "q", value)
    if "truth" in options:
        study.reveal("E1")
    return InterviewSession(study, "E1")


@pytest.mark.parametrize(
    ("confidence", "truth", "expected"),
    [
        (0.6, 11, "outside the range that you gave (4 to 10) but inside your 90% interval"),
        (1, 9.9, "inside the range that you gave (4 to 10) but outside your 90% interval"),
        (0.6, 13, "(4 to 10) and outside your 90% interval (3 to 12)"),
        (0.9, 11, "outside the range that you gave (4 to 10)."),
    ],
)
def test_four_step_truth_message_names_both_intervals(confidence, truth, expected):
    session = create_answered_session((4, 10, 6, confidence), kind="four-step", truth=truth)
    assert expected in get_screen_text(session.screen)


def test_four_step_advice_is_restated_at_the_given_confidence():
    study = create_answered_session((4, 10, 6, 0.6), kind="four-step", truth=11).study
    study.add_question("target", kind="four-step")
    study.answer("E1", "target", (40, 100, 60, 0.45))
    screen = InterviewSession(study, "E1").handle_command(GoToQuestion("target"))
    low, median, high = parse_answer_table(screen)["Corrected"]
    pattern = r"Lowest ([\d.]+), Best guess ([\d.]+), Highest ([\d.]+), still 45% sure"
    fields = [float(text) for text in re.search(pattern, get_screen_text(screen)).groups()]
    assert fields == pytest.approx([(low + median) / 2, median, (median + high) / 2], rel=0.01)
    assert "To be 90% sure takes a wider range than to be 45% sure" in get_screen_text(screen)


def test_four_step_advice_for_count_has_whole_numbers():
    study = create_answered_session((4, 10, 6, 0.6), kind="four-step", truth=11).study
    study.add_question("target", kind="four-step", count=True)
    study.answer("E1", "target", (20, 61, 41, 0.7))
    screen = InterviewSession(study, "E1").handle_command(GoToQuestion("target"))
    assert re.search(r"Lowest \d+, Best guess \d+, Highest \d+, still", get_screen_text(screen))


def test_roulette_tail_probability_comes_only_from_chips():
    screen = create_answered_session((2, 10, 6, 2), **ROULETTE_OPTIONS).screen
    assert "2 of 20 chips (10%) above 30" in get_screen_text(screen)
    assert "1 in 100" not in get_screen_text(screen)
    assert parse_answer_table(screen) == {"From your chips": (5, 18, 35)}


def test_roulette_feedback_points_out_empty_tails():
    screen = create_answered_session((0, 3, 1, 0), **ROULETTE_OPTIONS).screen
    assert "rules out any value below 10 or above 30" in get_screen_text(screen)


@pytest.mark.parametrize(
    ("value", "options", "expected"),
    [
        (1, {"kind": "statement", "truth": False}, "false. You gave a probability of 100% that"),
        (0.125, {"kind": "event", "truth": False}, "not happen. You gave a probability of 12.5%"),
        ((0.7, 0.3), {"outcomes": ["A", "B"], "truth": "B"}, "“B”. You gave a probability of 30%"),
        ((2, 10, 6, 2), ROULETTE_OPTIONS | {"truth": 30}, "6 of 20 chips (30%) on “20 to 30”"),
        ((0.2, 0.8), {"kind": "histogram", "cuts": [5], "bounds": (0, 9), "truth": 1}, "20% on"),
        ({"A": 0.2, "B": 0.7}, {"cuts": [5], "truth": 5}, "70% to “more than 5”"),
    ],
)
def test_truth_message_quotes_entered_value(value, options, expected):
    assert expected in get_screen_text(create_answered_session(value, **options).screen)


@pytest.mark.parametrize(
    ("probability", "true_count", "question_count", "expected"),
    [
        (0.9, 5, 10, "Give less extreme probabilities"),
        (0.1, 5, 10, "Give less extreme probabilities"),
        (0.6, 10, 10, "Give more extreme probabilities"),
        (0.9, 8, 10, "Luck alone could explain"),
        (0.6, 0, 1, "too few answers to tell"),
        (0.5, 1, 2, "none was right or wrong"),
    ],
)
def test_event_conclusion_follows_hit_count(probability, true_count, question_count, expected):
    study = ew.Study()
    for index in range(question_count):
        study.add_question(f"s{index}", kind="statement", truth=index < true_count)
        study.answer("E1", f"s{index}", probability)
    assert expected in render_feedback_and_lock_answers(study, "E1").decode()
    assert expected in get_screen_text(InterviewSession(study, "E1").screen)


def test_feedback_sheet_quotes_four_steps():
    study = create_answered_session((4, 10, 6, 0.6), kind="four-step", truth=11).study
    sheet = render_feedback_and_lock_answers(study, "E1").decode()
    assert "60% sure of 4 to 10, with a best guess of 6. Scored as 3 / 6 / 12" in sheet


def test_set_table_counts_whole_answers_and_points_have_a_scale():
    question = ew.Study().add_question("s", kind="statement", truth=True)
    scores = [score_answer(question, (value,), (), None) for value in (0.8, 0.5, 0.2)]
    assert build_set_scores_table("", {"Set 1": scores})[1][1] == "1 of 2 (50%; expected 80%)"
    assert "84 points. A perfect answer scores 100" in describe_points(scores[0])
