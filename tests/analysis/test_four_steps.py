"""Tests of four-step answers, quantile averaging and tied percentiles."""

import numpy as np
import pytest

import elicit_widgets as ew
from elicit_widgets.analysis.pools import POOLING_METHODS
from elicit_widgets.report import documents
from elicit_widgets.results.results import StudyResults


@pytest.mark.parametrize(
    ("question_options", "raw_answer", "expected"),
    [
        ({}, (4, 10, 6, 60), (3, 6, 12)),
        ({}, (4, 10, 6, 1), (4.2, 6, 9.6)),
        ({"scale": "log"}, (10, 1000, 100, 0.45), (1, 100, 10_000)),
        ({"bounds": (0, 11)}, (1, 10, 6, 60), (0, 6, 11)),
    ],
)
def test_four_step_answer_is_stored_raw_and_analyzed_standardized(
    question_options, raw_answer, expected
):
    study = ew.Study()
    study.add_question("q", kind="four-step", **question_options)
    study.answer("E1", "q", raw_answer)
    assert list(study.history().value[0].values())[:3] == list(raw_answer[:3])
    assert study.percentiles().iloc[0].tolist() == pytest.approx(expected)
    assert ew.pool(study, "equal").percentiles.iloc[0, 1] == pytest.approx(expected[1])


def test_quantile_average_is_geometric_on_log_scale_and_cross_validated():
    study = ew.simulated_workshop(3, 10, 0)
    study.add_question("plain"), study.add_question("log", scale="log")
    for question_id in ("plain", "log"):
        (
            study.answer("Simulated 1", question_id, (1, 4, 9)),
            study.answer("Simulated 2", question_id, (4, 9, 25)),
        )
    pooled = ew.pool(study, "quantiles").percentiles
    assert pooled.loc["plain"].tolist() == [2.5, 6.5, 17]
    assert pooled.loc["log"].tolist() == pytest.approx([2, 6, 15])
    assert 0 < ew.cross_validate(study).loc["quantiles", "coverage"] < 1


def create_nests_study(*answers, **question_options):
    """Return a simulated study with the question "nests", and one expert per item of `answers`."""
    study = ew.simulated_workshop(len(answers), 10, 0)
    study.add_question("nests", **question_options)
    for expert, answer in zip(study.experts, answers, strict=True):
        study.answer(expert, "nests", answer)
    return study


@pytest.mark.parametrize("question_options", [{"count": True}, {"bounds": (0, None)}])
@pytest.mark.parametrize("weights", [name for name in POOLING_METHODS if name != "user"])
def test_tied_percentiles_give_point_mass_in_every_pool(question_options, weights):
    study = create_nests_study((0, 0, 12), (0, 0, 5), (0, 0, 8), **question_options)
    pool = ew.pool(study, weights)
    pooled = pool.distribution("nests")
    assert pool.percentiles.loc["nests", 0.05] == 0 and 0.4 < pooled.mass(0) < 0.65
    draws = pooled.rvs(4000, 1)
    assert draws.min() == 0 and (draws == 0).mean() == pytest.approx(pooled.mass(0), abs=0.03)
    assert (draws == np.round(draws)).all() == ("count" in question_options)
    assert b"nests" in documents.render_report(StudyResults(study))


def test_tie_is_rejected_unless_count_or_on_bound():
    with pytest.raises(ew.InputError, match="only a count or a bound"):
        create_nests_study((3, 3, 12), (1, 2, 3))
    assert (
        ew.pool(create_nests_study((3, 3, 12), (3, 3, 3), count=True), "equal").percentiles.iloc[
            -1, 1
        ]
        == 3
    )


def test_tied_seeds_are_scored_but_not_corrected():
    study = create_nests_study((0, 0, 12), (1, 2, 5), count=True, truth=0)
    assert ew.score(study).seeds.tolist() == [11, 11]
    with pytest.warns(ew.CorrectionNote, match="not corrected"):
        corrected = ew.corrected(study)
    assert corrected.percentiles().loc["Simulated 1", "nests"].tolist() == [0, 0, 12]
