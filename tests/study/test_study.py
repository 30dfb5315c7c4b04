import math

import pytest

import elicit_widgets as ew


def test_reopened_study_keeps_questions_and_answers(study):
    study.answer("E1", "depth", (3, 10, 40), rationale="Two wells ✓")
    study.answer("E1", "depth", (4, 10, 40))
    study.answer("E2", "flow", (1, None, 3))
    reopened = ew.Study(study.path)
    assert reopened.questions == study.questions
    assert reopened.history().equals(study.history())
    assert reopened.history().rationale.tolist() == ["Two wells ✓", "Two wells ✓", ""]
    assert reopened.percentiles().to_dict("index") == {
        ("E1", "depth"): {0.05: 4, 0.5: 10, 0.95: 40}
    }


def test_draft_keeps_previous_answer_and_skip_withdraws_answer(study):
    study.answer("E1", "flow", (1, 2, 3))
    study.answer("E1", "flow", (9, 2, 3), draft=True)
    assert study.percentiles().to_numpy().tolist() == [[1, 2, 3]]
    study.answer("E1", "flow", None)
    assert study.percentiles().empty


@pytest.mark.parametrize(
    ("question", "value", "expected_message"),
    [
        ("flow", (3, 2, 4), "crossed"),
        ("flow", (3, 3, 4), "tied"),
        ("flow", (1, 2), "needs 3"),
        ("flow", (1, math.nan, 3), "must be a number"),
        ("flow", (1, 2, math.inf), "between"),
        ("flow", "123", "list of numbers"),
        ("share", (1, 2, 101), "above 100%"),
        ("depth", (0, 2, 3), "log scale"),
        ("other", (1, 2, 3), "no question"),
    ],
)
def test_invalid_answer_is_rejected_without_changes(study, question, value, expected_message):
    with pytest.raises(ew.InputError, match=expected_message):
        study.answer("E1", question, value)
    assert study.experts == ew.Study(study.path).experts == []


@pytest.mark.parametrize(
    "question_options",
    [
        {"scale": "ln"},
        {"bounds": (5, 1)},
        {"bounds": 5},
        {"truth": -1, "scale": "log"},
        {"truth": 7, "bounds": (0, 5)},
        {"truth": "7"},
        {"cuts": [2, 1]},
        {"cuts": range(8)},
    ],
)
def test_add_question_rejects_invalid_options(question_options):
    with pytest.raises(ew.InputError, match="question 'q'"):
        ew.Study().add_question("q", **question_options)


def test_add_question_is_idempotent_and_rejects_changes(study):
    study.add_question("flow", "What flow?", unit="l/s")
    with pytest.raises(ew.InputError, match="edit_question"):
        study.add_question("flow", "Another")


def test_answer_after_reveal_is_stored_but_not_analyzed(study):
    study.answer("E1", "depth", (3, 10, 40))
    study.reveal("E1")
    study.open_round()
    with pytest.warns(UserWarning, match="will not count"):
        late = study.answer("E1", "depth", (12, 12.5, 13))
    assert late.after_reveal and late.saw_feedback
    assert study.percentiles().to_numpy().tolist() == [[3, 10, 40]]


def test_answers_carry_over_and_are_stored_per_round(study):
    study.answer("E1", "flow", (1, 2, 3))
    study.answer("E2", "flow", (4, 5, 6))
    study.open_round()
    study.answer("E1", "flow", (2, 3, 4))
    study.answer("E1", "flow", (0, 1, 2), round=1)
    assert study.percentiles()[0.5].tolist() == [3, 5]
    assert study.percentiles(round=1)[0.5].tolist() == [1, 5]
    with pytest.raises(ew.InputError, match="no round 3"):
        study.percentiles(round=3)


def test_study_supports_custom_levels():
    study = ew.Study(levels=[0.1, 0.25, 0.5, 0.75, 0.9])
    study.add_question("q")
    study.answer("E1", "q", range(5))
    assert study.percentiles().loc[("E1", "q"), 0.75] == 3


def test_new_round_reveals_no_truths_to_expert_without_answers(study):
    study.answer("Here", "depth", (1, 2, 3))
    study.add_expert("Remote")
    study.open_round(truths_seen=True)
    assert study.state.revealed == {"Here": {"depth", "share"}}
