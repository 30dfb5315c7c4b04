"""Tests of stored settings, renames and edits of answered questions."""

import json

import pandas as pd
import pytest
from msgspec.structs import replace

import elicit_widgets as ew
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.report.questionnaire import render_questionnaire
from elicit_widgets.results.results import StudyResults
from elicit_widgets.stats.correction_methods import METHODS
from elicit_widgets.study.settings import CORRECTION_METHODS
from elicit_widgets.ui import commands
from tests.helpers.screens import enter_answer, get_screen_text


@pytest.fixture
def workshop_study(tmp_path):
    study = ew.simulated_workshop(4, 8, 2)
    study.save_as(tmp_path / "w.elicit")
    return study


def write_questionnaire_reply(study, expert, question, values, directory):
    """Write the answer file that the current questionnaire would produce, and return its path."""
    page = render_questionnaire(study, expert).decode()
    payload = json.loads(page.split('type="application/json">')[1].split("</script>")[0])
    (packed_question,) = [
        candidate for candidate in payload["questions"] if candidate["id"] == question
    ]
    answer = {"question": question, "fingerprint": packed_question["fingerprint"], "value": values}
    answer |= {"typed": [], "finished": True, "rationale": ""}
    data = {key: payload[key] for key in ("study", "round", "revision", "expert")}
    data |= {"format": "elicit-answers", "version": 1, "addressed": True, "answers": [answer]}
    (path := directory / f"{expert}-{question}.json").write_text(json.dumps(data))
    return path


def test_every_analysis_defaults_to_the_stored_settings(workshop_study, tmp_path):
    settings = {"weights": "item", "alpha": "optimal", "overshoot": 0.3, "power": 0.5}
    unconfigured, default = workshop_study.copy(), ew.pool(workshop_study).percentiles
    workshop_study.configure(**settings, method="normal")
    reopened = ew.Study(workshop_study.path)
    assert not ew.pool(reopened).percentiles.equals(default)
    assert ew.pool(reopened).percentiles.equals(ew.pool(unconfigured, **settings).percentiles)
    assert ew.robustness(reopened).equals(ew.robustness(unconfigured, **settings))
    assert ew.score(reopened).equals(
        ew.score(unconfigured, alpha="optimal", overshoot=0.3, power=0.5)
    )
    assert ew.cross_validate(reopened).equals(
        ew.cross_validate(unconfigured, overshoot=0.3, power=0.5)
    )
    assert ew.correct(reopened).equals(ew.correct(unconfigured, method="normal"))
    assert ew.pool(reopened, "equal").title == "Equal weights"
    assert ew.Dashboard(reopened).model.results.pool.title == "Item weights, optimised"
    assert ew.Interview(reopened, "Simulated 1").model.method == "normal"
    ew.write_report(reopened, tmp_path / "r.html")
    assert "item weights, optimised" in (tmp_path / "r.html").read_text("utf-8")
    assert tuple(METHODS) == CORRECTION_METHODS


def test_user_weights_survive_method_change_rename_and_invalid_settings(workshop_study):
    workshop_study.configure(weights={"Simulated 1": 3, "Simulated 2": 1})
    workshop_study.configure(weights="global")
    workshop_study.rename_expert("Simulated 1", "First")
    for invalid_settings in (
        {"alpha": 2},
        {"weights": {"Nobody": 1}},
        {"weights": {"First": 0}},
        {"power": 0},
    ):
        with pytest.raises(ew.InputError):
            workshop_study.configure(**invalid_settings)
    weights = ew.pool(ew.Study(workshop_study.path), "user").weights
    assert weights.tolist() == [0.75, 0.25, 0, 0] and weights.index[0] == "First"


def test_renames_keep_answers_locks_exclusions_and_aliases(workshop_study):
    workshop_study.configure(order="mixed")
    workshop_study.reveal("Simulated 1", ["S1"])
    workshop_study.exclude(expert="Simulated 2", reason="Left")
    workshop_study.exclude(question="S2", reason="Unclear")
    scores, aliases = (
        ew.score(workshop_study),
        StudyResults(workshop_study, anonymous=True).display_names,
    )
    order = [question.text for question in workshop_study.state.list_interview_questions()]
    for index in (1, 2):
        workshop_study.rename_expert(f"Simulated {index}", f"E{index}")
        workshop_study.rename_question(f"S{index}", f"seed {index}")
    reopened = ew.Study(workshop_study.path)
    pd.testing.assert_frame_equal(ew.score(reopened), scores.rename({"Simulated 1": "E1"}))
    assert reopened.state.revealed == {"E1": {"seed 1"}}
    assert list(StudyResults(reopened, anonymous=True).display_names.values()) == list(
        aliases.values()
    )
    assert StudyResults(reopened, anonymous=True).display_names["E1"] == aliases["Simulated 1"]
    assert [question.text for question in reopened.state.list_interview_questions()] == order
    with pytest.raises(ew.InputError, match="already an expert"):
        reopened.rename_expert("E1", "E2")
    with pytest.raises(ew.InputError, match="already a question"):
        reopened.rename_question("seed 1", "S3")


def test_answer_file_tracks_expert_and_question_through_id_swap(workshop_study, tmp_path):
    path = write_questionnaire_reply(workshop_study, "Simulated 1", "T1", [7, 8, 9], tmp_path)
    for rename, (a, b) in (
        (workshop_study.rename_expert, ("Simulated 1", "Simulated 2")),
        (workshop_study.rename_question, ("T1", "T2")),
    ):
        rename(a, "spare"), rename(b, a), rename("spare", b)
    assert ew.merge(workshop_study, path).changed == [("Simulated 2", "T2")]


def test_open_interview_tracks_renames_and_converts_edit_in_old_unit(study):
    session = InterviewSession(ew.Study(study.path), "E1")
    enter_answer(session, 3, 10, 40)
    form = session.screen.form
    study.rename_expert("E1", "E7"), study.rename_question("depth", "deep")
    edit = commands.EditAnswer(
        "depth", type(form.content)((3.0, 20.0, 40.0)), semantic_revision=form.semantic_revision
    )
    assert session.handle_command(edit).form.question == "deep"
    assert study.percentiles().to_dict("index") == {("E7", "deep"): {0.05: 3, 0.5: 20, 0.95: 40}}
    study.edit_question("deep", unit="km", answers="convert", factor=0.001)
    screen = session.handle_command(replace(edit, content=type(form.content)((3.0, 30.0, 40.0))))
    assert "changed the unit from m to km" in get_screen_text(screen)
    assert screen.form.content.value == (0.003, 0.03, 0.04)


def test_similar_expert_names_raise_warning(study):
    study.add_expert("Björn")
    with pytest.warns(UserWarning, match="looks like 'Björn'"):
        study.answer("bjorn", "flow", (1, 2, 3))


def test_unit_change_requires_answer_policy(study):
    study.answer("E1", "depth", (3, 10, 40))
    for invalid_options in (
        {},
        {"answers": "convert"},
        {"answers": "convert", "factor": -1},
        {"factor": 2},
    ):
        with pytest.raises(ew.InputError):
            study.edit_question("depth", unit="km", **invalid_options)
    assert study.questions["depth"].unit == "m"
    study.edit_question("depth", unit="metres", answers="keep")
    assert study.percentiles()[0.5].tolist() == [10]


def test_unit_conversion_preserves_scores_in_every_round(workshop_study):
    workshop_study.edit_question("S1", intrinsic_range=(0, 500))
    workshop_study.open_round(truths_seen=False)
    workshop_study.answer("Simulated 1", "S1", (5, 20, 90))
    before = [ew.score(workshop_study, round=round_number) for round_number in (1, 2)]
    truth = workshop_study.questions["S1"].truth
    question = workshop_study.edit_question("S1", unit="km", answers="convert", factor=0.001)
    assert (question.truth, question.intrinsic_range) == (round(truth / 1000, 9), (0, 0.5))
    reopened = ew.Study(workshop_study.path)
    for round_number, scores in enumerate(before, 1):
        pd.testing.assert_frame_equal(ew.score(reopened, round=round_number), scores)


def test_ask_again_retires_answers_and_files_but_keeps_reveal(study, tmp_path):
    for expert in ("E1", "E2"):
        study.answer(expert, "depth", (3, 10, 40))
    path = write_questionnaire_reply(study, "E2", "depth", [4, 5, 6], tmp_path)
    study.reveal("E1")
    study.edit_question("depth", answers="ask-again")
    assert study.percentiles().empty and study.history().retired.tolist() == [True, True]
    assert study.state.is_truth_revealed("E1", "depth")
    assert "has changed" in repr(ew.merge(study, path)) and study.percentiles().empty
    with pytest.raises(ew.InputError, match="new unit"):
        study.edit_question("depth", unit="years", answers="ask-again")
    study.edit_question("depth", text="How old?", unit="years", truth=70, answers="ask-again")
    assert not study.state.is_truth_revealed("E1", "depth")


@pytest.mark.parametrize(("answers", "expected_count"), [("keep", 1), (None, 0)])
def test_only_keep_policy_accepts_previously_sent_questionnaires(
    study, tmp_path, answers, expected_count
):
    path = write_questionnaire_reply(study, study.add_expert("E1"), "flow", [1, 2, 3], tmp_path)
    study.edit_question("flow", text="What flow, on average?", answers=answers)
    assert len(ew.merge(study, path).added) == expected_count


def test_removed_and_readded_id_has_no_previous_state(study):
    study.add_expert("E1"), study.add_expert("E2")
    study.reveal("E1"), study.reveal("E2")
    study.exclude(expert="E1", reason="Left"), study.exclude(question="depth", reason="Unclear")
    study.remove_expert("E1"), study.remove_question("depth")
    study.add_question("depth", truth=5)
    for expert, question in (("E1", "share"), ("E1", "depth"), ("E2", "depth")):
        study.answer(expert, question, (1, 2, 3))
    assert ew.score(ew.Study(study.path)).seeds.to_dict() == {"E2": 1, "E1": 2}


def test_sign_bounds_answers_and_corrections():
    study = ew.Study()
    for question_id, sign in (("mass", "positive"), ("warming", "any"), ("unsaid", None)):
        study.add_question(question_id, sign=sign)
        study.answer("E1", question_id, (1, 5, 9))
    lows = ew.correct(study)[0.05].tolist()
    assert lows[0] == lows[2] > 0 > lows[1]
    with pytest.raises(ew.InputError, match="cannot be below 0"):
        study.answer("E1", "mass", (-1, 5, 9))
    with pytest.raises(ew.InputError, match="log scale rules out"):
        study.add_question("odd", sign="any", scale="log")


def test_save_as_includes_changes_from_other_instance(study, tmp_path):
    ew.Study(study.path).answer("Other", "flow", (1, 2, 3))
    study.save_as(tmp_path / "moved.elicit")
    assert ew.Study(tmp_path / "moved.elicit").experts == ["Other"]


def test_results_snapshot_ignores_later_changes(workshop_study):
    results = StudyResults(workshop_study)
    workshop_study.answer("Late", "S1", (1, 2, 3))
    workshop_study.rename_question("S2", "other")
    assert "Late" not in results.state.experts and results.panel.seed_ids[1] == "S2"


def test_edit_requires_answer_policy_for_consensus_or_outcomes(study):
    study.set_consensus("flow", (1, 2, 3))
    with pytest.raises(ew.InputError, match="a consensus in l/s"):
        study.edit_question("flow", unit="m³/s")
    study.add_question("sky", outcomes=["rain", "sun"]), study.answer("E1", "sky", (0.9, 0.1))
    with pytest.raises(ew.InputError, match="old outcomes"):
        study.edit_question("sky", outcomes=["snow", "sun"])


def test_excluded_or_incompatible_question_has_no_result(study):
    study.answer("E1", "flow", (1, 2, 3)), study.answer("E1", "depth", (3, 10, 40))
    study.edit_question("depth", kind="four-step")
    assert list(study.percentiles().index) == [("E1", "flow")]
    study.exclude(question="flow", reason="Ambiguous")
    with pytest.raises(ew.InputError, match="excluded"):
        ew.distribution(study, "flow")
