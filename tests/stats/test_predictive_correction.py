"""Tests of the predictive correction, and of invariants that all correction methods share."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import elicit_widgets as ew
from elicit_widgets.analysis.correction.hold_out import generate_half_splits
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.stats import predictive_correction
from elicit_widgets.stats.correction_methods import METHODS
from elicit_widgets.study.values import DEFAULT_LEVELS
from elicit_widgets.ui.commands import GoToQuestion
from scripts.fit_correction import CorrectionFitter
from scripts.populations import PROFESSIONAL_PANELS
from tests.helpers.screens import parse_answer_table, press_button

random_seeds = st.integers(0, 10**6)


def simulate_expert(seed, n, overconfidence=1.0, levels=(0.05, 0.5, 0.95), bias=0.0):
    random = np.random.default_rng(seed)
    medians, spreads = random.normal(0, 30, n), random.lognormal(size=n)
    truths = medians + spreads * (bias + overconfidence * random.normal(size=n))
    return medians[:, None] + spreads[:, None] * norm.ppf(levels), truths


def compute_median_widening(percentiles, truths, **options):
    corrected = ew.fit_correction(percentiles, truths, **options).apply(percentiles)
    return np.median(np.ptp(corrected, axis=1) / np.ptp(percentiles, axis=1))


@pytest.mark.parametrize(
    "levels", [(0.05, 0.5, 0.95), (0.1, 0.5, 0.9), (0.05, 0.25, 0.5, 0.75, 0.95)]
)
def test_correction_learns_width_multiplier(levels):
    for seed in range(20):
        assert (
            0.85
            <= compute_median_widening(*simulate_expert(seed, 200, 1, levels), levels=levels)
            <= 1.2
        )
        assert (
            compute_median_widening(*simulate_expert(seed, 200, 0.4, levels), levels=levels) < 0.6
        )
        assert (
            2.4
            < compute_median_widening(*simulate_expert(seed, 200, 3, levels), levels=levels)
            < 3.6
        )


def test_correction_learns_median_shift():
    fit = ew.fit_correction(*simulate_expert(0, 200, bias=2))
    assert fit.apply(norm.ppf([0.05, 0.5, 0.95])) == pytest.approx([0.36, 2, 3.64], abs=0.4)


def test_correction_without_seeds_reports_typical_expert():
    fit = ew.fit_correction([], [])
    low, median, high = fit.apply([90, 100, 110])
    assert low < 80 and median == 100 and high > 120
    assert "typical expert" in " ".join(fit.feedback()) and "typical expert" in repr(fit)


@given(random_seeds, st.integers(0, 15), st.floats(1e-9, 1e9))
def test_correction_is_invariant_to_unit(seed, n, factor):
    percentiles, truths = simulate_expert(seed, n + 1, 3)
    log = np.arange(n + 1) % 2 == 1
    percentiles[log], truths[log] = np.exp(percentiles[log] / 9), np.exp(truths[log] / 9)
    scale = np.where(log, "log", "linear")
    units = factor ** np.linspace(-1, 1, n + 1)[:, None]

    def correct_in_units(units):
        fit = ew.fit_correction(
            (percentiles * units)[:n], (truths * units[:, 0])[:n], scale=scale[:n]
        )
        return fit.apply(percentiles * units, scale=scale) / units

    assert correct_in_units(units) == pytest.approx(correct_in_units(units**0), rel=1e-6)


def correct_or_none(percentiles, truths, method, levels, bounds=None, scale="linear", sign=None):
    """Fit on the first rows of `percentiles` and correct them all. Return None for no solution."""
    seed_count = len(truths)
    options = {"method": method, "levels": levels, "bounds": bounds, "scale": scale}
    try:
        fit = ew.fit_correction(percentiles[:seed_count], truths, **options)
    except ew.InputError:
        return None
    with warnings.catch_warnings(action="ignore", category=ew.CorrectionNote):
        return fit.apply(percentiles, bounds=bounds, scale=scale, sign=sign)


@pytest.mark.parametrize("method", METHODS)
@given(
    seed=random_seeds,
    seed_count=st.sampled_from([0, 1, 4, 9, 12, 60]),
    levels=st.sampled_from([DEFAULT_LEVELS, (0.1, 0.25, 0.5, 0.75, 0.9)]),
    offset=st.sampled_from([0, 40, 200]),
    margins=st.tuples(*[st.sampled_from([0, 1, np.inf])] * 2),
    sign=st.sampled_from([None, "any"]),
)
def test_negated_inputs_give_the_mirrored_correction(
    method, seed, seed_count, levels, offset, margins, sign
):
    percentiles, truths = simulate_expert(seed, seed_count + 2, 3, levels, bias=1)
    percentiles = np.sort(
        percentiles + offset + np.random.default_rng(seed).normal(size=percentiles.shape)
    )
    truths = truths[:seed_count] + offset
    bounds = np.array([percentiles.min() - margins[0], percentiles.max() + margins[1]])
    expected = correct_or_none(percentiles, truths, method, levels, bounds, sign=sign)
    mirrored = correct_or_none(
        -percentiles[:, ::-1], -truths, method, levels, -bounds[::-1], sign=sign
    )
    if expected is None:
        assert mirrored is None
    else:
        assert -mirrored[:, ::-1] == pytest.approx(expected, rel=1e-9, abs=1e-9)


@given(random_seeds, st.integers(0, 15), st.sampled_from(list(METHODS)))
def test_reciprocal_log_inputs_give_the_reciprocal_correction(seed, seed_count, method):
    percentiles, truths = (
        np.exp(values / 9) for values in simulate_expert(seed, seed_count + 2, 3, bias=1)
    )
    truths = truths[:seed_count]
    expected = correct_or_none(percentiles, truths, method, DEFAULT_LEVELS, scale="log")
    mirrored = correct_or_none(
        1 / percentiles[:, ::-1], 1 / truths, method, DEFAULT_LEVELS, scale="log"
    )
    if expected is None:
        assert mirrored is None
    else:
        assert 1 / mirrored[:, ::-1] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("get_corrected", [ew.correct, lambda s: ew.corrected(s).percentiles()])
def test_a_negated_study_gives_the_mirrored_correction(get_corrected):
    percentiles, truths = simulate_expert(0, 10, 3, bias=1)
    tables = []
    for sign in (1, -1):
        study = ew.Study()
        for index, (values, truth) in enumerate(zip(percentiles + 90, truths + 90, strict=True)):
            bounds = (0, None) if sign == 1 else (None, 0)
            study.add_question(
                f"q{index}", truth=sign * truth, bounds=bounds if index % 2 else (None, None)
            )
            study.answer("A", f"q{index}", np.sort(sign * values))
        tables.append(np.sort(sign * get_corrected(study).to_numpy()))
    assert tables[1] == pytest.approx(tables[0], rel=1e-9)


@given(random_seeds, st.floats(-1e3, 1e3))
def test_shifting_a_quantity_of_either_sign_shifts_its_correction(seed, offset):
    percentiles, truths = simulate_expert(seed, 8, 3)
    expected = (
        correct_or_none(percentiles, truths, "predictive", DEFAULT_LEVELS, sign="any") + offset
    )
    shifted = correct_or_none(
        percentiles + offset, truths + offset, "predictive", DEFAULT_LEVELS, sign="any"
    )
    assert shifted == pytest.approx(expected, abs=1e-6)


@given(random_seeds, st.sampled_from([0, 1, 4, 12, 60]), st.sampled_from(list(METHODS)))
def test_extreme_log_answers_give_finite_increasing_percentiles(seed, seed_count, method):
    random, values = np.random.default_rng(seed), [1e-99, 1e-50, 1, 2, 1e50, 1e99, 1e100]
    percentiles = np.sort([random.choice(values, 3, replace=False) for _ in range(seed_count + 3)])
    with np.errstate(over="raise", invalid="raise"):
        corrected = correct_or_none(
            percentiles, random.choice(values, seed_count), method, DEFAULT_LEVELS, scale="log"
        )
    if corrected is None:
        assert method != "predictive"
    else:
        assert np.isfinite(corrected).all() and (np.diff(corrected, prepend=0) > 0).all()


def test_correction_rejects_percentiles_with_equal_logarithms():
    percentiles = [1, np.nextafter(1e100, 0), 1e100]
    with pytest.raises(ew.InputError, match="rounding error"):
        ew.fit_correction([percentiles], [2], scale="log")
    with pytest.raises(ew.InputError, match="rounding error"):
        ew.fit_correction([], []).apply(percentiles, scale="log")


@given(random_seeds, st.integers(1, 15), st.sampled_from([0, 1, 2]))
def test_correction_is_continuous_where_a_percentile_crosses_zero(seed, n, column):
    percentiles, truths = simulate_expert(seed, n, 3)
    truths[0] -= percentiles[0, column]
    percentiles[0] -= percentiles[0, column]  # a percentile on zero, where the model changes form
    before = ew.fit_correction(percentiles, truths).apply(percentiles)
    percentiles[0, column] -= 1e-4 * np.ptp(percentiles[0])
    after = ew.fit_correction(percentiles, truths).apply(percentiles)
    assert (np.abs(after - before).max(1) < 5e-3 * np.ptp(before, axis=1)).all()


@pytest.mark.parametrize("n", range(10, 16))
def test_feedback_rarely_reports_calibrated_expert_as_overconfident(n):
    feedback_texts = [
        " ".join(ew.fit_correction(*simulate_expert(seed, n)).feedback()) for seed in range(300)
    ]
    assert np.mean(["over-confident" in text for text in feedback_texts]) <= 0.1


def test_feedback_reports_miss_count_direction_and_significance():
    text = " ".join(ew.fit_correction(*simulate_expert(1, 15, bias=3)).feedback())
    for expected in (
        "of 15 true values fell outside",
        "1 or 2 is typical",
        "run low",
        "1 time in 1,000",
    ):
        assert expected in text


def test_adopting_correction_keeps_both_answers_and_corrects_only_once():
    study = ew.space_debris()
    study.add_question("new")
    study.answer("Expert 2", "new", (10, 20, 30))
    session = InterviewSession(study, "Expert 2")
    offered = parse_answer_table(session.handle_command(GoToQuestion("new")))["Corrected"]
    assert offered == pytest.approx(ew.correct(study).iloc[-1], rel=5e-3, abs=0.05)
    screen = press_button(session, "adopt")
    first, second = study.history().tail(2).itertuples()
    assert (first.value, first.adopted, second.adopted) == ((10, 20, 30), False, True)
    assert second.value == offered
    assert (
        "Corrected" not in parse_answer_table(screen)
        and tuple(ew.correct(study).iloc[-1]) == second.value
    )


def test_hold_out_matches_single_fits_and_table_3_10(debris_data):
    percentiles, truths = debris_data
    is_covered = []
    for train, test in zip(*generate_half_splits(26, 30, 0), strict=True):
        fit = ew.fit_correction(percentiles[train], truths[train])
        low, _, high = fit.apply(percentiles[test], sign="any").T
        is_covered += list((low <= truths[test]) & (truths[test] <= high))
    small_result = ew.hold_out(ew.space_debris(), "Expert 2", splits=30)
    assert small_result.summary.coverage["predictive"] == pytest.approx(np.mean(is_covered))

    result = ew.hold_out(ew.space_debris())
    rmse = result.summary.rmse[["uncorrected", "normal", "binormal"]]
    assert rmse.tolist() == pytest.approx([0.30, 0.18, 0.18], abs=0.02)
    comparison = result.comparisons.loc["Expert 2", "binormal"]
    assert comparison.rmse_p["uncorrected"] < 0.001 and 400 < comparison.rmse_wins["normal"] < 650


@pytest.mark.parametrize("kind", ["signed", "positive", "log"])
@pytest.mark.parametrize(("overconfidence", "max_widening"), [(1, 1.45), (1 / 3, 0.95)])
def test_fifteen_seeds_without_overconfidence_limit_widening(kind, overconfidence, max_widening):
    widenings = []
    for seed in range(60):
        percentiles, truths = simulate_expert(seed, 15, overconfidence)
        if kind == "log":
            fit = ew.fit_correction(np.exp(percentiles / 9), np.exp(truths / 9), scale="log")
            corrected = 9 * np.log(fit.apply(np.exp(percentiles / 9), scale="log"))
            widenings.append(np.median(np.ptp(corrected, axis=1) / np.ptp(percentiles, axis=1)))
        else:
            offset = 1000 if kind == "positive" else 0
            widenings.append(compute_median_widening(percentiles + offset, truths + offset))
    assert np.mean(widenings) <= max_widening


@given(
    random_seeds,
    st.sampled_from(list(METHODS)),
    st.sampled_from([DEFAULT_LEVELS, (0.25, 0.5, 0.75)]),
)
def test_a_corrected_percentile_never_reaches_a_bound(seed, method, levels):
    percentiles, truths = simulate_expert(seed, 12, 6, levels)
    try:
        fit = ew.fit_correction(percentiles + 500, truths + 500, method=method, levels=levels)
    except ew.InputError:
        return
    answers = np.sort(np.random.default_rng(seed).beta(0.4, 0.4, (20, 3)).clip(1e-9, 1 - 1e-9))
    answers = answers[(np.diff(answers) > 0).all(1)]
    with warnings.catch_warnings(action="ignore", category=ew.CorrectionNote):
        for scale in ("linear", "log"):
            corrected = fit.apply(answers, bounds=(0, 1), scale=scale)
            assert (corrected > 0).all() and (corrected < 1).all()
            assert (np.diff(corrected) > 0).all()


def test_correction_keeps_percentiles_that_are_on_a_bound():
    low, median, high = ew.fit_correction([], []).apply([0, 40, 100], bounds=(0, 100))
    assert (low, median, high) == (0, 40, 100)


@pytest.mark.parametrize(
    ("options", "crosses"),
    [
        ({}, False),
        ({"sign": "positive"}, False),
        ({"sign": "any"}, True),
        ({"bounds": (-90, None)}, True),
    ],
)
def test_question_sign_and_bounds_determine_whether_correction_crosses_zero(options, crosses):
    study = ew.Study()
    study.add_question("q", **options)
    study.answer("A", "q", (1, 10, 20))
    for low in (ew.correct(study).iloc[0, 0], ew.pool(study, "predictive").percentiles.iloc[0, 0]):
        assert low < -5 if crosses else low > 0


def test_explicit_sign_overrides_seeds_that_straddle_zero():
    study = ew.Study()
    for number, (values, truth) in enumerate(zip(*simulate_expert(0, 12, 3), strict=True)):
        study.add_question(f"s{number}", truth=truth - values[1])
        study.answer("A", f"s{number}", values - values[1])
    for question_id, sign in (("told", "positive"), ("inferred", None)):
        study.add_question(question_id, sign=sign)
        study.answer("A", question_id, (1, 10, 20))
    lows = ew.correct(study).loc["A"][0.05]
    assert lows["told"] > 0 > lows["inferred"]


def test_space_debris_correction_can_be_negative():
    assert ew.correct(ew.space_debris()).iloc[0, 0] < -0.5


def test_feedback_reports_expected_coverage(debris_data):
    assert "about 85% of true values" in ew.fit_correction(*debris_data).feedback()[-1]
    assert "about 72%" in ew.fit_correction(*debris_data, method="binormal").feedback()[-1]


def test_real_answers_get_plausible_corrections(real_studies):
    for study in real_studies.values():
        corrected = ew.correct(study)
        percentiles = study.percentiles().loc[corrected.index]
        assert ((corrected.iloc[:, 0] == 0) <= (percentiles.iloc[:, 0] == 0)).all()
    study = real_studies["ATCEP"]
    rows = (study.percentiles() == [1, 2, 10]).all(axis=1)
    assert rows.any() and ew.correct(study).loc[rows[rows].index][0.95].max() < 400


def test_correction_meets_thresholds_on_held_out_people_and_questions(population_samples):
    fitter = CorrectionFitter(population_samples)
    all_rows = np.ones(len(fitter.group_ids), dtype=bool)
    metrics = fitter.summarize_populations(fitter.predict_held_out({}, all_rows, 3))
    coverage, loss, harmed = metrics.pop(PROFESSIONAL_PANELS)
    assert coverage >= 0.84 and loss <= 0.91 and harmed <= 0.01
    assert len(metrics) == 6
    for coverage, loss, harmed in metrics.values():
        assert coverage >= 0.83 and loss <= 1.04 and harmed <= 0.01
    assert fitter.fit({}, all_rows) == pytest.approx(predictive_correction.CONSTANTS, abs=0.3)
