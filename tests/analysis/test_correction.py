import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import elicit_widgets as ew
from elicit_widgets.stats.correction_methods import METHODS

THESIS_METHODS = ["normal", "binormal", "multiparameter"]


def simulate_answers(seed, n, spread=3.0):
    """Return `n` stated answers, and truths around their medians with standard deviation
    `spread`.
    """
    rng = np.random.default_rng(seed)
    medians = rng.uniform(50, 100, n)
    stated_percentiles = medians[:, None] + rng.uniform(1, 4, (n, 3)) * [-1, 0, 1]
    return stated_percentiles, medians + spread * rng.normal(size=n)


@pytest.mark.parametrize(
    ("method", "biases", "rmse"),
    [
        ("normal", (1, 6.400, 6.400), None),
        ("binormal", (1.0678, 7.983, 2.382), 0.053),
        ("multiparameter", (1.0678, 6.214, 2.344), 0.043),
    ],
)
def test_correction_matches_table_3_1(debris_data, method, biases, rmse):
    fit = ew.fit_correction(*debris_data, method=method)
    assert (fit.location, fit.left, fit.right) == pytest.approx(biases, abs=5e-4)
    assert fit.rmse()["stated"] == pytest.approx(0.279, abs=5e-4)
    assert rmse is None or fit.rmse()["in_sample"] == pytest.approx(rmse, abs=5e-4)


def test_normal_method_keeps_median_and_matches_table_3_2(debris_data):
    fit = ew.fit_correction(*debris_data, method="normal")
    assert fit.apply(debris_data[0])[:, 1] == pytest.approx(debris_data[0][:, 1])
    expected = [0.00, 0.05, 0.28, 0.64, 0.72, 0.90]
    assert fit.pp()["in_sample"].iloc[[0, 2, 4, 13, 18, 23]].tolist() == pytest.approx(
        expected, abs=0.06
    )


def search_stepwise(is_above_target, is_below_target):
    """Run the thesis's search from 1 in steps of 0.0001, and return the first value on target."""
    offsets = np.arange(150_000) * 1e-4
    values = (1 + offsets if is_above_target(np.ones((1, 1)))[0] else 1 - offsets[:10_000])[:, None]
    return values[np.argmin(is_above_target(values) | is_below_target(values)), 0]


@pytest.mark.parametrize(("seed", "spread"), [(0, 0.5), (1, 1.5), (2, 3), (3, 6)])
def test_exact_estimates_match_stepwise_search(seed, spread):
    stated_percentiles, truths = simulate_answers(seed, 26, spread)
    low, median, high = stated_percentiles.T
    fit = ew.fit_correction(stated_percentiles, truths, method="binormal")

    def search_for_count(count_mask, expected_count):
        return search_stepwise(
            lambda x: count_mask(x).sum(1) > expected_count,
            lambda x: count_mask(x).sum(1) < expected_count,
        )

    center = fit.location * median
    assert fit.location == pytest.approx(
        search_for_count(lambda x: truths > x * median, 13), abs=2e-4
    )
    left = search_for_count(lambda x: truths < center - x * (median - low), 1)
    right = search_for_count(lambda x: truths > center + x * (high - median), 1)
    assert (fit.left, fit.right) == pytest.approx((left, right), abs=2e-4)


@pytest.mark.parametrize("method", METHODS)
def test_batched_hold_out_matches_single_fits(method):
    stated_percentiles, truths = simulate_answers(4, 9)
    corrected, _ = ew.fit_correction(stated_percentiles, truths, method=method).leave_one_out_result
    for row in range(9):
        fit = ew.fit_correction(
            np.delete(stated_percentiles, row, 0), np.delete(truths, row), method=method
        )
        assert corrected.values[row] == pytest.approx(fit.apply(stated_percentiles[row]))


@pytest.mark.parametrize("method", THESIS_METHODS)
def test_log_questions_are_fitted_on_logarithms(debris_data, method):
    stated_percentiles, truths = debris_data
    linear = ew.fit_correction(stated_percentiles, truths, method=method).apply(stated_percentiles)
    fit = ew.fit_correction(np.exp(stated_percentiles), np.exp(truths), method=method, scale="log")
    assert fit.apply(np.exp(stated_percentiles), scale="log") == pytest.approx(np.exp(linear))


@given(st.integers(0, 10**6), st.integers(0, 12), st.sampled_from(list(METHODS)))
def test_correction_is_ordered_and_bounded_or_error_names_method(seed, n, method):
    rng = np.random.default_rng(seed)
    stated_percentiles = np.sort([rng.choice(21, 3, replace=False) for _ in range(n + 3)]) - 10.0
    try:
        fit = ew.fit_correction(stated_percentiles[:n], rng.integers(-10, 11, n), method=method)
    except ew.InputError as error:
        assert method in THESIS_METHODS and METHODS[method].title in str(error)
    else:
        corrected = fit.apply(stated_percentiles, bounds=(-10, 10))
        assert (np.diff(corrected) > 0).all() and (np.abs(corrected) <= 10).all()


@pytest.mark.parametrize(
    ("stated_percentiles", "truths", "method", "expected_message"),
    [
        ([[1, 2, 3]] * 2, [1, 2], "normal", "needs 3 seed questions"),
        ([[-1, 0, 1]] * 4, [1, 2, 3, 4], "binormal", "medians of zero"),
        ([[1, 2, 3]] * 4, [2, 2, 2, 2], "multiparameter", "not positive"),
        ([[1, 1, 3]], [2], "normal", "no ties"),
        ([[1, 2, np.nan]], [2], "normal", "finite"),
        ([[1, 2, 3]], [2, 3], "normal", "1 answers"),
        ([[1, 2]], [2], "normal", "a column for each"),
        ([[1, 2, 3]], [2], "best", "method must be one of"),
    ],
)
def test_fit_correction_errors_state_cause(stated_percentiles, truths, method, expected_message):
    with pytest.raises(ew.InputError, match=expected_message):
        ew.fit_correction(stated_percentiles, truths, method=method)


def test_correct_matches_fit_and_skips_adopted_answers(debris_data):
    study = ew.space_debris()
    study.add_question("new")
    study.answer("Expert 2", "new", (1, 2, 3), adopted=True)
    corrected = ew.correct(study)
    assert corrected.index.equals(study.percentiles().index)
    expected = ew.fit_correction(*debris_data).apply(debris_data[0], sign="any")
    assert corrected.to_numpy()[:-1] == pytest.approx(expected)
    assert corrected.iloc[-1].tolist() == [1, 2, 3]
