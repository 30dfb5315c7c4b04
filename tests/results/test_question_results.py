"""Tests of roulette answers, the smooth fit, the consensus and each question's chosen result."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.stats import kstest

import elicit_widgets as ew
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.results.results import StudyResults
from elicit_widgets.ui import commands
from elicit_widgets.ui.blocks import CodeSnippets
from tests.helpers import pages
from tests.helpers.screens import (
    enter_answer,
    get_button_commands,
    get_screen_text,
    parse_answer_table,
)


@pytest.fixture
def roulette_study():
    study = ew.Study()
    for question_id, truth in (("r", None), ("seed", 33)):
        study.add_question(
            question_id, kind="roulette", cuts=[10, 20, 30], bounds=(0, 40), truth=truth
        )
        study.answer("A", question_id, [1, 5, 3, 1])
        study.answer("B", question_id, [0, 2, 6, 2])
    return study


def test_roulette_answers_are_analyzed_as_percentiles(roulette_study):
    assert roulette_study.percentiles().loc["A", "r"].tolist() == [5, 18, 35]
    percentile_study = ew.Study()
    for question_id, question in roulette_study.questions.items():
        percentile_study.add_question(question_id, bounds=(0, 40), truth=question.truth)
    for (expert, question_id), values in roulette_study.percentiles().iterrows():
        percentile_study.answer(expert, question_id, values)
    for analysis in (
        ew.score,
        ew.correct,
        lambda study: ew.pool(study, "global").percentiles,
        lambda study: ew.pool(study, "predictive").percentiles,
        lambda study: ew.corrected(study).percentiles(),
    ):
        pd.testing.assert_frame_equal(analysis(roulette_study), analysis(percentile_study))


def test_roulette_percentiles_use_gap_midpoint_and_log_uniform_bins():
    study = ew.Study(levels=(0.25, 0.5, 0.75))
    study.add_question("gap", kind="roulette", cuts=[10, 20], bounds=(0, 30))
    study.add_question("log", kind="roulette", cuts=[100], bounds=(1, 1e4), scale="log")
    study.answer("A", "gap", [2, 0, 2])
    study.answer("A", "log", [1, 1])
    assert study.percentiles().to_numpy().tolist() == [[5, 15, 25], [10, 100, 1000]]


def test_roulette_question_requires_bounds_and_keeps_kind(roulette_study):
    with pytest.raises(ew.InputError, match="lower and an upper bound"):
        roulette_study.add_question("x", kind="roulette", cuts=[1, 2])
    assert roulette_study.add_question("x", kind="roulette", bounds=(0, 1)).cuts[:3] == (
        0.1,
        0.2,
        0.3,
    )
    assert roulette_study.edit_question("x", cuts=[0.5]).kind == "roulette"
    assert roulette_study.answer("A", "x", [0, 0]).value is None
    roulette_study.edit_question("r", bounds=(0, 50))
    assert (
        "r" not in ew.pool(roulette_study).percentiles.index
        and ("A", "r") not in roulette_study.percentiles().index
    )


def test_roulette_overlay_matches_fit_and_correction_cannot_be_adopted(roulette_study):
    session = InterviewSession(roulette_study, "C")
    session.handle_command(commands.GoToQuestion("r"))
    screen = enter_answer(session, 1, 5, 3, 1)
    x, y = np.transpose(screen.form.overlay)
    fit = ew.fit_distributions(roulette_study).fit["C", "r"]
    assert y == pytest.approx(100 * fit.pdf(10 * x), abs=0.02)
    assert fit.cdf([10, 20, 30]) == pytest.approx([0.1, 0.6, 0.9], abs=fit.misfit + 1e-9)
    assert enter_answer(session, None, 7, None, None).form.overlay

    roulette_study.reveal("A")
    session = InterviewSession(roulette_study, "A")
    assert "true value is 33, inside" in get_screen_text(
        session.handle_command(commands.GoToQuestion("seed"))
    )
    screen = session.handle_command(commands.GoToQuestion("r"))
    assert parse_answer_table(screen)["From your chips"] == (
        5,
        18,
        35,
    ) and "Corrected" in parse_answer_table(screen)
    assert "adopt" not in get_button_commands(screen)


def test_shelf_chips_are_read_and_merged(roulette_study, tmp_path):
    path = tmp_path / "r.csv"
    path.write_text('"","(0, 10]","(10, 20]","(20, 30]","(30, 40]"\n"C",1,5,3,1\n"D",0,2,,2\n')
    study = ew.read(path)
    assert study.questions["r"] == roulette_study.questions["r"]
    assert study.history().value.tolist() == [(1, 5, 3, 1), (0, 2, 0, 2)]
    assert ew.merge(roulette_study, path).added == [("C", "r"), ("D", "r")]
    path.write_text('"","(0, 10]","(10, 20]","(20, 30]","(30, 50]"\n"E",1,5,3,1\n')
    assert not ew.merge(roulette_study, path).added
    path.write_text('"","(0, 10]","(20, 30]"\n"C",1,5\n')
    with pytest.raises(ew.InputError, match="begin where the one before"):
        ew.read(path)


@pytest.mark.parametrize(
    "text",
    [
        ";(0, 10];(10, 20]\nA;1;5\n",
        "\t(0, 10]\t(10, 20]\tSeen\nA\t1\t5\tyes\n",
        '"(10, 20]","(0, 10]",\n5,1,A\n',
    ],
)
def test_shelf_chips_are_read_from_spreadsheet_exports(text, tmp_path):
    (tmp_path / "r.csv").write_text(text)
    assert ew.read(tmp_path / "r.csv").history()[["expert", "value"]].values.tolist() == [
        ["A", (1, 5)]
    ]


def test_smooth_fit_is_displayed_only_when_enabled(study):
    session = InterviewSession(study, "A")
    assert "1 in 100" not in get_screen_text(enter_answer(session, 3, 10, 40))
    screen = session.handle_command(commands.SetFittedCurveVisible(True))
    fit = ew.fit_distribution((3, 10, 40), bounds=(0, None))
    assert f"above {fit.ppf(0.99):.3g} m. Does that sound right?" in get_screen_text(screen)
    (curve,) = [
        series for series in screen.plots["answer"].series if series.label.startswith("Smooth")
    ]
    assert curve.y == pytest.approx(fit.pdf(np.exp(curve.x)) * np.exp(curve.x))


@pytest.fixture
def workshop_study(tmp_path):
    study = ew.simulated_workshop(4, 5, 2)
    study.save_as(tmp_path / "w.elicit")
    return study


def test_consensus_is_excluded_from_pool_and_selectable_as_result(workshop_study):
    before = ew.pool(workshop_study).percentiles, ew.score(workshop_study)
    page = pages.open_dashboard_page(workshop_study, "Questions")
    pages.select_option(page, "Question", "T1")
    for label, text in (("Agreed 5th", "20"), ("Agreed 50th", "12,5"), ("Agreed 95th", "30")):
        pages.fill_field(page, label, text)
    pages.fill_field(page, "Minutes", "Simulated 2 gave way.")
    pages.press_buttons(page, "Save the consensus")
    assert "crossed" in pages.get_page_text(page) and not workshop_study.state.consensus
    pages.fill_field(page, "Agreed 5th", "5")
    pages.press_buttons(page, "Save the consensus", "Use it as the result")

    reopened = ew.Study(workshop_study.path)
    assert ew.pool(reopened).percentiles.equals(before[0]) and ew.score(reopened).equals(before[1])
    reopened.rename_question("T1", "depth")
    reopened.edit_question("depth", unit="cm", answers="convert", factor=100)
    assert ew.distribution(reopened, "depth").ppf(reopened.levels) == pytest.approx(
        [500, 1250, 3000]
    )
    ew.write_report(reopened, path := workshop_study.path.with_suffix(".html"))
    report = re.sub("<[^>]+>", "|", path.read_text("utf-8"))
    assert re.search(r"500\|+1250\|+3000\|+cm\|+4\|+Consensus", report)
    assert "gave way" not in report
    reopened.set_consensus("depth", None)
    assert ew.distribution(reopened, "depth").ppf(0.5) == pytest.approx(
        ew.pool(reopened).percentiles.loc["depth", 0.5]
    )


def test_chosen_family_applies_to_code_workbook_report_and_samples(workshop_study, tmp_path):
    view = ew.Dashboard(workshop_study, tab="Distributions")
    page = view.page
    pages.redirect_downloads(view, tmp_path)
    pages.select_option(page, "Question", "T1")
    pages.select_option(page, "Family", "Gamma")
    fit = ew.fit_distribution(ew.pool(workshop_study).percentiles.loc["T1"], family="gamma")
    assert f"The result is {fit.formula}." in pages.get_page_text(page)
    (code,) = [block for block in pages.list_page_blocks(page) if isinstance(block, CodeSnippets)]
    assert code.snippets["R"].endswith(fit.code("r", "T1")) and len(code.snippets) == 5
    pages.fill_field(page, "Draws", "2 000")
    pages.press_buttons(page, "Save as Excel workbook")
    assert pd.read_excel(next(tmp_path.glob("*samples.xlsx"))).shape == (2000, 2)

    ew.write_results(workshop_study, tmp_path / "out.xlsx")
    header, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx")["Distributions"].values
    row = dict(zip(header, next(row for row in rows if row[0] == "T1"), strict=True))
    assert (row["parameter shape"], row["mean"]) == pytest.approx(
        (fit.parameters["shape"], fit.mean())
    )
    ew.write_report(workshop_study, tmp_path / "report.html")
    assert fit.formula in (tmp_path / "report.html").read_text("utf-8")
    for filename in ("a.csv", "a.xlsx"):
        ew.write_samples(workshop_study, tmp_path / filename, 3000, seed=7)
    draws = pd.read_csv(tmp_path / "a.csv")
    assert list(draws) == ["T1", "T2"] and kstest(draws.T1, fit.cdf).statistic < 0.025
    assert pd.read_excel(tmp_path / "a.xlsx").to_numpy() == pytest.approx(draws.to_numpy())
    with pytest.raises(ew.InputError, match="from 1 to 500,000"):
        ew.write_samples(workshop_study, tmp_path / "a.xlsx", 10**6)


def test_incompatible_family_falls_back_with_warning(workshop_study):
    workshop_study.edit_question("T1", bounds=(0, 1000))
    workshop_study.choose_result("T1", family="beta")
    workshop_study.edit_question("T1", bounds=(0, None))
    outcome = StudyResults(workshop_study).get_question_result(workshop_study.questions["T1"])
    assert outcome.fit.family != "beta" and "no longer suits" in outcome.fit_warning
    with pytest.raises(ew.InputError, match="needs a lower and an upper"):
        ew.distribution(workshop_study, "T1", family="beta")
