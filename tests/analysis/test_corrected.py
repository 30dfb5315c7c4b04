import re
import warnings

import numpy as np
import openpyxl
import pytest

import elicit_widgets as ew
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.results.correction_comparison import evaluate_correction
from elicit_widgets.results.results import StudyResults
from elicit_widgets.ui.commands import GoToQuestion, SetCorrectionMethod


@pytest.fixture
def workshop_study():
    return ew.simulated_workshop(5, 10, 3)


@pytest.fixture
def narrow_target_study():
    """Return a study whose truths are about 10% above the medians, with one very narrow target."""
    study = ew.Study()
    for seed_number in range(1, 9):
        study.add_question(f"s{seed_number}", truth=seed_number * (10.6 + seed_number / 10))
        study.answer("A", f"s{seed_number}", (9 * seed_number, 10 * seed_number, 11 * seed_number))
    study.add_question("height", unit="m")
    study.answer("A", "height", (5895, 5897, 6000))
    return study


def test_corrected_study_supports_every_analysis(workshop_study, tmp_path):
    workshop_study.exclude(expert="Simulated 5", reason="Absent")
    workshop_study.configure(weights="item")
    workshop_study.open_round()
    before = workshop_study.percentiles()
    study = ew.corrected(workshop_study)
    assert workshop_study.percentiles().equals(before)
    assert study.questions == workshop_study.questions and study.settings == workshop_study.settings
    assert ew.pool(study).scheme == "item" and len(ew.score(study)) == 4
    assert ew.fit_intervals(study, "dry").probabilities.equals(
        ew.fit_intervals(workshop_study, "dry").probabilities
    )
    for analysis in (ew.robustness, ew.cross_validate, ew.correlation):
        assert len(analysis(study))
    with pytest.warns(ew.CorrectionNote, match="corrected twice"):
        ew.correct(study)
    assert len(ew.hold_out(study, splits=5).summary) == 5
    ew.write_report(study, tmp_path / "report.html")
    assert "first changed by the Predictive" in (tmp_path / "report.html").read_text("utf-8")
    study.save_as(tmp_path / "corrected.elicit")
    assert ew.Study(study.path).percentiles().equals(study.percentiles())


@pytest.mark.parametrize("method", ["predictive", "normal"])
def test_seed_correction_excludes_its_truth(workshop_study, method):
    table = ew.correct(workshop_study, method=method)
    assert ew.corrected(workshop_study, method, in_sample=True).percentiles().equals(table)
    actual = ew.corrected(workshop_study, method).percentiles()
    assert actual.xs("T1", level="question").equals(table.xs("T1", level="question"))
    workshop_study.edit_question("S2", truth=None)
    hidden = ew.correct(workshop_study, method=method).xs("S2", level="question")
    assert actual.xs("S2", level="question").to_numpy() == pytest.approx(hidden.to_numpy())


def test_uncorrectable_expert_keeps_stated_answers(workshop_study):
    workshop_study.answer("Late", "T1", (1, 2, 3))
    with pytest.warns(ew.CorrectionNote, match="answers of Late stay as stated"):
        study = ew.corrected(workshop_study, "normal")
    assert study.percentiles().loc["Late", "T1"].tolist() == [1, 2, 3] and study.notes


def test_implausible_correction_is_flagged_in_every_output(narrow_target_study, tmp_path):
    for function in (ew.correct, ew.corrected):
        with pytest.warns(ew.CorrectionNote, match="not be believed: A on height"):
            function(narrow_target_study, method="binormal")
    stated_percentiles = narrow_target_study.percentiles().to_numpy()
    truths = [question.truth for question in narrow_target_study.questions.values()][:-1]
    with pytest.warns(ew.CorrectionNote, match="row 8"):
        ew.fit_correction(stated_percentiles[:-1], truths, method="binormal").apply(
            stated_percentiles
        )
    with warnings.catch_warnings(action="error"):
        ew.correct(narrow_target_study)

    ew.write_results(narrow_target_study, tmp_path / "out.xlsx", method="binormal")
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx")["Corrected"].values)
    assert [row[1] for row in rows[1:] if row[-1]] == ["height"]

    narrow_target_study.reveal("A")
    session = InterviewSession(narrow_target_study, "A")
    assert "not be believed" not in str(session.handle_command(GoToQuestion("height")))
    assert "not be believed" in str(session.handle_command(SetCorrectionMethod("binormal")))


def test_corrected_sheet_states_basis_of_each_correction(workshop_study, tmp_path):
    workshop_study.answer("Late", "T1", (1, 2, 3))
    ew.write_results(workshop_study, tmp_path / "out.xlsx", names=True)
    workbook = openpyxl.load_workbook(tmp_path / "out.xlsx")
    header, *rows = workbook["Corrected"].values
    bases = {row[0]: row[header.index("based_on")] for row in rows}
    assert bases["Simulated 1"] == "their own 10 seeds" and "typical expert" in bases["Late"]
    classical = [row[1:4] for row in list(workbook["Classical"].values)[1:]]
    assert np.array(classical) == pytest.approx(
        ew.pool(workshop_study, "global").percentiles.to_numpy()
    )


def test_correction_comparison_matches_cross_validation(workshop_study):
    assert "helped the experts" in evaluate_correction(StudyResults(ew.space_debris())).summary
    workshop_study.configure(weights="equal")
    finding = evaluate_correction(StudyResults(workshop_study))
    assert "harmed the pool (equal weights)" in finding.summary
    studies = workshop_study, ew.corrected(workshop_study)
    expected = [f"{ew.cross_validate(study).coverage['equal']:.0%}" for study in studies]
    assert finding.table[2][1:3] == expected


def test_report_compares_stated_and_corrected_pools(workshop_study, tmp_path):
    def render_report_text(**options):
        ew.write_report(workshop_study, tmp_path / "report.html", **options)
        return re.sub("<[^>]+>", " ", (tmp_path / "report.html").read_text("utf-8"))

    classical = " / ".join(
        f"{value:.3g}" for value in ew.pool(workshop_study, "global").percentiles.loc["T2"]
    )
    assert classical in render_report_text() and "on corrected answers" not in render_report_text()
    text = render_report_text(show_corrected=True)
    assert "Predictive weights, on corrected answers" in text and "hidden in turn" in text
    assert "Simulated 1" not in text
    workshop_study.configure(show_corrected=True)
    assert "on corrected answers" in render_report_text()
    assert not StudyResults(workshop_study, hide_truths=True).shows_corrected_answers


def test_invalid_calls_raise_actionable_errors(workshop_study):
    invalid_calls = {
        "use ew.corrected": lambda: ew.pool(ew.correct(workshop_study)),
        r"ew.read\('a.elicit'\)": lambda: ew.score("a.elicit"),
        "takes a Study, not a NoneType": lambda: ew.Dashboard(study=None),
        "Did you mean 'weights'": lambda: ew.pool(workshop_study, wieghts="equal"),
        "Did you mean 'truth'": lambda: workshop_study.add_question("q", truht=3),
        "Did you mean 'unit'": lambda: workshop_study.edit_question("T1", units="m"),
        "Did you mean 'scale'": lambda: ew.Question("q", scael="log"),
        "Did you mean 'seed'": lambda: ew.pool(workshop_study).sample(sed=3),
    }
    for message, call in invalid_calls.items():
        with pytest.raises(ew.InputError, match=message):
            call()


def test_nearly_coherent_elementary_intervals_change_little():
    def fit_probabilities(last_probability):
        answers = dict(zip("ABCD", (0.01, 0.02, 0.07, last_probability), strict=True))
        return ew.fit_intervals(answers, intervals=4).probabilities.to_numpy().ravel()

    assert fit_probabilities(0.89) == pytest.approx([0.01, 0.02, 0.07, 0.9], abs=0.012)
    differences = np.diff(
        [fit_probabilities(last_probability) for last_probability in np.arange(0.75, 1, 0.01)],
        axis=0,
    )
    assert np.abs(differences).max() < 0.025
