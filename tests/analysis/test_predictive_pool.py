import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.stats import kstest, norm

import elicit_widgets as ew
from benchmarks.pools import compare_seed_counts, measure_duplication, summarize_duplication
from elicit_widgets.analysis.pools import POOLING_METHODS
from elicit_widgets.stats import predictive_pool
from elicit_widgets.stats.pool_answers import compute_trimmed_mean
from elicit_widgets.study.settings import POOLING_METHOD_NAMES
from scripts.fit_pool import SMALL_PANELS, TOO_WIDE, UNANIMOUS, PoolFitter
from scripts.populations import PROFESSIONAL_PANELS
from tests.helpers.panels import copy_study_without, create_random_study

RANDOM_SEEDS = st.integers(0, 10**6)
QUARTILES = (0.25, 0.5, 0.75)


def create_normal_study(
    seed, error_stds, seed_count=15, width=1.0, levels=(0.05, 0.5, 0.95), **options
):
    """Return a study with one expert per standard deviation in `error_stds`.

    `width` scales the stated intervals, and 1 makes the experts calibrated.
    """
    rng, study = np.random.default_rng(seed), ew.Study(levels=levels)
    for index in range(seed_count + 1):
        question_id = f"s{index}" if index < seed_count else "target"
        study.add_question(question_id, truth=100 if index < seed_count else None, **options)
        for expert_index, error_std in enumerate(error_stds):
            values = 100 + error_std * (rng.normal() + width * norm.ppf(levels))
            study.answer(f"E{expert_index}", question_id, values)
    return study


def pool_target(study):
    """Return the predictive pool's percentiles for the target question."""
    return ew.pool(study, "predictive").percentiles.loc["target"].to_numpy()


def test_every_pooling_method_is_implemented():
    assert set(POOLING_METHOD_NAMES) == set(POOLING_METHODS)


def test_predictive_pool_is_default_only_for_new_studies(tmp_path):
    study = ew.simulated_workshop(3, 5, 1)
    assert ew.pool(study).scheme == "predictive"
    study.save_as(tmp_path / "new.elicit")
    assert ew.Study(study.path).settings.weights == "predictive"
    for filename, expected in (("a.dtt", "global"), ("a.json", "global"), ("a.csv", "predictive")):
        ew.write(study, tmp_path / filename)
        assert ew.pool(ew.read(tmp_path / filename)).scheme == expected
    ew.merge(study, tmp_path / "a.json")
    assert study.settings.weights == "predictive"


def test_alpha_selects_classical_model():
    study = ew.simulated_workshop(5, 10, 1)
    assert ew.pool(study, alpha="optimal").title == "Global weights, optimised"
    assert ew.pool(study, "predictive", alpha="optimal").title == "Predictive weights"


def test_predictive_pool_weights_accurate_experts_higher():
    weights = ew.pool(create_normal_study(0, [1, 2, 4, 8]), "predictive").weights
    assert weights.is_monotonic_decreasing and weights.iloc[0] > 0.6
    assert weights.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "levels", [(0.05, 0.5, 0.95), (0.1, 0.5, 0.9), (0.05, 0.25, 0.5, 0.75, 0.95)]
)
@pytest.mark.parametrize("width", [1 / 3, 1, 2])
def test_predictive_pool_recalibrates_interval_width(levels, width):
    tables = [
        ew.cross_validate(create_normal_study(seed, [1, 1, 2], 20, width, levels))
        for seed in range(10)
    ]
    coverage = np.mean([table.coverage["predictive"] for table in tables])
    # Intervals that are too wide are only partly narrowed.
    max_excess = 0.16 if width > 1 else 0.13
    assert -0.06 < coverage - (levels[-1] - levels[0]) < max_excess


def test_pool_without_seeds_weights_equally_and_widens_single_expert():
    pool = ew.pool(create_normal_study(0, [1, 2, 3], seed_count=0), "predictive")
    assert pool.weights.tolist() == pytest.approx([1 / 3] * 3) and np.isnan(pool.calibration)
    single_expert_study = create_normal_study(0, [1], seed_count=0, sign="any")
    stated_percentiles, pooled = (
        single_expert_study.percentiles().to_numpy()[0],
        pool_target(single_expert_study),
    )
    width_factor = np.exp(predictive_pool.CONSTANTS.base + predictive_pool.CONSTANTS.few_experts)
    assert pooled == pytest.approx(
        stated_percentiles[1] + width_factor * (stated_percentiles - stated_percentiles[1]),
        rel=1e-3,
    )


@settings(max_examples=25)
@given(RANDOM_SEEDS, st.integers(1, 6), st.integers(0, 8), st.booleans())
def test_predictive_pool_is_valid_distribution_for_any_panel(
    seed, expert_count, seed_count, integer_values
):
    study = create_random_study(
        seed,
        expert_count,
        seed_count,
        4,
        missing_rate=0.3 if expert_count > 1 else 0,
        integer_values=integer_values,
    )
    pool = ew.pool(study, "predictive")
    assert pool.question_weights.sum(axis=1).tolist() == pytest.approx([1] * len(pool.percentiles))
    levels = np.array([1e-4, 0.05, 0.3, 0.5, 0.95, 0.9999])
    for question_id, percentiles in pool.percentiles.iterrows():
        curve = pool.distribution(question_id)
        assert (np.diff(percentiles) > 0).all() and percentiles.iloc[0] > 0
        assert curve.ppf(study.levels) == pytest.approx(percentiles.to_numpy(), rel=1e-8)
        assert curve.cdf(curve.ppf(levels[1:-1])) == pytest.approx(levels[1:-1], abs=1e-8)
        assert (np.diff(curve.ppf(levels)) > 0).all()


@pytest.mark.parametrize("weights", ["predictive", "equal"])
@pytest.mark.parametrize("scale", ["linear", "log"])
def test_pdf_and_samples_match_cdf(weights, scale):
    curve = ew.pool(create_normal_study(1, [1, 2, 4], scale=scale), weights).distribution("target")
    low, high = curve.ppf([0.1, 0.8])
    assert quad(curve.pdf, low, high, limit=400)[0] == pytest.approx(0.7, abs=1e-4)
    assert kstest(curve.rvs(20_000, 0), curve.cdf).statistic < 0.01


def test_predictive_pool_is_smooth_at_skewed_median_and_heavy_tailed():
    study = ew.Study()
    study.add_question("q", sign="any")
    study.answer("A", "q", (8, 10, 30))
    curve = ew.pool(study, "predictive").distribution("q")
    assert curve.pdf(10 - 1e-4) == pytest.approx(curve.pdf(10 + 1e-4), rel=1e-3)
    far, high = curve.ppf([0.999, 0.95]) - 10
    assert 2.5 < far / high < 7


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_predictive_pool_respects_bounds(scale):
    study = ew.Study()
    study.add_question("q", bounds=(0, 100), scale=scale)
    for expert_id, values in {"A": (60, 95, 100), "B": (0.01, 90, 99)}.items():
        study.answer(expert_id, "q", values)
    pool = ew.pool(study, "predictive")
    draws, curve = pool.sample(20_000)["q"], pool.distribution("q")
    assert draws.min() > 0 and draws.max() < 100 and pool.percentiles.iloc[0, -1] < 100
    assert curve.ppf([0, 1]).tolist() == [0, 100]
    assert curve.cdf([0, 100]) == pytest.approx([0, 1], abs=1e-15)


@settings(max_examples=15)
@given(RANDOM_SEEDS, st.floats(1e-9, 1e9))
def test_predictive_pool_is_unit_invariant(seed, factor):
    study = create_random_study(seed, 4, 6, 2, missing_rate=0.2)
    before = ew.pool(study, "predictive")
    expected, weights = before.percentiles.copy(), before.weights
    for question_id in expected.index[::3]:
        study.edit_question(question_id, answers="convert", factor=factor, unit="other")
        expected.loc[question_id] *= factor
    after = ew.pool(study, "predictive")
    assert after.percentiles.to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-7, abs=0)
    assert after.weights.to_numpy() == pytest.approx(weights.to_numpy())


@pytest.mark.parametrize(
    "outlier",
    [(9e4, 1e5, 1.1e5), (-1e9, 100, 1e9), (0.09, 0.1, 0.11), (1e99, 2e99, 3e99), (-5, 100, 1e6)],
)
@pytest.mark.parametrize("question", ["target", "s3"])
def test_predictive_pool_is_robust_to_one_outlier(outlier, question):
    study = create_normal_study(2, [2, 2, 2, 2, 2], width=0.6)
    before = pool_target(study)
    study.answer("E0", question, outlier)
    assert np.abs(pool_target(study) - before).max() < 0.2 * np.ptp(before)


def create_study_without_seeds(answers, **options):
    study = ew.Study()
    study.add_question("target", **options)
    for index, values in enumerate(answers):
        study.answer(f"E{index}", "target", values)
    return study


@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_unit_error_is_downweighted_and_reported(factor):
    valid_answers = [(10, 20, 30), (12, 22, 35), (8, 19, 33)]
    study = create_study_without_seeds(
        [*valid_answers, tuple(factor * value for value in valid_answers[0])]
    )
    assert pool_target(study) == pytest.approx(
        pool_target(create_study_without_seeds(valid_answers)), rel=0.2
    )
    assert "little weight: E3 on target" in ew.pool(study, "predictive").notes[-1]


def test_predictive_pool_keeps_minority_cluster():
    pool = ew.pool(
        create_study_without_seeds([(9, 10, 11)] * 5 + [(80, 100, 120)] * 3), "predictive"
    )
    assert 0.2 < 1 - pool.distribution("target").cdf(50) < 0.375 and pool.warnings == []


def test_badly_missed_seeds_keep_log_pool_finite():
    study = create_study_without_seeds([(1, 10, 100)] * 4, scale="log")
    for index in range(12):
        study.add_question(f"s{index}", truth=200)
        for expert in study.experts:
            study.answer(expert, f"s{index}", (90, 100, 110))
    low, _, high = pool_target(study)
    assert 1e-4 < low < 1 and 1000 < high < 1e5


def test_real_study_pools_are_increasing_and_keep_sign(real_studies):
    for study in real_studies.values():
        pooled = ew.pool(study, "predictive").percentiles
        min_stated = study.percentiles().iloc[:, 0].groupby("question").min()[pooled.index]
        assert (np.diff(pooled) > 0).all() and (pooled.iloc[:, 0][min_stated >= 0] >= 0).all()


def test_cross_validation_matches_hiding_each_truth():
    study = create_random_study(3, 4, 6, 0, missing_rate=0.2)
    covered = []
    for question_id, question in study.questions.items():
        hidden = study.copy()
        hidden.edit_question(question_id, truth=None)
        low, _, high = ew.pool(hidden, "predictive").percentiles.loc[question_id]
        covered.append(low <= question.truth <= high)
    assert ew.cross_validate(study).coverage["predictive"] == pytest.approx(np.mean(covered))


@pytest.mark.parametrize("leave_out", ["questions", "experts"])
def test_robustness_matches_pool_of_reduced_study(leave_out):
    study = create_random_study(4, 4, 6, 1)
    for case in ew.robustness(study, leave_out, weights="predictive").itertuples():
        assert case.combined == pytest.approx(
            ew.pool(copy_study_without(study, case.ids), "predictive").combined
        )


@pytest.mark.parametrize("weights", ["equal", "global", "item", "score"])
def test_quartile_answers_get_plausible_tails(weights):
    study = ew.Study(levels=QUARTILES)
    for question_id, truth in (("seed", 0.1), ("target", None)):
        study.add_question(question_id, truth=truth)
        for expert in "AB":
            study.answer(expert, question_id, norm.ppf(QUARTILES))
    curve = ew.pool(study, weights).distribution("target")
    assert curve.ppf([0.025, 0.25, 0.975]) == pytest.approx([-1.81, -0.674, 1.81], abs=0.01)
    assert (np.diff(curve.pdf([0, 1, 1.8])) < 0).all()
    textbook = ew.pool(study, weights, overshoot=0.1).distribution("target")
    assert textbook.ppf(0.975) == pytest.approx(0.796, abs=0.001)
    assert ew.score(study).equals(ew.score(study, overshoot=0.1))


def test_extended_quartiles_respect_bounds_and_intrinsic_range():
    study = ew.Study(levels=QUARTILES)
    study.add_question("bounded", bounds=(0, 10))
    study.add_question("fixed", intrinsic_range=(-1, 11))
    for question_id in study.questions:
        study.answer("A", question_id, (0, 5, 9))
        study.answer("B", question_id, (1, 2, 8))
    pool = ew.pool(study, "equal")
    assert pool.distribution("bounded").ppf([0, 1]).tolist() == [0, 10]
    assert pool.distribution("fixed").ppf([0, 1]).tolist() == [-1, 11]
    assert pool.distribution("bounded").ppf(0.97) < 10


def test_pool_notes_expert_with_missing_seeds():
    study = create_normal_study(0, [1, 2, 3], seed_count=10)
    assert ew.pool(study, "global").notes == []
    for index in range(5):
        study.answer("E2", f"s{index}", None)
    assert "E2 answered only 5 of 10 seed questions" in ew.pool(study, "global").notes[0]


def test_trimmed_mean_counts_edge_values_in_part_and_ignores_outliers():
    values = np.array([[1, 2, 4, 1e99, np.nan], [1e99, 1, 2, 4, 8], [3, *[np.nan] * 4]])
    assert compute_trimmed_mean(values)[:, 0] == pytest.approx([3, (1.5 + 4 + 6) / 2.5, 3])
    assert compute_trimmed_mean(np.array([[-1e99, 2, 1e99]]), tail_divisor=3) == 2


def build_signed_study(seed, expert_count, seed_count, levels, sign):
    """Simulate skewed answers under each kind of bound, and multiply every number by `sign`."""
    rng, study = np.random.default_rng(seed), ew.Study(levels=levels)
    for index in range(seed_count + 4):
        bounds = [(-np.inf, np.inf), (0, np.inf), (0, 500), (-np.inf, np.inf)][index % 4]
        offset = 10 if index % 4 == 3 else 0  # answers that straddle zero
        bounds = [None if np.isinf(bound) else bound for bound in sorted(sign * np.array(bounds))]
        truth = sign * (rng.uniform(1, 40) - offset) if index < seed_count else None
        study.add_question(f"q{index}", bounds=tuple(bounds), truth=truth)
        for expert in range(expert_count):
            values = np.cumsum(rng.uniform(0.1, 4, len(levels))) * rng.lognormal(0.5, 0.7)
            if (expert == 0 or rng.random() < 0.85) and values[-1] < 500:
                study.answer(f"E{expert}", f"q{index}", np.sort(sign * (values - offset)))
    return study


@settings(max_examples=25)
@given(
    RANDOM_SEEDS,
    st.integers(1, 7),
    st.integers(0, 8),
    st.sampled_from([(0.05, 0.5, 0.95), QUARTILES, (0.05, 0.25, 0.5, 0.75, 0.95)]),
)
def test_mirrored_inputs_give_the_mirrored_pool(seed, expert_count, seed_count, levels):
    original, mirrored = (
        ew.pool(build_signed_study(seed, expert_count, seed_count, levels, sign), "predictive")
        for sign in (1, -1)
    )
    expected = -original.percentiles.to_numpy()[:, ::-1]
    assert mirrored.percentiles.to_numpy() == pytest.approx(expected, rel=1e-7, abs=1e-9)
    assert mirrored.weights.to_numpy() == pytest.approx(original.weights.to_numpy())


def build_unanimous_study(seed_count, scale):
    """Return a study of five identical experts with truths at evenly spaced levels, and their
    answer.
    """
    study, values = ew.Study(), np.array([1e5, 1e6, 1e7] if scale == "log" else [60, 100, 140])
    scores = norm.ppf((np.arange(seed_count) + 0.5) / seed_count) / norm.ppf(0.95)
    truths = 1e6 * 10**scores if scale == "log" else 100 + 40 * scores
    for question_id, truth in {
        "target": None,
        **{f"s{i}": t for i, t in enumerate(truths)},
    }.items():
        study.add_question(question_id, scale=scale, truth=truth)
        for expert in "ABCDE":
            study.answer(expert, question_id, values)
    return study, values


@pytest.mark.parametrize("scale", ["linear", "log"])
@pytest.mark.parametrize(("seed_count", "max_ratio"), [(5, 1.35), (10, 1.15), (60, 1.15)])
def test_unanimous_calibrated_experts_keep_their_answer(seed_count, max_ratio, scale):
    study, stated_percentiles = build_unanimous_study(seed_count, scale)
    transform = np.log if scale == "log" else np.asarray
    pooled, stated_percentiles = transform(pool_target(study)), transform(stated_percentiles)
    assert abs(pooled[1] - stated_percentiles[1]) < 0.02 * np.ptp(stated_percentiles)
    assert 0.85 < np.ptp(pooled) / np.ptp(stated_percentiles) < max_ratio


@pytest.mark.parametrize(("seed_count", "max_ratio"), [(5, 2), (10, 1.3)])
def test_calibrated_log_question_keeps_its_mean(seed_count, max_ratio):
    pool = ew.pool(build_unanimous_study(seed_count, "log")[0], "predictive")
    lognormal_mean = 1e6 * np.exp((np.log(10) / norm.ppf(0.95)) ** 2 / 2)
    assert 0.6 < pool.sample(50_000)["target"].mean() / lognormal_mean < max_ratio


def test_pool_shifts_toward_truths():
    study, stated_percentiles = build_unanimous_study(10, "linear")
    for index in range(10):
        study.edit_question(f"s{index}", truth=120 + index)
    assert stated_percentiles[1] + 5 < pool_target(study)[1] < 130


@pytest.mark.parametrize("seed_count", [0, 6])
@pytest.mark.parametrize(
    "answers",
    [
        [(1e-99, 1, 1e100)],
        [(1e-99, 1e99, 1e100)] * 3,
        [(1e-99, 1e-98, 1e-97), (1e98, 1e99, 1e100)],
        [(1, 2, 3), (1, 2, 4), (1e-99, 1e-98, 1e100)],
    ],
)
def test_extreme_log_answers_give_finite_results(answers, seed_count):
    study = create_study_without_seeds(answers, scale="log")
    for index in range(seed_count):
        study.add_question(f"s{index}", scale="log", truth=[1e-99, 1e100][index % 2])
        for expert, values in zip(study.experts, answers, strict=True):
            study.answer(expert, f"s{index}", values)
    pool = ew.pool(study, "predictive")
    curve, percentiles = pool.distribution("target"), pool.percentiles.loc["target"].to_numpy()
    assert np.isfinite(percentiles).all() and (np.diff(percentiles, prepend=0) > 0).all()
    assert curve.cdf(percentiles) == pytest.approx(study.levels, abs=1e-6)
    assert np.isfinite(curve.pdf(percentiles)).all()
    assert np.isfinite(pool.sample(2000)["target"]).all()


def test_duplicated_expert_moves_the_pool_at_most_twice_as_far_as_equal_weights(real_studies):
    studies = [study for study in real_studies.values() if study.levels[0] == 0.05]
    summary = summarize_duplication(measure_duplication(studies))
    moves = summary.loc[["Mean", "Worst expert of a study, mean", "Worst expert of all"]]
    assert (moves.div(moves["equal"], axis=0) <= 2).all(axis=None)
    assert (summary.loc["Ratio to equal, median study"] <= 2).all()


def test_loss_falls_as_seeds_are_added(population_samples):
    losses = compare_seed_counts([sample for sample in population_samples if sample.group_id < 8])[
        "loss"
    ]
    # The tolerance is the sampling error of the random subsets, for a population of two panels.
    assert len(losses) == 7 and (np.diff(losses) < 0.015).all()
    assert (losses["All but one"] < losses["5"]).all() and (losses["5"] < losses["0"]).all()


def test_constants_meet_the_targets_with_each_seed_hidden(population_samples):
    """Check in sample only: benchmarks/pools.py also holds the constants out, which takes
    minutes.
    """
    fitting = PoolFitter(population_samples)
    results = fitting.summarize_populations(fitting.predict_percentiles(predictive_pool.CONSTANTS))
    del results[SMALL_PANELS], results[UNANIMOUS], results[TOO_WIDE]
    assert len(results) == 7
    for population, (coverage, loss) in results.items():
        max_loss = (
            0.88
            if population == PROFESSIONAL_PANELS
            else 0.96
            if "Epidemic" in population
            else 0.75
        )
        assert coverage >= 0.86 and loss <= max_loss, population
