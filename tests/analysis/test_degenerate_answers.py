"""Seeded property tests: a degenerate answer gives an accurate, finite result or a clear error."""

import re

import numpy as np
import openpyxl
import pytest

import elicit_widgets as ew
from elicit_widgets.analysis.fitting.code_generation import LANGUAGES
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.results.results import StudyResults
from elicit_widgets.study.family_names import FAMILIES
from elicit_widgets.ui import commands
from tests.helpers import pages
from tests.helpers.screens import enter_answer, get_screen_text

LEVEL_SETS = [(0.05, 0.5, 0.95), (0.25, 0.5, 0.75), (0.01, 0.1, 0.5, 0.9, 0.99)]
ERROR_PATTERN = (
    "lies on the bound|every percentile is|needs an? (lower|upper)|tied|too (small|close)"
)


def generate_answer(rng, size):
    """Return values and bounds, on any scale, with values that may lie or tie on either bound."""
    match rng.integers(4):
        case 0:
            values = np.cumsum(rng.lognormal(0, 2, size)) * 10.0 ** rng.integers(-90, 90)
        case 1:
            values = 10.0 ** np.sort(rng.uniform(-99, 99, size))
        case 2:
            values = 7 + np.cumsum(rng.uniform(1, 3, size)) * 10.0 ** rng.integers(-13, -5)
        case _:
            values = np.cumsum(rng.uniform(1, 30, size)) - rng.choice([0, 40])
    width = values[-1] - values[0]
    lower = rng.choice([None, values[0], values[0] - width, min(0, values[0])])
    upper = rng.choice([None, None, values[-1], values[-1] + width])
    if lower == values[0]:
        values[: rng.choice([1, 1, 2, size])] = lower
    elif upper == values[-1]:
        values[-rng.choice([1, 1, 2, size]) :] = upper
    return values, (lower, upper)


def assert_matches_percentiles(distribution, values, levels, misfit):
    """Assert that each of `values` is the quantile at a level within `misfit` of its stated
    level.
    """
    margin = 4 * np.spacing(np.abs(values))
    assert (distribution.cdf(values - margin) <= np.add(levels, misfit + 2e-3)).all()
    assert (distribution.cdf(values + margin) >= np.subtract(levels, misfit + 2e-3)).all()
    assert np.isfinite(distribution.ppf([1e-9, *levels, 1 - 1e-9])).all()
    assert np.isfinite(distribution.rvs(200, 0)).all()
    assert not np.isnan([distribution.mean(), distribution.std()]).any()


@pytest.mark.parametrize("seed", range(60))
def test_fit_matches_every_percentile_or_error_states_cause(seed):
    rng = np.random.default_rng(seed)
    levels = LEVEL_SETS[seed % 3]
    values, bounds = generate_answer(rng, len(levels))
    criterion = ("normal-score", "probability")[seed % 2]
    for family in ("best", *FAMILIES):
        try:
            fit = ew.fit_distribution(
                values, levels, family=family, bounds=bounds, criterion=criterion
            )
        except ew.InputError as error:
            assert re.search(ERROR_PATTERN, str(error)), error
            assert ("No family" if family == "best" else family) in str(error)
            continue
        assert_matches_percentiles(fit, values, levels, fit.misfit)
        if values[0] == bounds[0]:
            assert fit.cdf(values[0]) >= 0.6 * levels[0]
        if values[-1] == bounds[1]:
            assert 1 - fit.cdf(np.nextafter(values[-1], -np.inf)) >= 0.6 * (1 - levels[-1])
        for text in (fit.formula, *map(fit.code, LANGUAGES)):
            assert not re.search(r"\b(nan|inf)\b|∞", text)


def assert_finite_workbook(path):
    # openpyxl raises ValueError for "nan" or "inf" in a number cell.
    cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet.values for cell in row]
    assert np.isfinite([cell for cell in cells if isinstance(cell, float)]).all()


def assert_outputs_are_finite(study, directory):
    assert pages.get_page_text(pages.open_dashboard_page(study, "Distributions"))
    ew.write_samples(study, directory / "samples.xlsx", 200)
    ew.write_results(study, directory / "results.xlsx")
    ew.write_report(study, directory / "report.html")
    assert_finite_workbook(directory / "samples.xlsx")
    assert_finite_workbook(directory / "results.xlsx")
    assert not re.search(r"\bnan\b", (directory / "report.html").read_text("utf-8"))


@pytest.mark.parametrize("seed", range(18))
def test_study_outputs_are_finite_for_any_stored_choice(seed, tmp_path):
    rng = np.random.default_rng(1000 + seed)
    levels = LEVEL_SETS[seed // 3 % 3]
    values, bounds = generate_answer(rng, len(levels))
    study = ew.Study(levels=levels)
    is_log = values[0] > 0 and rng.random() < 0.6
    study.add_question("q", bounds=bounds, scale="log" if is_log else "linear")
    study.configure(weights="equal")
    for expert in "ABC":
        study.answer(expert, "q", values)
    study.set_consensus("q", values)
    session = InterviewSession(study, "A")
    session.handle_command(commands.SetFittedCurveVisible(True))
    assert enter_answer(session, *values).plots["answer"].to_json()
    source = ("pool", "fitted-pool", "consensus")[seed % 3]
    result = ew.distribution(study, "q", source)
    assert np.isfinite(result.ppf(levels)).all()
    study.choose_result("q", source, family=rng.choice(["best", "best", "", *FAMILIES]))
    assert_outputs_are_finite(study, tmp_path)


def build_study(answers, **question_options):
    study = ew.Study()
    study.add_question("q", **question_options)
    for index, answer in enumerate(answers):
        study.answer(f"E{index}", "q", answer)
    return study


@pytest.mark.parametrize("criterion", ["normal-score", "probability"])
@pytest.mark.parametrize(
    ("values", "bounds", "expected_masses"),
    [
        ((0, 600, 680), None, (0.05, 0)),
        ((-680, -600, 0), None, (0, 0.05)),
        ((58, 62, 100), (0, 100), (0, 0.05)),
        ((0, 62, 100), (0, 100), (0.05, 0.05)),
        ((0, 0, 12), (0, None), (0.5, 0)),
        ((0, 100, 100), (0, 100), (0.05, 0.5)),
    ],
)
def test_best_fit_keeps_percentiles_on_bounds(values, bounds, expected_masses, criterion):
    fit = ew.fit_distribution(values, bounds=bounds, criterion=criterion)
    assert fit.ppf(LEVEL_SETS[0]) == pytest.approx(values) and fit.misfit == 0
    assert fit.bound_masses == pytest.approx(expected_masses)
    draws = fit.rvs(50_000, 0)
    assert [np.mean(draws == bound) for bound in fit.bounds] == pytest.approx(
        expected_masses, abs=0.01
    )
    assert (fit.mean(), fit.std()) == pytest.approx((draws.mean(), draws.std()), rel=0.03)


@pytest.mark.parametrize("criterion", ["normal-score", "probability"])
@pytest.mark.parametrize("family", ["normal", "gamma", "beta", "mirror-weibull"])
def test_explicit_family_rejects_percentile_on_bound(family, criterion):
    with pytest.raises(
        ew.InputError, match=f"{family} .* 95th percentile lies on the bound of 100"
    ):
        ew.fit_distribution((58, 62, 100), family=family, bounds=(0, 100), criterion=criterion)


def test_normal_may_cross_an_implied_zero():
    assert ew.fit_distribution((0, 5, 10), family="normal").misfit < 1e-6
    assert ew.fit_distribution((0, 5, 10), sign="any").family == "normal"


@pytest.mark.parametrize(
    ("answers", "options", "bound_index", "bound"),
    [
        ([(0, 600, 680), (0, 640, 700)], {}, 0, 0),
        ([(0, 600, 680), (0, 640, 700), (0, 3, 900)], {"bounds": (0, None)}, 0, 0),
        ([(58, 62, 100), (50, 70, 100), (1, 7, 100)], {"bounds": (0, 100)}, -1, 100),
        ([(58, 62, 100), (50, 70, 100)], {"bounds": (1, 100), "scale": "log"}, -1, 100),
        ([(3, 62, 90), (3, 70, 80), (3, 4, 5)], {"bounds": (3, 100), "scale": "log"}, 0, 3),
        ([(0.7, 62, 90), (0.7, 70, 80), (0.7, 4, 5)], {"bounds": (0.7, 100)}, 0, 0.7),
    ],
)
@pytest.mark.parametrize("source", ["pool", "fitted-pool"])
def test_pooled_percentile_stays_on_its_bound(source, answers, options, bound_index, bound):
    study = build_study(answers, **options)
    study.configure(weights="equal")
    fit = ew.distribution(study, "q", source, family="best")
    assert fit.family == "flexible" and fit.ppf(study.levels)[bound_index] == bound
    fits = ew.fit_distributions(study).fit
    assert fits["E0", "q"].ppf(study.levels) == pytest.approx(answers[0])
    assert fits["(equal pool)", "q"].ppf(study.levels)[bound_index] == bound


def test_rounding_error_does_not_move_a_pooled_percentile_off_its_bound():
    study = build_study([(15, 30, 160)] * 3, bounds=(0.3, 160), scale="log")
    study.configure(weights="quantiles")
    assert ew.distribution(study, "q", family="best").bound_masses == pytest.approx((0, 0.05))


def test_smooth_fit_states_the_mass_on_a_bound():
    session = InterviewSession(build_study([], bounds=(0, 100)), "A")
    session.handle_command(commands.SetFittedCurveVisible(True))
    assert "and a 5% chance of exactly 100." in get_screen_text(enter_answer(session, 58, 62, 100))


@pytest.mark.parametrize("weights", ["equal", "predictive"])
@pytest.mark.parametrize("source", ["pool", "fitted-pool", "consensus"])
@pytest.mark.parametrize(
    ("value", "options"), [(0, {"bounds": (0, None)}), (0, {"count": True}), (3, {"count": True})]
)
def test_unanimous_single_value_is_the_result_without_a_fit(
    value, options, source, weights, tmp_path
):
    study = build_study([(value,) * 3] * 3, **options)
    study.configure(weights=weights)
    study.set_consensus("q", (value,) * 3)
    study.choose_result("q", source, family="best")
    assert_outputs_are_finite(study, tmp_path)
    if weights == "equal" or source != "pool":
        assert "No family can be fitted" in pages.get_page_text(
            pages.open_dashboard_page(study, "Distributions")
        )
        outcome = StudyResults(study).result_by_id["q"]
        assert outcome.fit is None and outcome.percentiles == [value] * 3
        assert outcome.family_fallback_note == (
            f"No family can be fitted: every percentile is {value}. The unfitted result stands in."
        )
        assert outcome.family_fallback_note in (tmp_path / "report.html").read_text("utf-8")
        _, row = openpyxl.load_workbook(tmp_path / "results.xlsx")["Distributions"].values
        assert outcome.family_fallback_note in row
        assert "Family" in pages.list_page_labels(pages.open_dashboard_page(study, "Distributions"))
        assert np.mean(outcome.distribution.rvs(1000, 0) == value) > 0.85


@pytest.mark.parametrize("weights", ["equal", "predictive"])
@pytest.mark.parametrize(
    ("source", "family"),
    [("pool", ""), ("pool", "log-t"), ("pool", "lognormal"), ("fitted-pool", "")],
)
def test_log_answers_over_200_decades_give_finite_outputs(source, family, weights, tmp_path):
    study = build_study([(1e-99, 1, 1e100), (1e-90, 1e20, 1e99)], scale="log")
    study.configure(weights=weights)
    study.choose_result("q", source, family=family)
    study.add_question("r", scale="log")
    study.answer("E0", "r", (1e-99, 1, 1e100))
    study.add_derived("product", multiply=["q", "r"])
    assert_outputs_are_finite(study, tmp_path)
    result = ew.distribution(study, "q")
    assert result.cdf(result.ppf(0.5)) == pytest.approx(0.5, abs=1e-3)
    assert result.mean() > 0 and result.std() > 0
