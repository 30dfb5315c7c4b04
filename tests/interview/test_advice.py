"""Tests that the advice text agrees with the tables and plots, and is correct when applied."""

import re
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
lazy from scipy.optimize import linprog

import elicit_widgets as ew
from elicit_widgets.formatting import format_percentiles
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.question_views.intervals.ranges import describe_inconsistencies
from elicit_widgets.stats.correction_methods import METHODS
from elicit_widgets.ui import commands
from tests.helpers.screens import (
    enter_answer,
    get_screen_text,
    integrate_curve,
    list_screen_blocks,
    parse_answer_table,
)


def parse_advised_values(screen):
    text = get_screen_text(screen).replace("\u202f", "")
    low, high, median = map(
        float,
        re.search(r"try (\S+) to (\S+) as your \d+% interval, with (\S+) in the", text).groups(),
    )
    return low, median, high


def apply_advice(advice, percentiles):
    """Return the low and high values that result from applying `advice` to `percentiles`."""
    low, median, high = percentiles.T
    matches = [re.search(rf"{side} value ([\d.]+) times", advice) for side in ("low", "high")]
    low_factor, high_factor = (float(match[1]) if match else 1 for match in matches)
    return median - low_factor * (median - low), median + high_factor * (high - median)


@pytest.mark.parametrize("method", METHODS)
def test_advice_table_and_curve_show_same_values(method):
    session = InterviewSession(ew.space_debris(), "Expert 2")
    session.method = method
    for question in ("Q1", "Q2", "Q19"):
        screen = session.handle_command(commands.GoToQuestion(question))
        assert parse_advised_values(screen) == parse_answer_table(screen)["Corrected"]
        for name, values in parse_answer_table(screen).items():
            assert integrate_curve(screen, name, values) == pytest.approx([0.45, 0.45], abs=0.003)


def test_example_correction_extends_below_zero_and_states_expected_coverage():
    session = InterviewSession(ew.space_debris(), "Expert 2")
    session.show_methods = True
    assert parse_answer_table(session.screen)["Corrected"][0] < 0
    assert "about 85% of true values" in get_screen_text(session.screen)


def test_advice_on_real_studies_matches_table_and_is_rounded(real_studies):
    for name in ("ICE_2018", "tobacco", "ATCEP", "Hemophilia"):
        study = real_studies[name].copy()
        study.reveal(expert := study.experts[0])
        session = InterviewSession(study, expert)
        for question in study.questions:
            screen = session.handle_command(commands.GoToQuestion(question))
            if "Corrected" in parse_answer_table(screen):
                corrected = parse_answer_table(screen)["Corrected"]
                assert parse_advised_values(screen) == corrected[:: len(corrected) // 2]
            cells = str(
                [block for block in list_screen_blocks(screen) if not hasattr(block, "options")]
            )
            assert not re.search(r"\d{10}|e\+", cells), cells


def test_rounding_preserves_differences_between_years():
    assert format_percentiles([1996.2, 2033.7, 2064.6]) == ["1996", "2034", "2065"]


def test_close_percentiles_do_not_add_digits_to_others():
    assert format_percentiles([0.497777777777778, 99.9999999, 100])[0] == "0.498"


@pytest.mark.parametrize("method", METHODS)
def test_general_advice_achieves_claimed_coverage(debris_data, method):
    percentiles, truths = debris_data
    (advice,) = [
        s for s in ew.fit_correction(*debris_data, method=method).feedback() if "General" in s
    ]
    low, high = apply_advice(advice, percentiles)
    assert ((low <= truths) & (truths <= high)).sum() == 24 and "caught 24 of your 26" in advice


@given(st.integers(0, 10**6), st.integers(1, 60), st.sampled_from([0.1, 1, 4, 10_000]))
def test_general_advice_is_readable_and_correct_for_random_answers(seed, n, spread):
    rng = np.random.default_rng(seed)
    percentiles = rng.uniform(1, 4, (n, 3)) * [-1, 0, 1]
    truths = spread * rng.normal(size=n)
    advice = " ".join(ew.fit_correction(percentiles, truths).feedback())
    assert not re.search(r"e\+| 1 times", advice)
    if claim := re.search(r"would have caught (\d+) of", advice):
        low, high = apply_advice(advice, percentiles)
        assert 0.9 * n - 1e-9 <= ((low <= truths) & (truths <= high)).sum() == int(claim[1])


def test_general_advice_mentions_ratios_on_log_scale(debris_data):
    fit = ew.fit_correction(*map(np.exp, debris_data), scale="log")
    assert "ratio" in fit.feedback()[-2]


def test_single_large_miss_is_not_called_good_calibration():
    text = " ".join(ew.fit_correction([[-1, 0, 1]], [10]).feedback())
    assert "good calibration" not in text and "too far out to be bad luck" in text


@pytest.mark.parametrize(
    ("levels", "details", "values", "labels"),
    [
        ((0.05, 0.5, 0.95), {}, (3, 10, 40), "5% 45% 45% 5%"),
        ((0.05, 0.5, 0.95), {"bounds": (0, 100)}, (2, 20, 95), "5% 45% 45% 5%"),
        ((0.1, 0.5, 0.9), {"scale": "log"}, (1, 30, 100), "10% 40% 40% 10%"),
        ((0.05, 0.25, 0.5, 0.75, 0.95), {}, (1, 8, 9, 15, 40), "5% 20% 25% 25% 20% 5%"),
    ],
)
def test_density_areas_match_probability_labels(levels, details, values, labels):
    study = ew.Study(levels=levels)
    study.add_question("q", **details)
    screen = enter_answer(InterviewSession(study, "E1"), *values)
    (texts,) = [series.texts for series in screen.plots["answer"].series if series.texts]
    areas = integrate_curve(screen, "Stated", [1e-300 if details else -1e9, *values, 1e9])
    assert " ".join(texts) == labels
    assert areas[1:-1] == pytest.approx(np.diff(levels), abs=0.003)
    # the axis truncates the tails
    assert areas[[0, -1]] == pytest.approx([levels[0]] * 2, abs=0.011)


def test_interval_sums_above_or_below_100_percent_are_reported():
    question = ew.Question("q", cuts=(1, 2, 3))
    (sentence,) = describe_inconsistencies(question, {"A": 0.7, "B": 0.8, "C": 0.6})
    assert "These add up to 210%" in sentence
    (sentence,) = describe_inconsistencies(question, {"AB": 0.1, "BCD": 0.2})
    assert "cover every possibility. These add up to only 30%" in sentence


@given(st.lists(st.one_of(st.none(), st.integers(0, 10)), min_size=9, max_size=9).filter(any))
def test_inconsistency_is_reported_if_and_only_if_answer_is_incoherent(tenths):

    names = ["ABCD"[a:b] for a, b in combinations(range(5), 2) if b - a < 4]
    answer = {name: n / 10 for name, n in zip(names, tenths, strict=True) if n is not None}
    members = [[letter in name for letter in "ABCD"] for name in [*answer, "ABCD"]]
    coherent = linprog(np.zeros(4), A_eq=members, b_eq=[*answer.values(), 1]).success
    sentences = describe_inconsistencies(ew.Question("q", cuts=(1, 2, 3)), answer)
    assert (sentences == ["No answer contradicts another."]) == coherent
    assert not re.search(r"[-−]\d", str(sentences))
