"""Tests of the calibration trainer, its question bank and its scoring rule."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import elicit_widgets as ew
from elicit_widgets.training.question_bank import find_built_in_question, read_question_bank
from elicit_widgets.training.scoring import compute_percentile_points
from elicit_widgets.training.trainer import TrainingSession
from elicit_widgets.ui import commands
from elicit_widgets.widgets import document
from tests.helpers.screens import enter_answer, get_button_commands, get_screen_text, press_button


def answer_questions(training, question_count):
    for _ in range(question_count):
        enter_answer(training, 1, 20, 80)
        if "insist" in get_button_commands(press_button(training, "lock")):
            press_button(training, "insist")
        if "draw" in get_button_commands(training.screen):
            press_button(training, "draw")


def test_built_in_bank_is_large_varied_and_sourced():
    entries = [entry for entry in read_question_bank(None) if entry.question.kind == "percentiles"]
    assert (
        len({entry.question.text for entry in entries})
        == len({entry.question.id for entry in entries})
        >= 150
    )
    assert max(Counter(entry.topic for entry in entries).values()) <= 20
    assert all(entry.question.unit and len(entry.source) > 20 for entry in entries)
    assert np.ptp(np.log10([abs(entry.question.truth) for entry in entries])) > 8


@pytest.mark.parametrize("details", [{"scale": "log"}, {"bounds": (0, 1000)}, {}])
def test_calibrated_ranges_outscore_wide_narrow_and_shifted_ranges(details):
    truths = 10 * np.exp(0.5 * norm.ppf(np.linspace(0.002, 0.998, 250)))
    levels = (0.05, 0.5, 0.95)

    def compute_mean_score(spread, centre=10):
        values = centre * np.exp(spread * norm.ppf(levels))
        return np.mean(
            [
                compute_percentile_points(ew.Question("q", truth=t, **details), values, levels)
                for t in truths
            ]
        )

    assert compute_mean_score(0.5) > max(
        compute_mean_score(0.25),
        compute_mean_score(1),
        compute_mean_score(2.5),
        compute_mean_score(0.5, 15),
    )


def test_progress_resumes_by_sets_without_repeats(tmp_path):
    bank = read_question_bank(None)
    answer_questions(TrainingSession(ew.Study(tmp_path / "me.elicit"), bank, 0), 7)
    resumed = TrainingSession(ew.Study(tmp_path / "me.elicit"), bank, 0)
    answer_questions(resumed, 6)
    assert len(resumed.score_locked_answers()) == 13
    (sets,) = resumed.screen.panels["detail"]
    assert [row[1].split()[2] for row in sets.rows[1:]] == ["10", "3"]


def test_trainer_exhausts_custom_bank_and_rejects_non_training_study(study):
    trainer = ew.Trainer(bank=pd.DataFrame({"question": ["a", "b", "c"], "truth": [5, 90, None]}))
    answer_questions(trainer.model, 2)
    assert {name: hit for name, (hit, *_) in trainer.model.score_locked_answers().items()} == {
        "a": True,
        "b": False,
    }
    assert "last question" in get_screen_text(trainer.model.screen)
    with pytest.raises(ew.InputError, match="not a trainer's"):
        ew.Trainer(study.path)


def test_trainer_supports_method_and_what_if_but_offers_no_correction():
    training = ew.Trainer(bank=ew.space_debris(), seed=0).model
    answer_questions(training, 3)
    training.method, training.show_methods = "normal", True
    screen = enter_answer(training, 10, 20, 30)
    assert " try " not in get_screen_text(screen) and "θ" in str(screen.panels["methods"])
    assert "outside your 90% interval" in get_screen_text(press_button(training, "lock"))
    before = training.score_locked_answers()
    training.what_if = True
    assert (
        "inside your 90% interval" in get_screen_text(enter_answer(training, 1, 5, 9))
        and training.score_locked_answers() != before
    )
    training.what_if = False
    assert training.score_locked_answers() == before


def test_trainer_saves_at_first_answer_and_resumes_automatically(tmp_path):
    first, second = ew.Trainer(seed=1).model, ew.Trainer(seed=2).model
    assert not list(tmp_path.iterdir())
    answer_questions(first, 2), answer_questions(second, 1)
    enter_answer(first, 2, 30, 70)
    resumed = ew.Trainer().model
    assert (
        resumed.score_locked_answers() == first.score_locked_answers()
        and resumed.screen.form == first.screen.form
    )
    assert first.expert != second.expert and first.study.path != second.study.path
    assert isinstance(document._create_study_file_view(first.study.path, ""), ew.Trainer)
    first.handle_command(commands.ContinueTrainingInFile("j.smith"))
    assert first.study.path.name == "j.smith.elicit" and not first.score_locked_answers()
    first.handle_command(commands.ContinueTrainingInFile("my-training"))
    assert first.score_locked_answers() == resumed.score_locked_answers()


def create_single_question_session(question_id):
    return TrainingSession(
        ew.Study(),
        [entry for entry in read_question_bank(None) if entry.question.id == question_id],
        0,
    )


def test_likely_unit_error_shows_warning_before_scoring():
    training = create_single_question_session("People Ireland")
    assert "in millions" in training.screen.heading
    enter_answer(training, 2e6, 3e6, 5e6)
    assert (
        "Check the unit" in get_screen_text(press_button(training, "lock"))
        and not training.score_locked_answers()
    )
    assert "Check" not in get_screen_text(enter_answer(training, 2, 3, 5))
    assert "You score 8" in get_screen_text(press_button(training, "lock"))


def test_uninformative_range_scores_below_near_miss_and_baseline():
    def compute_points(question, values):
        return compute_percentile_points(
            question, values, (0.05, 0.5, 0.95), find_built_in_question(question).baseline_loss
        )

    for entry in read_question_bank(None):
        if (question := entry.question).kind == "percentiles" and question.truth > 0:
            low, high = question.limits
            uninformative = (low + 0.1, question.truth, high - 1)
            if question.log:
                uninformative = np.array([1e-8, 1, 1e8]) * question.truth
            near_miss = np.array([0.88, 0.93, 0.98]) * question.truth
            assert compute_points(question, uninformative) < min(
                compute_points(question, near_miss) - 20, 10
            ), question.id
    assert (
        compute_points(
            create_single_question_session("Jobless 1975").visible_questions[0], (0.1, 8, 99)
        )
        < -100
    )


def test_statements_match_data_and_never_disclose_later_questions():
    entries = read_question_bank(None)
    truths = {entry.question.id: entry.question.truth for entry in entries}
    statements = [entry for entry in entries if entry.question.kind == "statement"]
    for entry in statements:
        first = entry.question.id.split(" or ")[0]
        assert entry.question.truth == (
            truths[first] == max(truths[fact_id] for fact_id in entry.fact_ids)
        )
    assert (
        len(statements) >= 60
        and 0.35 < np.mean([entry.question.truth for entry in statements]) < 0.65
    )
    training = TrainingSession(ew.Study(), entries, 0)
    training.handle_command(commands.SetQuestionMix("statements"))
    enter_answer(training, 0.8)
    is_true = training.visible_questions[-1].truth
    assert f"You score {84 if is_true else -156} points" in get_screen_text(
        press_button(training, "lock")
    )
    training.handle_command(commands.SetQuestionMix("both"))
    while "draw" in get_button_commands(training.screen) or "pass" in get_button_commands(
        training.screen
    ):
        training.handle_command(commands.ReplaceQuestion(training.current_question_id))
    facts = [
        fact
        for question in training.visible_questions
        for fact in find_built_in_question(question).fact_ids
    ]
    assert len(facts) == len(set(facts))
