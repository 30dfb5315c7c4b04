"""Tests of the default pooling method and of the disclosure of recalibrated results."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import elicit_widgets as ew
from elicit_widgets.analysis.recalibration import format_factor
from elicit_widgets.formatting import format_percentiles
from tests.helpers.pages import get_page_text, open_dashboard_page, select_option
from tests.report.test_report import render_report_text

SAVED_DIRECTORY = Path(__file__).parents[1] / "study/saved"
EXPERTS = [f"E{number}" for number in range(1, 6)]


def create_unanimous_study(value, levels=None, **question_options):
    study = ew.Study(levels=levels)
    study.add_question("target", **question_options)
    for expert in EXPERTS:
        study.answer(expert, "target", value)
    return study


def add_seed_events(study, seed_count, probability=0.7):
    for index in range(seed_count):
        study.add_question(f"event {index}", kind="event", truth=index % 2 == 0)
        for expert in EXPERTS:
            study.answer(expert, f"event {index}", 1 - probability if index % 2 else probability)


def test_unanimous_answers_without_seeds_are_the_result():
    study = create_unanimous_study((1e5, 1e6, 1e7), scale="log")
    pool = ew.pool(study)
    assert pool.percentiles.loc["target"].tolist() == [1e5, 1e6, 1e7]
    assert ew.distribution(study, "target").mean() == pytest.approx(2.6e6, rel=0.02)
    assert (pool.title, pool.notes) == ("Equal weights", [])
    text = render_report_text(study)
    assert "equal-weight linear pool" in text and "fewer than 5 seed questions" in text
    assert "redictive" not in text and "recalibrate" not in text


def test_pooled_quartiles_without_seeds_lie_among_the_stated_ones():
    study = ew.Study(levels=(0.25, 0.5, 0.75))
    study.add_question("cost", bounds=(0, None))
    answers = np.array([(8000, 12000, 20000), (10000, 15000, 22000), (5000, 11000, 18000)])
    for expert, values in zip(EXPERTS, answers, strict=False):
        study.answer(expert, "cost", values)
    pooled = ew.pool(study).percentiles.loc["cost"].to_numpy()
    assert (answers.min(0) <= pooled).all() and (pooled <= answers.max(0)).all()


def test_default_pool_keeps_all_probability_in_the_bins_with_chips():
    chips = [0, 0, 3, 10, 7, 0, 0, 0, 0, 0]
    study = create_unanimous_study(chips, kind="roulette", bounds=(0, 100))
    distribution = ew.distribution(study, "target")
    assert distribution.cdf([20, 30, 40, 50]) == pytest.approx([0, 0.15, 0.65, 1])
    assert distribution.ppf([0, 1]).tolist() == [20, 50]
    stated_percentiles = study.percentiles().loc["E1", "target"].tolist()
    assert ew.pool(study).percentiles.loc["target"].tolist() == stated_percentiles


def test_equal_weight_pool_of_chips_is_the_mean_histogram():
    study = ew.Study()
    study.add_question("stay", kind="roulette", bounds=(0, 40), cuts=[10, 20, 30])
    study.answer("E1", "stay", [5, 0, 0, 5])
    study.answer("E2", "stay", [0, 20, 0, 0])
    pool = ew.pool(study)
    assert pool.distribution("stay").cdf([10, 20, 30]) == pytest.approx([0.25, 0.75, 0.75])
    assert pool.percentiles.loc["stay"].tolist() == pytest.approx([2, 15, 38])
    assert pool.sample(10_000)["stay"].between(20, 30).mean() < 0.005


@pytest.mark.parametrize(
    ("seed_count", "expected"), [(0, "equal"), (4, "equal"), (5, "predictive")]
)
def test_default_pooling_method_depends_on_answered_percentile_seed_count(seed_count, expected):
    study = ew.simulated_workshop(4, seed_count, 2)
    study.add_question("unanswered", truth=1)
    add_seed_events(study, 5)
    pd.testing.assert_frame_equal(ew.pool(study).percentiles, ew.pool(study, expected).percentiles)
    assert ew.distribution(study, "T1").ppf(0.95) == pytest.approx(
        ew.pool(study, expected).percentiles.loc["T1", 0.95]
    )
    assert ew.pool(study, "predictive").scheme == "predictive"


@pytest.mark.parametrize("seed_count", [1, 4])
def test_events_get_their_mean_below_five_seed_events(seed_count):
    study = ew.simulated_workshop(4, 8, 1)  # percentile seeds must not weight the events
    study.add_question("target", kind="event")
    for expert, probability in zip(study.experts, (0.02, 0.05, 0.1, 0.43), strict=True):
        study.answer(expert, "target", probability)
    add_seed_events(study, seed_count)
    assert ew.pool(study).probabilities["target"] == pytest.approx(0.15)
    assert "fewer than 5 seed events" in get_page_text(open_dashboard_page(study, "Summary"))


def test_choosing_predictive_is_stored_and_auto_restores_the_default(tmp_path):
    study = ew.simulated_workshop(4, 2, 1)
    study.save_as(tmp_path / "study.elicit")
    study.configure(power=0.5)
    assert ew.pool(ew.Study(study.path)).scheme == "equal"
    frame = ew.Dashboard(study, tab="Summary").frame
    select_option(frame, "Weights", "Predictive")
    assert ew.pool(ew.Study(study.path)).scheme == "predictive"
    assert ew.pool(study, "auto").scheme == "equal"
    select_option(frame, "Weights", "Default (equal)")
    assert ew.pool(ew.Study(study.path)).scheme == "equal"


@pytest.mark.parametrize(
    ("stored_methods", "expected"),
    [
        (["predictive"], "equal"),  # another setting was changed
        (["global"], "global"),
        (["global", "predictive"], "predictive"),
        (["global", "predictive", "predictive"], "predictive"),
    ],
)
def test_format_2_settings_select_pool_only_if_changed(tmp_path, stored_methods, expected):
    study = ew.simulated_workshop(4, 2, 1)
    study.save_as(tmp_path / "study.elicit")
    with closing(sqlite3.connect(study.path)) as database, database:
        for method in stored_methods:
            data = json.dumps({"settings": {"weights": method, "power": 0.9}})
            insert = "INSERT INTO events (time, kind, data) VALUES ('', 'Configured/2', ?)"
            database.execute(insert, (data,))
    assert ew.pool(ew.Study(study.path)).scheme == expected


def test_format_1_study_keeps_global_weights_only_from_five_seeds(tmp_path):
    study = ew.Study(shutil.copy(SAVED_DIRECTORY / "format-1-workshop.elicit", tmp_path))
    seeds = ew.pool(study).panel.seed_ids
    assert ew.pool(study).scheme == "global"
    for question_id in seeds[4:]:
        study.exclude(question=question_id, reason="Ambiguous")
    assert ew.pool(study).scheme == "equal"


@pytest.fixture
def recalibrated_study():
    study = ew.simulated_workshop(4, 8, 1)
    study.add_derived("double", add={"T1": 2})
    study.add_question("thaw", kind="event")
    for expert in EXPERTS:
        study.answer(expert, "thaw", 0.25)
    add_seed_events(study, 10)
    return study


def test_every_view_gives_the_factor_and_the_equal_weight_result(recalibrated_study):
    pool, equal = ew.pool(recalibrated_study), ew.pool(recalibrated_study, "equal")
    factor = np.ptp(pool.percentiles.loc["T1"]) / np.ptp(equal.percentiles.loc["T1"])
    assert pool.width_factors["T1"] == pytest.approx(factor) and abs(factor - 1) > 0.01
    probability = pool.probabilities["thaw"]
    odds_factor = 3 * probability / (1 - probability)
    equal_values = " / ".join(format_percentiles(equal.percentiles.loc["T1"], (0, np.inf)))
    summary, text = (
        get_page_text(open_dashboard_page(recalibrated_study, "Summary")),
        render_report_text(recalibrated_study),
    )
    for view in (" ".join(pool.notes), summary, text):
        assert f"are {format_factor(factor)} times as wide" in view and equal_values in view
        assert f"odds of their mean by {format_factor(odds_factor)}" in view and "25%" in view
    assert "pooled as given" not in text
    assert text.count("is recalibrated: its 90% interval") == 1 + 8 + 1  # target, seeds, derived


def test_results_workbook_gives_the_factor_and_the_equal_weight_result(recalibrated_study):
    ew.write_results(recalibrated_study, "results.xlsx")
    pool, equal = ew.pool(recalibrated_study), ew.pool(recalibrated_study, "equal")
    for sheet in ("Pooled", "Distributions"):
        row = pd.read_excel("results.xlsx", sheet, index_col=0).loc["T1"]
        assert row["recalibration width factor"] == pytest.approx(pool.width_factors["T1"])
        assert row["equal weights, 95th"] == pytest.approx(equal.percentiles.loc["T1", 0.95])
    derived = pd.read_excel("results.xlsx", "Derived").iloc[0]
    assert derived["equal weights, 50th"] == pytest.approx(
        2 * equal.percentiles.loc["T1", 0.5], 0.02
    )
    event = pd.read_excel("results.xlsx", "Events", index_col=0).loc["thaw"]
    assert event["mean"] == 0.25 and event["recalibration odds factor"] < 1
    ew.write_samples(recalibrated_study, "samples.xlsx", 10)
    for path in ("results.xlsx", "samples.xlsx"):
        assert "times as wide" in str(list(openpyxl.load_workbook(path)["About"].values))


@pytest.mark.parametrize("language", ["r", "excel", "stan", "pymc", "scipy"])
def test_generated_code_discloses_recalibration(recalibrated_study, language):
    chosen = ew.distribution(recalibrated_study, "T1", family="gamma")
    fits = ew.fit_distributions(recalibrated_study, "gamma").fit
    for fit in (chosen, fits["(predictive pool)", "T1"]):
        assert "times as wide" in fit.code(language) and "equal-weight" in fit.code(language)
    assert "recalibrated" not in fits["(equal pool)", "T1"].code(language)


def test_seeds_of_a_small_minority_do_not_recalibrate_the_panel():
    study = create_unanimous_study((1e5, 1e6, 1e7), scale="log")
    study.add_question("thaw", kind="event")
    for expert in EXPERTS:
        study.answer(expert, "thaw", 0.2)
    for index in range(6):
        study.add_question(f"seed {index}", truth=100 * index)
        study.add_question(f"event {index}", kind="event", truth=index % 2 == 0)
        study.answer("E9", f"seed {index}", (1, 2, 3))
        study.answer("E9", f"event {index}", 0.9)
    pool = ew.pool(study)
    assert pool.percentiles.loc["target"].tolist() == [1e5, 1e6, 1e7]
    assert pool.probabilities["thaw"] == pytest.approx(0.2)


def test_seeds_that_are_exactly_right_on_a_bound_do_not_widen_or_shift_the_pool():
    study = create_unanimous_study((1e5, 1e6, 1e7), scale="log")
    for index in range(8):
        study.add_question(f"seed {index}", truth=0, bounds=(0, None))
        for expert in EXPERTS:
            study.answer(expert, f"seed {index}", (0, 0, 0))
    pool = ew.pool(study)
    assert pool.width_factors["target"] < 1
    assert pool.percentiles.loc["target", 0.5] == pytest.approx(1e6, rel=0.1)


@pytest.mark.parametrize("sign", [1, -1])
def test_default_pool_keeps_the_sign_of_the_answers_unless_it_can_change(sign):
    answer = sorted(sign * value for value in (1, 10, 100))
    distribution = ew.distribution(create_unanimous_study(answer), "target")
    assert distribution.ppf([0.05, 0.5, 0.95]) == pytest.approx(answer)
    assert (sign * distribution.rvs(1000, 0) > 0).all()
    distribution = ew.distribution(create_unanimous_study(answer, sign="any"), "target")
    assert (sign * distribution.rvs(1000, 0) < 0).any()


def test_best_fit_keeps_the_median_when_a_percentile_is_near_a_bound():
    study = create_unanimous_study((1, 600, 680), bounds=(0, None))
    for options in ({"source": "fitted-pool"}, {"family": "best"}):
        fitted = ew.distribution(study, "target", **options).ppf([0.05, 0.5, 0.95])
        assert fitted == pytest.approx([1, 600, 680], rel=1e-3)
