"""Tests of histogram questions: validation, open bins, pooling, fitting and the form."""

import numpy as np
import pytest
from scipy import stats

import elicit_widgets as ew
from elicit_widgets.formats.tables.kinds import CODECS
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.question_views import PRESENTERS
from elicit_widgets.question_views.presenter import PlotOptions
from elicit_widgets.report import documents
from elicit_widgets.results.results import StudyResults
from elicit_widgets.ui import commands
from elicit_widgets.ui.form_content import FormValues

WAGES = (0.1, 0.35, 0.425, 0.125)


@pytest.fixture
def study(tmp_path):
    study = ew.Study(tmp_path / "wages.elicit")
    study.add_question("wages", kind="histogram", unit="%", cuts=[1, 2, 3])
    study.answer("E1", "wages", WAGES)
    return study


def test_answer_is_stored_as_given_and_analysis_divides_by_sum(study):
    study.answer("E2", "wages", (0.33, 0.33, None, 0.33))
    reloaded = ew.Study(study.path)
    answer = reloaded.state.get_valid_answer("E2", "wages")
    assert (answer.value, answer.cuts) == ((0.33, 0.33, 0, 0.33), (None, 1, 2, 3, None))
    assert reloaded.percentiles().loc["E2", "wages"].tolist() == pytest.approx([-0.7, 1.5, 4.7])


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ((0.1, 0.35, 0.4, 0.125), "add up to 97.5%"),
        ((0.5, 0.5, 0.03, 0), "add up to 103%"),
        ((0, 0, 0, 0), "add up to 0%"),
        ((10, 35, 42.5, 12.5), "from 0 to 1, not 10"),
        ((0.5, 0.5), "4 bins, not 2"),
    ],
)
def test_invalid_answer_is_rejected(study, value, message):
    with pytest.raises(ew.InputError, match=message):
        study.answer("E1", "wages", value)


def test_answer_with_only_empty_bins_is_a_skip(study):
    assert study.answer("E1", "wages", [None] * 4).value is None


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (-1, 8)),
        ({"sign": "positive"}, (0, 8)),
        ({"sign": "positive", "cuts": [100, 101]}, (98, 103)),
        ({"sign": "positive", "cuts": [3]}, (0, 9)),
        ({"scale": "log"}, (0.25, 16)),
        ({"scale": "log", "bounds": (0, 5)}, (0.25, 5)),
        ({"bounds": (-50, None)}, (-50, 8)),
        ({"bounds": (None, 5), "cuts": [4]}, (2, 5)),
        ({"cuts": range(99)}, (-2, 100)),
    ],
)
def test_open_bin_is_closed_at_twice_the_adjacent_width(options, expected):
    question = ew.Study().add_question("q", kind="histogram", **{"cuts": [1, 2, 4]} | options)
    edges = question.kind_definition.get_bin_edges(question)
    assert (edges[0], edges[-1]) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "need cuts"),
        ({"cuts": [0]}, "Add a cut or a bound"),
        ({"cuts": range(100)}, "more than 100 bins"),
        ({"cuts": [0, 1], "scale": "log"}, "above 0"),
        ({"cuts": [0, 1], "sign": "positive"}, "between its bounds"),
    ],
)
def test_invalid_bins_are_rejected(options, message):
    with pytest.raises(ew.InputError, match=message):
        ew.Study().add_question("q", kind="histogram", **options)


def test_answer_survives_a_sign_change_but_not_other_bins(study):
    study.edit_question("wages", sign="positive")
    assert study.percentiles().loc["E1", "wages"].tolist()[0] == 0.5
    study.edit_question("wages", bounds=(None, 10))
    assert study.percentiles().empty


def test_equal_weight_pool_is_the_mixture_of_histograms(study):
    study.answer("E2", "wages", (0, 0.5, 0.5, 0))
    distribution = ew.pool(study, "equal").get_question_distribution("wages")
    assert distribution.cdf([1, 2, 3]) == pytest.approx([0.05, 0.475, 0.9375])


def test_fit_recovers_a_normal_distribution_from_open_uneven_bins():
    study, cuts, normal = ew.Study(), [0, 1.5, 2, 3], stats.norm(2, 1.5)
    study.add_question("q", kind="histogram", cuts=cuts)
    study.answer("E1", "q", np.diff([0, *normal.cdf(cuts), 1]))
    fit = ew.fit_distributions(study).fit["E1", "q"]
    assert fit.ppf([0.01, 0.99]) == pytest.approx(normal.ppf([0.01, 0.99]), abs=0.02)


@pytest.mark.parametrize(("value", "is_reported"), [(WAGES, True), ((0, 0.4, 0.6, 0), False)])
def test_results_report_an_open_bin_only_if_it_has_probability(study, value, is_reported):
    study.answer("E1", "wages", value)
    results = StudyResults(study)
    view = PRESENTERS["histogram"].build_panel_view(
        results, study.questions["wages"], PlotOptions()
    )
    assert ("above 3% is assumed to end at 5%" in " ".join(view.sentences)) == is_reported
    for text in (documents.render_report(results).decode(), " ".join(ew.pool(study).notes)):
        assert ("In wages, an open end bin" in text) == is_reported


def test_cdf_plot_spans_every_bin_that_has_probability(study):
    study.answer("E1", "wages", (0.01, 0.5, 0.48, 0.01))
    view = PRESENTERS["histogram"].build_panel_view(
        StudyResults(study), study.questions["wages"], PlotOptions()
    )
    expert_cdf = view.build_extra_plots()[0].series[0]
    assert list(expert_cdf.x[:5]) == [-1, 1, 2, 3, 5]


def test_form_keeps_a_wrong_sum_as_a_draft(study):
    session = InterviewSession(study, "E1")
    session.handle_command(
        commands.EditAnswer("wages", FormValues((0.2, None, 0.3, None), (), True))
    )
    reloaded = ew.Study(study.path)
    assert reloaded.state.get_valid_answer("E1", "wages").value == WAGES
    content = InterviewSession(reloaded, "E1").screen.form.content
    assert (content.value, content.finished) == ((0.2, None, 0.3, None), False)


def test_table_and_worksheet_have_one_row_per_bin(study):
    question, answer = study.questions["wages"], study.state.get_valid_answer("E1", "wages")
    bins = ["(-inf, 1]", "(1, 2]", "(2, 3]", "(3, inf)"]
    assert CODECS["histogram"].format_rows(answer, question, study.levels) == [
        {"bin": name, "probability": probability}
        for name, probability in zip(bins, WAGES, strict=True)
    ]
    sheet = PRESENTERS["histogram"].build_answer_sheet(
        study.state, [question], "E1", {"wages": answer}
    )
    columns = {name: cells for name, *cells in zip(*sheet.rows, strict=True)}
    assert (columns["bin"], columns["percent"]) == (bins, [10, 35, 42.5, 12.5])
