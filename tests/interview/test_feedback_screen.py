"""Tests that each number in the percentile feedback can be reproduced from the same screen."""

import re

import numpy as np
import pytest

import elicit_widgets as ew
from elicit_widgets import launcher
from elicit_widgets.interview.example_session import ExampleSession
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.question_views.percentile_feedback import round_derived_percentiles
from elicit_widgets.stats.correction_methods import METHODS
from elicit_widgets.ui import blocks, commands
from tests.helpers.screens import (
    enter_answer,
    get_screen_text,
    integrate_curve,
    list_screen_blocks,
    parse_answer_table,
)


def parse_numbers(text):
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text.replace("\u202f", ""))]


def find_sentence_numbers(screen, pattern):
    (match,) = re.findall(pattern, get_screen_text(screen))
    return parse_numbers(match)


def get_table_rows(screen, first_header):
    (table,) = [
        block
        for block in list_screen_blocks(screen)
        if isinstance(block, blocks.Table) and block.rows[0][0] == first_header
    ]
    return table.rows[1:]


def simulate_session(seed, method):
    """Return a session on a random seed question of a simulated expert, with both sections open."""
    rng, study = np.random.default_rng(seed), ew.Study()
    scale, error_scale = ("linear", "log")[seed % 2], (0.3, 1, 3, 8)[seed // 2 % 4]
    for index in range(rng.integers(8, 35)):
        median, half_widths = rng.uniform(5, 7), rng.uniform(0.05, 0.15, 2)
        truth = median + error_scale * 0.06 * rng.normal()
        values = np.array([median - half_widths[0], median, median + half_widths[1], truth])
        *answer, truth = (np.exp(values) if scale == "log" else 100 * values).round(1).tolist()
        study.add_question(f"id{index}", f"Depth of well {index}?", truth=truth, scale=scale)
        study.answer("E1", f"id{index}", answer)
    study.reveal("E1")
    session = InterviewSession(study, "E1")
    session.handle_command(commands.GoToQuestion(f"id{rng.integers(8)}"))
    session.method, session.show_methods, session.show_record = method, True, True
    return session


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(8))
def test_sentences_agree_with_tables_and_curves(seed, method):
    screen = simulate_session(seed, method).screen
    stated, corrected = parse_answer_table(screen).values()

    record = [parse_numbers(f"{row[1]} {row[2]}") for row in get_table_rows(screen, "Question")]
    low, high, truth = np.transpose(record)
    miss_count = (truth < low).sum() + (truth > high).sum()
    headline = find_sentence_numbers(screen, r"\d+ of \d+ true values fell.*?typical")
    assert headline[:3] == [miss_count, len(record), 90]
    assert all(abs(typical - len(record) / 10) < 1 for typical in headline[3:])
    calibration = screen.plots["calibration"]
    stated_curve = calibration.series[2].x[1:-1:2]
    assert (np.abs(stated_curve - 0.5) > 0.45 + 1e-9).sum() == miss_count
    if "over-confident" in calibration.caption:
        assert miss_count > len(record) / 10
    if "grey band" in calibration.caption:
        band_low, band_high = np.reshape(calibration.series[0].x, (2, -1))[:, 1:-1:2]
        is_inside = ((band_low <= stated_curve) & (stated_curve <= band_high[::-1])).all()
        assert ("is inside" in calibration.caption) == is_inside

    assert parse_numbers(screen.plots["answer"].caption) == [90, stated[0], stated[2]]
    advice = find_sentence_numbers(screen, r"Going by.*?in the middle")
    assert advice == [corrected[0], corrected[2], 90, corrected[1]]
    assert integrate_curve(screen, "Corrected", corrected) == pytest.approx([0.45] * 2, abs=0.005)
    assert "Next time" not in get_screen_text(screen)

    parameters = [float(row[1]) for row in get_table_rows(screen, "Parameter")]
    to_axis_scale = np.log if screen.plots["answer"].x.kind == "log" else np.array
    if method != "normal":  # which makes the answer symmetric first
        spread_ratios = np.diff(to_axis_scale(corrected)) / np.diff(to_axis_scale(stated))
        assert spread_ratios == pytest.approx(parameters[1:], rel=0.06)


@pytest.mark.parametrize("seed", range(8))
def test_general_advice_example_matches_its_direction_and_calibration_curve(seed):
    session = simulate_session(seed, "predictive")
    screen = session.handle_command(commands.GoToQuestion(None))
    text, reading = get_screen_text(screen), screen.plots["calibration"].caption
    assert ("further apart" in text) == ("over-confident" in reading)
    assert ("closer together" in text) == ("under-confident" in reading)
    if "further apart" in text:
        new_low, new_high, low, high = find_sentence_numbers(
            screen, r"that would be .*? to \S+ instead of .*? to \S+"
        )
        assert new_high - new_low > high - low
        assert "aim" in text or new_low <= low < high <= new_high
        (truth,) = find_sentence_numbers(screen, r"the true value was \S+\)")
        assert not low <= truth <= high
        assert [low, high] in [parse_numbers(row[1]) for row in get_table_rows(screen, "Question")]


def create_session_with_truths(truths, answer=(230, 275, 340)):
    """Return a session on a target, where every question has `answer` and the seeds `truths`."""
    study = ew.Study()
    for index, truth in enumerate([*truths, None]):
        study.add_question(f"q{index}", **({} if truth is None else {"truth": truth}))
        study.answer("E1", f"q{index}", answer)
    study.reveal("E1")
    session = InterviewSession(study, "E1")
    session.show_methods = True
    session.handle_command(commands.GoToQuestion(f"q{len(truths)}"))
    return session


@pytest.mark.parametrize(
    ("truths", "level", "expected_share"),
    [((200, 220, 400), 0.05, 2 / 3), ((200, 220, 400), 0.95, 2 / 3), ((280,) * 8, 0.5, 0)],
)
def test_calibration_curve_gives_exact_share_of_truths(truths, level, expected_share):
    curve = create_session_with_truths(truths).screen.plots["calibration"].series[2]
    assert np.interp(level, curve.x, curve.y) == pytest.approx(expected_share)


def test_bias_is_reported_with_its_count_and_a_missed_example():
    session = create_session_with_truths((350, 360, 355, 345, 290, 300, 310, 320))
    count_text = "8 of 8 true values were above your middle value"
    assert count_text in session.screen.plots["calibration"].caption
    assert f"The middle moves up because {count_text}" in get_screen_text(session.screen)
    text = get_screen_text(session.handle_command(commands.GoToQuestion(None)))
    assert "aim higher" in text and "the true value was 345" in text


@pytest.mark.parametrize("seed_count", [1, 2])
def test_calibration_is_not_classified_from_fewer_than_three_seeds(seed_count):
    screen = create_session_with_truths((350,) * seed_count).screen
    for text in (get_screen_text(screen), screen.plots["calibration"].caption):
        assert "too few answers to tell" in text
        assert "over-confident" not in text and "is typical" not in text


@pytest.mark.parametrize("question_id", ["q1", "q5"])  # a left-out seed, and the target
def test_width_ratio_and_worked_calculation_match_corrected_row(question_id):
    session = create_session_with_truths((350, 360, 200, 345, 290))
    screen = session.handle_command(commands.GoToQuestion(question_id))
    assert "is typical of someone whose 90% means 90%" in get_screen_text(screen)
    stated, corrected = parse_answer_table(screen).values()
    (ratio,) = find_sentence_numbers(screen, r"\S+ times as wide")
    assert ratio == pytest.approx(np.ptp(corrected) / np.ptp(stated), abs=0.05)
    median, multiplier, spread, low = find_sentence_numbers(screen, r"the low value is .*?,")
    assert (low, median) == pytest.approx(corrected[:2], abs=0.5)
    assert median - multiplier * spread == pytest.approx(low, abs=1)


def test_density_has_no_spike_at_a_bound():
    study = ew.Study()
    study.add_question("q", bounds=(0, 40))
    plot = enter_answer(InterviewSession(study, "E1"), 0.3, 21, 39.5).plots["answer"]
    curve = plot.series[1]
    assert curve.x[np.argmax(curve.y)] == pytest.approx(21)
    assert "cut off at the limit" in plot.caption


@pytest.mark.parametrize(
    ("options", "values", "expected"),
    [
        ({"count": True}, (0.714, 20, 71.43), (1, 20, 71)),
        ({}, (0.3141, 5.52, 12.34), (0.3, 5.5, 12.3)),
        ({"bounds": (0, 100)}, (0.0123, 5.52, 12.34), (0.0123, 5.5, 12.3)),
        ({"scale": "log"}, (0.3141, 5.52, 12.34), (0.314, 5.52, 12.3)),
    ],
)
def test_derived_percentiles_have_no_false_precision(options, values, expected):
    assert round_derived_percentiles(values, ew.Study().add_question("q", **options)) == expected


def test_stated_curve_stays_readable_beside_much_wider_correction():
    screen = InterviewSession(ew.space_debris(), "Expert 2").screen
    stated, corrected = parse_answer_table(screen).values()
    plot = screen.plots["answer"]
    assert np.ptp(corrected) > 9 * np.ptp(stated)
    assert np.ptp(stated) > 0.2 * (plot.x.high - plot.x.low)
    labels = [text for series in plot.series for text in series.texts]
    assert {f"← from {corrected[0]}", f"to {corrected[2]} →"} <= set(labels)


def test_collapsed_sections_are_built_only_while_open_and_refit_on_edit():
    view = ew.Interview(ew.space_debris(), "Expert 2", show_methods=True)
    session = view.model
    session.what_if = True
    parameters = get_table_rows(session.screen, "Parameter")
    assert get_table_rows(enter_answer(session, -20, 1.1, 30), "Parameter") != parameters
    screen = session.handle_command(commands.SetFeedbackSectionOpen("methods", False))
    assert set(screen.plots) == {"answer", "calibration"}
    assert sum(isinstance(block, blocks.Table) for block in list_screen_blocks(screen)) == 1
    view.close()


def test_record_chart_labels_rows_by_number_and_wording():
    labels = simulate_session(0, "predictive").screen.plots["record"].y.ticks
    assert labels[1] == "2. Depth of well 1?"


def test_example_file_opens_as_example_until_it_is_changed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = ew.Study(launcher.prepare_study_file(None)[0])
    example = launcher.find_feedback_example(study)
    session = ExampleSession(study, example.attribution)
    assert "simulated" in session.screen.banner
    assert "11 of 20 true values" in get_screen_text(enter_answer(session, 230, 275, 340))
    assert launcher.find_feedback_example(study) is example
    study.add_question("mine")
    assert launcher.find_feedback_example(study) is None
