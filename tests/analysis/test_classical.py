import itertools
import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import elicit_widgets as ew
from elicit_widgets.stats.scores import compute_exact_calibration
from tests.helpers.panels import copy_study_without, create_random_study

BIN_PROBABILITIES = np.array([0.05, 0.45, 0.45, 0.05])


def create_study_with_bin_counts(*counts):
    """Return a one-expert study with `counts` truths in the four interpercentile bins."""
    study = ew.Study()
    # Truths 1 to 3 equal the stated percentiles.
    for index, truth in enumerate(np.repeat([1, 2, 3, 4], counts)):
        study.add_question(f"q{index}", truth=truth)
        study.answer("E", f"q{index}", (1, 2, 3))
    return study


@pytest.mark.parametrize(
    ("counts", "expected"), [((1, 4, 4, 1), 0.828), ((1, 6, 2, 1), 0.395), ((1, 6, 5, 1), 0.928)]
)
def test_calibration_matches_worked_examples(counts, expected):
    row = ew.score(create_study_with_bin_counts(*counts)).loc["E"]
    assert row.calibration == pytest.approx(expected, abs=5e-4)
    assert tuple(row.iloc[-4:]) == counts


def test_information_matches_table_2():
    study = ew.Study()
    study.add_question("q", truth=50, intrinsic_range=(0, 100))
    for expert_id, answer in enumerate([(5, 15, 25), (40, 50, 60), (15, 17, 75), (30, 50, 70)]):
        study.answer(expert_id, "q", answer)
    assert ew.score(study).information.tolist() == pytest.approx(
        [1.218, 1.146, 1.151, 0.551], abs=5e-4
    )


@pytest.mark.parametrize(
    "probabilities", [BIN_PROBABILITIES, np.array([0.1, 0.15, 0.25, 0.25, 0.25])]
)
def test_exact_calibration_matches_enumeration(probabilities):
    counts = np.array(
        [
            combination
            for combination in itertools.product(range(8), repeat=len(probabilities))
            if sum(combination) == 7
        ]
    )
    statistic = stats.entropy(counts, probabilities, axis=1)
    expected = (statistic >= statistic[:, None] - 1e-9) @ stats.multinomial.pmf(
        counts, 7, probabilities
    )
    assert compute_exact_calibration(counts.astype(float), probabilities) == pytest.approx(expected)


def test_calibration_does_not_underflow_and_power_scales_sample_size():
    study = create_study_with_bin_counts(0, 0, 0, 30)
    assert ew.score(study).calibration.item() == pytest.approx(
        stats.chi2.sf(60 * math.log(20), 3), rel=1e-9, abs=0
    )
    assert ew.score(study, power=0.1).calibration.item() == pytest.approx(
        stats.chi2.sf(6 * math.log(20), 3)
    )


def test_incomplete_expert_gets_zero_weight_and_leaves_calibration_unchanged():
    study = create_random_study(0)
    before = ew.score(study)
    study.answer("late", "q0", study.percentiles().iloc[0])
    after = ew.score(study)
    assert after.calibration[before.index].tolist() == before.calibration.tolist()
    assert after.incomplete["late"] and after.weight["late"] == 0
    assert ew.pool(study, "score").weights["late"] == 0 < ew.pool(study, "equal").weights["late"]


@given(st.integers(0, 10**6))
def test_single_expert_pool_equals_expert(seed):
    study = create_random_study(seed, integer_values=True)
    pool, row = ew.pool(study, {"E1": 3}), ew.score(study).loc["E1"]
    assert pool.percentiles.to_numpy().tolist() == study.percentiles().loc["E1"].to_numpy().tolist()
    assert (pool.calibration, pool.information) == (row.calibration, row.information)


@given(st.integers(0, 10**6), st.sampled_from(["equal", "global", "item", "score"]))
def test_pool_equals_weighted_mixture(seed, weights):
    study = create_random_study(seed, missing_rate=0.2)
    pool = ew.pool(study, weights)
    assert pool.question_weights.sum(axis=1).tolist() == pytest.approx([1] * len(pool.percentiles))
    question_id = pool.percentiles.index[0]
    expert_weights, points = (
        pool.question_weights.loc[question_id],
        pool.percentiles.loc[question_id],
    )
    components = (
        weight * ew.pool(study, {expert_id: 1}).distribution(question_id).cdf(points)
        for expert_id, weight in expert_weights.items()
        if weight
    )
    assert sum(components) == pytest.approx(study.levels)
    assert pool.distribution(question_id).ppf(study.levels) == pytest.approx(points.tolist())


@pytest.mark.parametrize("weights", ["global", "item", "score", "equal"])
@pytest.mark.parametrize("kind", ["questions", "experts"])
def test_robustness_matches_study_without_excluded_ids(kind, weights):
    study = create_random_study(3, seed_count=6, missing_rate=0.25)
    for row in ew.robustness(study, kind, 2, weights, "optimal").itertuples():
        pool = ew.pool(copy_study_without(study, row.ids), weights, "optimal")
        assert (row.calibration, row.information) == pytest.approx(
            (pool.calibration, pool.information)
        )


def test_cross_validation_matches_hiding_each_truth():
    study = create_random_study(5, seed_count=8, target_count=0)
    covered = []
    for question_id, question in study.questions.items():
        hidden = study.copy()
        hidden.edit_question(question_id, truth=None)
        low, _, high = ew.pool(hidden, "item", "optimal").percentiles.loc[question_id]
        covered.append(low <= question.truth <= high)
    assert ew.cross_validate(study).coverage["item, optimised"] == np.mean(covered)
    assert ew.cross_validate(study, 4, splits=20).equals(ew.cross_validate(study, 4, splits=20))


def test_answer_on_bound_gives_finite_information_and_bounded_samples():
    study = ew.Study()
    study.add_question("q", bounds=(0, 100), truth=0)
    study.answer("A", "q", (0, 10, 99))
    pool = ew.pool(study, "global")
    draws = pool.sample(4000, seed=1)["q"]
    assert 0 < pool.information < np.inf and draws.between(0, 100).all()
    assert draws.equals(pool.sample(4000, seed=1)["q"])
    assert draws.median() == pytest.approx(10, rel=0.3)
    assert pool.distribution("q").cdf([-1, 0, 100]).tolist() == pytest.approx([0, 0.05, 1])


def test_pool_reports_question_without_weighted_expert():
    study = create_random_study(0)
    study.add_question("extra")
    study.answer("E0", "extra", (1, 2, 3))
    pool = ew.pool(study, {"E1": 1})
    assert "extra" not in pool.percentiles.index and "answered extra" in pool.notes[0]


def test_optimized_pool_notes_score_below_best_expert(real_studies):
    assert "below the best expert" in ew.pool(real_studies["Hemophilia"], alpha="optimal").notes[0]


def test_score_omits_excluded_experts_and_questions():
    study = create_random_study(1)
    expected = ew.score(copy_study_without(study, ["E0", "q1"]))
    study.exclude(expert="E0", reason="Wrote the questions")
    study.exclude(question="q1", reason="Ambiguous")
    assert ew.score(study).equals(expected)


def test_correlation_is_unit_invariant():
    study = create_random_study(2, include_log_scale=False)
    for (_, question_id), values in study.percentiles().loc[["E0"]].iterrows():
        study.answer("twin", question_id, values)
    matrix = ew.correlation(study)
    assert matrix.loc["E0", "twin"] == pytest.approx(1) and matrix.loc["E0", "E1"] < 0.9


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"weights": "best"}, "weights must be"),
        ({"weights": {"nobody": 1}}, "unknown experts"),
        ({"weights": {"E0": -1}}, "negative"),
        ({"alpha": 1}, "No expert reaches"),
        ({"alpha": "best"}, "alpha must be"),
        ({"overshoot": 0}, "overshoot"),
    ],
)
def test_pool_rejects_invalid_settings(options, expected_message):
    with pytest.raises(ew.InputError, match=expected_message):
        ew.pool(create_random_study(0), **options)


def test_progress_callback_can_cancel_robustness():
    def cancel_run(fraction):
        if fraction > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ew.robustness(create_random_study(0), "experts", progress=cancel_run)


def test_pool_of_200_experts_and_200_questions_uses_under_500_mb():
    study = create_random_study(0, expert_count=200, seed_count=200, target_count=0)
    tracemalloc.start()
    assert len(ew.pool(study, "item", "optimal").percentiles) == 200
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500e6


def test_large_panel_quantile_search_matches_tabulation(monkeypatch):
    study = ew.simulated_workshop(120, 6, 2)
    options = [("global", "optimal"), ("item", 0.0), ("equal", 0.0)]
    searched = [ew.pool(study.copy(), *arguments).percentiles for arguments in options]
    monkeypatch.setattr("elicit_widgets.stats.mixture._MAX_TABULATED_EXPERTS", 1000)
    for arguments, actual in zip(options, searched, strict=True):
        assert actual.to_numpy() == pytest.approx(
            ew.pool(study.copy(), *arguments).percentiles.to_numpy()
        )
