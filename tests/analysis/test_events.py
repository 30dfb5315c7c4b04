import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import elicit_widgets as ew
from elicit_widgets.stats import event_forecasts
from elicit_widgets.stats.event_forecasts import EventOutcomeRows


def create_event_study(forecasts, truths, **question_options):
    """Return a study of event questions from `forecasts`, indexed by [question][expert]."""
    study = ew.Study()
    for index, (row, truth) in enumerate(zip(forecasts, truths, strict=True)):
        study.add_question(f"q{index}", kind="event", truth=truth, **question_options)
        for expert_index, probability in enumerate(row):
            if probability is not None:
                study.answer(f"E{expert_index}", f"q{index}", probability)
    return study


def test_event_scores_match_manual_calculation():
    (scores,) = ew.score_events(
        create_event_study([[0.9], [0.9], [0.2], [0.2]], [1, 0, 0, 0])
    ).itertuples()
    assert scores.brier == pytest.approx((0.01 + 0.81 + 0.04 + 0.04) / 4)
    assert scores.log_score == pytest.approx(-np.log([0.9, 0.1, 0.8, 0.8]).mean())
    # These equal Murphy's terms, since the observed rates (0 and 1/2) increase with the forecasts.
    assert scores.calibration == pytest.approx((0.4**2 + 0.2**2) / 2)
    assert (scores.resolution, scores.uncertainty) == pytest.approx((0.25**2, 0.25 * 0.75))


def test_two_named_outcomes_score_as_binary_event():
    named = create_event_study(
        [[(0.7, 0.3)], [(0.1, 0.9)]], ["Dry", "dry"], outcomes=["Dry", "Wet"]
    )
    binary_scores = ew.score_events(create_event_study([[0.7], [0.1]], [1, 1]))
    for column in ("brier", "log_score"):
        assert ew.score_events(named)[column].item() == pytest.approx(binary_scores[column].item())


@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=1, max_size=30))
def test_decomposition_sums_to_brier_score(forecasts):
    probabilities, outcomes = np.array(forecasts, dtype=float).T
    rows = EventOutcomeRows(np.arange(len(probabilities)), outcomes)
    calibration, resolution, uncertainty = event_forecasts.decompose_brier_score(
        rows, probabilities
    )
    assert min(calibration, resolution) > -1e-12
    assert calibration - resolution + uncertainty == pytest.approx(
        np.mean((probabilities - outcomes) ** 2)
    )


def test_interval_question_with_truth_is_scored_and_weighted():
    study = ew.Study()
    for question_id, truth in (("known", 7), ("unknown", None)):
        study.add_question(question_id, cuts=[5, 10], truth=truth)
    study.answer("Good", "known", {"A": 0.1, "B": 0.8, "C": 0.1})
    study.answer("Poor", "known", {"A": 0.7, "B": 0.2, "C": 0.1})
    study.answer("Good", "unknown", {"A": 0.8, "B": 0.1, "C": 0.1})
    study.answer("Poor", "unknown", {"A": 0.1, "B": 0.1, "C": 0.8})
    assert ew.score_events(study).rps.tolist() == pytest.approx([0.01, (0.49 + 0.01) / 2])
    pooled = ew.pool(study, "predictive").outcome_probabilities["unknown"]
    assert pooled.sum() == pytest.approx(1) and pooled["A"] > pooled["C"]
    assert ew.pool(study, {"Poor": 1}).outcome_probabilities["unknown", "C"] > 0.7


def test_event_pool_without_seeds_is_mean():
    assert ew.pool(
        create_event_study([[0.7, 0.4, None]], [None])
    ).probabilities.item() == pytest.approx(0.55)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("probability", [1e-4, 1e-6, 1 - 1e-4])
def test_pool_preserves_unanimous_rare_probability(seed, probability):
    rng = np.random.default_rng(seed)
    forecasts = [*rng.uniform(0.05, 0.95, (20, 6)).tolist(), [probability] * 6]
    study = create_event_study(forecasts, [*(rng.random(20) < 0.5).tolist(), None])
    pooled = ew.pool(study).probabilities.iloc[-1]
    assert min(pooled, 1 - pooled) == pytest.approx(min(probability, 1 - probability), rel=0.01)


def test_event_pool_favors_accurate_expert_and_is_symmetric():
    truths = [index % 2 for index in range(20)]
    forecasts = np.array(
        [[0.1 + 0.8 * truth, 0.6 - 0.2 * truth] for truth in truths] + [[0.8, 0.2]]
    )
    pool = ew.pool(create_event_study(forecasts.tolist(), [*truths, None]))
    mirror = ew.pool(
        create_event_study((1 - forecasts).tolist(), [*(1 - truth for truth in truths), None])
    )
    assert pool.weights["E0"] > 0.9 and pool.probabilities["q20"] > 0.8
    assert mirror.probabilities.tolist() == pytest.approx(1 - pool.probabilities)


def test_event_questions_do_not_affect_percentile_results():
    study = ew.simulated_workshop(4, 10, 1)
    before = ew.pool(study).percentiles, ew.score(study)
    study.add_question("thaw", kind="event", truth=True)
    study.add_question("which", outcomes=["a", "b", "c"])
    for expert in study.experts:
        study.answer(expert, "thaw", 0.7), study.answer(expert, "which", (0.33, 0.33, 0.33))
    assert ew.pool(study).percentiles.equals(before[0]) and ew.score(study).equals(before[1])
    assert ew.pool(study).outcome_probabilities["which"].tolist() == pytest.approx([1 / 3] * 3)


def test_shared_event_and_four_step_files_are_read(shared_directory):
    events = ew.read(shared_directory / "cases/binary-events.csv")
    assert ew.score_events(events).brier.tolist() == pytest.approx([0.09, 0.36])
    four_step_study = ew.read(shared_directory / "cases/idea-four-step.csv")
    assert four_step_study.percentiles().to_numpy().tolist() == [[3, 6, 12], [4, 6, 10]]
