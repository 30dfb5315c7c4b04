"""Tests of the Classical Model against the reference results."""

import numpy as np
import pandas as pd
import pytest

import elicit_widgets as ew


def read_reference_table(shared, filename):
    return pd.read_csv(shared / "reference" / filename, dtype={"expert": str, "left_out": str})


def assert_scores_match(actual, row):
    expected = (row.calibration, row.information)
    assert (actual.calibration, actual.information) == pytest.approx(expected, abs=1e-4), row


def test_expert_scores_match_reference(shared_directory, real_studies):
    for study_name, rows in read_reference_table(shared_directory, "experts.csv").groupby("study"):
        scores = ew.score(real_studies[study_name])
        assert len(scores) == len(rows)
        for row in rows.itertuples():
            assert_scores_match(scores.loc[row.expert], row)


def test_pool_scores_match_reference(shared_directory, real_studies):
    for row in read_reference_table(shared_directory, "pools.csv").itertuples():
        alpha = row.alpha if row.alpha == "optimal" else float(row.alpha)
        assert_scores_match(ew.pool(real_studies[row.study], weights=row.weights, alpha=alpha), row)


def test_robustness_matches_reference(shared_directory, real_studies):
    for (study_name, kind), rows in read_reference_table(
        shared_directory, "robustness.csv"
    ).groupby(["study", "leave_out"]):
        actual = ew.robustness(real_studies[study_name], leave_out=kind)
        for row in rows.itertuples():
            assert_scores_match(actual.loc[row.left_out], row)


def test_score_weights_beat_equal_weights_out_of_sample(real_studies):
    studies = [study for study in real_studies.values() if study.levels[0] == 0.05]
    tables = [ew.cross_validate(study) for study in studies]
    assert 0.88 <= np.mean([table.coverage["score"] for table in tables]) <= 0.96
    assert np.mean([np.log(table.loss["score"]) for table in tables]) < 0
    gains = [table.combined["score"] / table.combined["equal"] for table in tables]
    assert np.exp(np.mean(np.log(gains))) >= 1.5
