"""Tests of the pooling and recalibration of event forecasts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import elicit_widgets as ew
from elicit_widgets.stats.event_forecasts import (
    EventOutcomeRows,
    LogOddsRecalibration,
    pool_event_forecasts,
    to_log_odds,
)
from scripts.fit_events import (
    ECONOMISTS,
    REPLICATION,
    TRUE_FALSE,
    compute_brier_ratio,
    draw_panels,
    load_populations,
    recalibrate_expert,
)

random_seeds = st.integers(0, 10**6)
parametrize_forecasters = pytest.mark.parametrize(
    ("forecaster", "expert_count"), [(pool_event_forecasts, 5), (recalibrate_expert, 1)]
)


def create_binary_rows(truths, target_count):
    return EventOutcomeRows(
        np.arange(len(truths) + target_count), np.r_[truths, [np.nan] * target_count]
    )


def simulate_forecasts(random, question_count, expert_count):
    """Return probabilities by (question, expert), some of them 0 or 1, and the truths."""
    odds = random.normal(0, 2, question_count)
    noise = random.normal(size=(question_count, expert_count))
    probabilities = expit(random.uniform(0.3, 2) * (odds[:, None] + noise)).round(2)
    return probabilities, (random.random(question_count) < expit(odds)).astype(float)


@parametrize_forecasters
@given(random_seeds, st.lists(st.integers(1, 12), max_size=60), st.booleans())
def test_seeds_at_even_odds_leave_targets_at_the_mean(
    forecaster, expert_count, seed, row_counts, is_one_sided
):
    random = np.random.default_rng(seed)
    happened, blocks = [], []
    for row_count in row_counts:
        outcome_count = max(row_count, 2)
        outcome_index = 0 if is_one_sided else random.integers(outcome_count)
        happened += [index == outcome_index for index in range(row_count)]
        blocks.append(np.full((row_count, expert_count), 1 / outcome_count))
    binary_targets = np.r_[simulate_forecasts(random, 6, expert_count)[0], [[0] * expert_count]]
    targets = np.r_[binary_targets, random.dirichlet([1, 1, 1], expert_count).T]
    sizes = [*row_counts, *[1] * len(binary_targets), 3]
    rows = EventOutcomeRows(
        np.repeat(np.arange(len(sizes)), sizes), np.r_[happened, [np.nan] * len(targets)]
    )
    result = forecaster(rows, np.concatenate([*blocks, targets]))
    assert result[len(happened) :] == pytest.approx(targets.mean(1), abs=1e-12)


@parametrize_forecasters
@given(random_seeds, st.integers(1, 40))
def test_seeds_at_even_odds_add_nothing_to_other_seeds(forecaster, expert_count, seed, added_count):
    probabilities, truths = simulate_forecasts(np.random.default_rng(seed), 20, expert_count)
    expected = forecaster(create_binary_rows(truths[:12], 8), probabilities)
    rows = create_binary_rows(np.r_[np.ones(added_count), truths[:12]], 8)
    result = forecaster(rows, np.r_[np.full((added_count, expert_count), 0.5), probabilities])
    assert result[added_count:] == pytest.approx(expected, abs=1e-12)


@parametrize_forecasters
@given(random_seeds, st.integers(1, 30))
def test_seeds_near_even_odds_move_targets_little(forecaster, expert_count, seed, seed_count):
    random = np.random.default_rng(seed)
    targets, _ = simulate_forecasts(random, 20, expert_count)
    rows = create_binary_rows(random.integers(2, size=seed_count), 20)
    for distance in (1e-2, 1e-4):
        seeds = 0.5 + distance * random.uniform(-1, 1, (seed_count, expert_count))
        result = forecaster(rows, np.r_[seeds, targets])
        assert result[seed_count:] == pytest.approx(targets.mean(1), abs=3 * distance)


@parametrize_forecasters
@given(random_seeds, st.integers(0, 25), st.sampled_from([0.5, 1]))
def test_complementing_questions_complements_their_results(
    forecaster, expert_count, seed, seed_count, complemented_share
):
    random = np.random.default_rng(seed)
    probabilities, truths = simulate_forecasts(random, seed_count + 8, expert_count)
    probabilities[:, 1:][random.random((len(truths), expert_count - 1)) < 0.2] = np.nan
    rows = create_binary_rows(truths[:seed_count], 8)
    flips = random.random(len(truths)) < complemented_share
    result = forecaster(
        rows._replace(happened=np.abs(flips - rows.happened)),
        np.abs(flips[:, None] - probabilities),
    )
    assert np.abs(flips - result) == pytest.approx(forecaster(rows, probabilities), abs=1e-9)


@parametrize_forecasters
@pytest.mark.parametrize("seed_count", [1, 12, 200])
def test_under_confidence_on_seeds_leaves_one_percent_unchanged(
    forecaster, expert_count, seed_count
):
    seeds = np.random.default_rng(0).uniform(0.6, 0.95, (seed_count, expert_count))
    targets = np.tile([[0.01], [0.99], [0.7]], expert_count)
    result = forecaster(create_binary_rows(np.ones(seed_count), 3), np.r_[seeds, targets])
    assert result[-3:-1] == pytest.approx([0.01, 0.99])
    assert seed_count == 1 or result[-1] > 0.73


@parametrize_forecasters
@pytest.mark.parametrize(("seed_probability", "is_moved"), [(0.7, False), (0.99, True)])
def test_over_confidence_moves_one_percent_only_if_the_seeds_were_as_extreme(
    forecaster, expert_count, seed_probability, is_moved
):
    probabilities = np.tile(np.r_[[seed_probability] * 20, 0.01][:, None], expert_count)
    result = forecaster(create_binary_rows(np.arange(20) % 2, 1), probabilities)[-1]
    assert result > 0.05 if is_moved else result == pytest.approx(0.01)


@given(st.floats(0.01, 50), st.floats(0, 4))
def test_recalibration_keeps_the_order_of_probabilities(slope, extent):
    probabilities = expit(np.linspace(-12, 12, 500))
    rows = create_binary_rows([], len(probabilities))
    result = LogOddsRecalibration(slope, extent).apply(
        rows, probabilities, to_log_odds(probabilities)
    )
    assert (np.diff(result) > 0).all() and result[0] > 0 and result[-1] < 1


@pytest.mark.parametrize("seed_count", range(7))
def test_predictive_pool_keeps_target_mean_when_seeds_are_at_fifty_percent(seed_count):
    study = ew.Study()
    for index in range(seed_count + 1):
        study.add_question(f"q{index}", kind="event", truth=True if index else None)
        for expert, probability in (("A", 0.02), ("B", 0.08)):
            study.answer(expert, f"q{index}", 0.5 if index else probability)
    assert ew.pool(study, "predictive").probabilities["q0"] == pytest.approx(0.05)


def test_brier_ratios_on_real_forecasts_meet_thresholds(shared_directory):
    populations = load_populations(shared_directory)
    panels = draw_panels(populations, TRUE_FALSE, 300)
    assert compute_brier_ratio(panels, pool_event_forecasts, 20) <= 0.69
    experts = draw_panels(populations, TRUE_FALSE, 300, expert_count=1)
    assert compute_brier_ratio(experts, recalibrate_expert, 20) <= 0.9
    for names, max_ratio in ((ECONOMISTS, 1.015), (REPLICATION, 1)):
        for name in names:
            panels = draw_panels(populations, name, 300)
            for seed_count in (5, 20):
                assert compute_brier_ratio(panels, pool_event_forecasts, seed_count) <= max_ratio
