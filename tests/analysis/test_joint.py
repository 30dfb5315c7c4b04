"""Tests of joint samples against exact values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import elicit_widgets as ew
from elicit_widgets.report import documents
from elicit_widgets.results.results import StudyResults
from elicit_widgets.stats import copula
from elicit_widgets.stats.shares import scale_to_total

LEVELS = (0.05, 0.5, 0.95)
SAMPLE_SIZE = 200_000


def add_exact_question(study, question_id, distribution, family, **question_options):
    """Add the question `question_id` with a consensus whose fit is exactly `distribution`."""
    study.add_question(question_id, **question_options)
    study.answer("E1", question_id, distribution.ppf(LEVELS))
    study.set_consensus(question_id, distribution.ppf(LEVELS))
    study.choose_result(question_id, "consensus", family=family)


def add_dependence_answer(study, first, second, probability):
    study.add_question(first + second, between=(first, second))
    study.answer("E1", first + second, probability)


def compute_concordance(draws, first, second):
    """Return the fraction of `draws` with `first` and `second` on the same side of their
    medians.
    """
    above = draws > draws.median()
    return (above[first] == above[second]).mean()


@pytest.fixture
def normal_study():
    study = ew.Study()
    for question_id, (mean, std) in {"a": (10, 2), "b": (-5, 3), "c": (0, 1)}.items():
        add_exact_question(study, question_id, stats.norm(mean, std), "normal", sign="any")
    return study


@pytest.mark.parametrize("correlation", [-0.9, 0, 0.5, 1])
def test_derived_sum_of_normals_matches_exact_distribution(normal_study, correlation):
    add_dependence_answer(normal_study, "a", "b", 0.5 + np.arcsin(correlation) / np.pi)
    normal_study.add_derived("sum", add={"a": 1, "b": 2})
    table = StudyResults(normal_study).joint.derived.loc["sum"]
    for case, rho in (("as asked", correlation), ("independent", 0), ("fully dependent", 1)):
        std = np.sqrt(4 + 36 + 2 * rho * 2 * 6)
        expected = [*stats.norm(0, std).ppf(LEVELS), 0]
        assert table.loc[case].tolist() == pytest.approx(expected, abs=0.03 * std)


def test_drivers_are_rank_correlations(normal_study):
    normal_study.add_derived("inner", add={"a": 1, "b": -1})
    normal_study.add_derived("outer", add=["inner", "c"])
    exact = 6 / np.pi * np.arcsin(np.array([-3, 2, 1]) / np.sqrt(14) / 2)
    drivers = StudyResults(normal_study).joint.drivers("outer")
    assert list(drivers.index) == ["b", "a", "c"] and drivers.tolist() == pytest.approx(
        exact, abs=0.015
    )


def test_derived_product_of_lognormals_survives_rename_and_conversion():
    study = ew.Study()
    for question_id in "ab":
        add_exact_question(
            study, question_id, stats.lognorm(0.3, scale=10), "lognormal", scale="log", unit="m"
        )
    study.add_derived("area", multiply=["a", "b"])
    study.add_derived("edge", add={"a": 2, "b": 2})
    before = StudyResults(study).joint.derived
    exact = stats.lognorm(0.3 * 2**0.5, scale=100).ppf(LEVELS)
    assert before.loc["area", "as asked"].tolist()[:3] == pytest.approx(exact, rel=0.015)
    study.rename_question("a", "length")
    study.edit_question("length", unit="km", answers="convert", factor=0.001)
    assert StudyResults(study).joint.derived.to_numpy() == pytest.approx(
        before.to_numpy(), rel=1e-4
    )


@pytest.mark.parametrize("weights", ["predictive", "equal"])
def test_joint_sample_preserves_marginals_and_pooled_concordances(weights):
    study = ew.simulated_workshop(4, 10, 3)
    study.add_question("link", between=("T1", "T2"))
    for expert, probability in zip(study.experts, (0.9, 0.8, 0.7, 0.6), strict=True):
        study.answer(expert, "link", probability)
    pool = ew.pool(study, weights)
    draws = pool.sample(SAMPLE_SIZE, seed=1)
    assert compute_concordance(draws, "T1", "T2") == pytest.approx(
        pool.weights @ [0.9, 0.8, 0.7, 0.6], abs=0.004
    )
    assert compute_concordance(draws, "T1", "T3") == pytest.approx(0.5, abs=0.004)
    for question_id in ("T1", "T2"):
        assert (
            stats.kstest(draws[question_id][:20_000], pool.distribution(question_id).cdf).statistic
            < 0.012
        )
    assert draws.equals(pool.sample(SAMPLE_SIZE, seed=1)) and "link" not in draws


def test_unelicited_pairs_are_conditionally_independent(normal_study):
    (
        add_dependence_answer(normal_study, "a", "b", 0.9),
        add_dependence_answer(normal_study, "b", "c", 0.2),
    )
    joint = ew.pool(normal_study).joint
    matrix = joint.correlation
    assert matrix.a.c == pytest.approx(matrix.a.b * matrix.b.c, abs=1e-6) and not joint.notes
    assert joint.dependence.used.tolist() == pytest.approx([0.9, 0.2], abs=1e-6)


def test_inconsistent_concordances_are_reported_and_adjusted(normal_study):
    normal_study.add_question("d"), normal_study.answer("E1", "d", (1, 2, 3))
    for pair, probability in {"ab": 0.9, "bc": 0.9, "ac": 0.1, "cd": 0.7}.items():
        add_dependence_answer(normal_study, *pair, probability)
    pool = ew.pool(normal_study)
    # By symmetry, the nearest matrix has correlations of ±1/2, or concordances of 2/3 and 1/3.
    assert pool.joint.dependence.used.tolist() == pytest.approx(
        [2 / 3, 2 / 3, 1 / 3, 0.7], abs=0.002
    )
    assert "ab from 90% to 67%, bc from 90% to 67% and ac from 10% to 33%." in pool.notes[-1]
    assert compute_concordance(pool.sample(SAMPLE_SIZE), "a", "c") == pytest.approx(
        1 / 3, abs=0.005
    )


@given(st.lists(st.one_of(st.none(), st.floats(0, 1)), min_size=10, max_size=10))
def test_any_concordances_give_valid_correlation_matrix(probabilities):
    pairs = np.transpose(np.triu_indices(5, 1))[
        [probability is not None for probability in probabilities]
    ]
    correlations = copula.concordance_to_correlation(
        np.array([probability for probability in probabilities if probability is not None])
    )
    matrix = copula.complete_correlation_matrix(5, pairs, correlations, 1.05 - correlations**2)
    assert np.linalg.eigvalsh(matrix)[0] > -1e-9 and np.diag(matrix) == pytest.approx(1)


@given(st.integers(0, 1000), st.sampled_from([1.0, 100.0, 0.3, 7e9]))
def test_scaled_shares_sum_to_total_within_bounds(seed, total):
    rng = np.random.default_rng(seed)
    lows, highs = total * rng.uniform(0, 0.1, 4), total * rng.uniform(0.26, 0.7, 4)
    shares = scale_to_total(total, total * rng.normal(0.2, 0.4, (4, 500)), lows, highs)
    assert (shares.sum(0) == total).all() and (shares[::-1].sum(0) == total).all()
    assert (lows <= shares.T).all() and (highs >= shares.T).all()


@pytest.fixture
def tree_study():
    """Return a study with a Beta(2, 6) split, and a Dirichlet(2, 3, 5) under its first branch."""
    study = ew.Study()
    betas = {"wet": (2, 6), "dry": (6, 2), "x": (2, 8), "y": (3, 7), "z": (5, 5)}
    for question_id, shape in betas.items():
        add_exact_question(
            study, question_id, stats.beta(*shape, scale=100), "beta", unit="%", bounds=(0, 100)
        )
    study.add_group("weather", ["wet", "dry"], total=100)
    study.add_group("flood", ["x", "y", "z"], total=100, parent="wet")
    return study


def test_coherent_shares_change_little_and_recover_dirichlet(tree_study):
    joint = StudyResults(tree_study).joint
    differences = (joint.shares.xs("scaled", level=1) - joint.shares.xs("pooled", level=1)).abs()
    assert (
        differences.loc[["wet", "dry"]].max(axis=None) < 0.01 and differences.max(axis=None) < 1.5
    )
    assert joint.dirichlet("flood").tolist() == pytest.approx([2, 3, 5], rel=1e-3)


def test_path_probabilities_match_exact_values(tree_study):
    paths = StudyResults(tree_study).joint.paths
    assert paths["mean"].tolist() == pytest.approx([0.25, 0.05, 0.075, 0.125, 0.75], abs=0.002)
    rng = np.random.default_rng(0)
    exact = np.quantile(rng.beta(2, 6, SAMPLE_SIZE) * rng.beta(5, 5, SAMPLE_SIZE), LEVELS)
    assert paths.loc["z"].tolist()[:3] == pytest.approx(exact, abs=0.005)


def test_missing_share_or_input_is_reported_and_skips_scaling(tree_study):
    tree_study.add_derived("both", add=["x", "z"])
    tree_study.exclude(question="z", reason="Misworded")
    pool = ew.pool(tree_study)
    assert "not scaled" in pool.notes[0] and "leave out both" in pool.notes[1]
    assert list(pool.sample(5)) == ["wet", "dry", "x", "y"]
    assert b"no result for z" in documents.render_report(StudyResults(tree_study))


def test_cotopaxi_study_preserves_tree(shared_directory, tmp_path):
    study = ew.read(shared_directory / "studies/elicipy")
    structure = {group_id: (group.total, group.parent) for group_id, group in study.groups.items()}
    assert structure == {
        "T1-T2": (100, None),
        "T3-T5": (100, "T1"),
        "T6-T10": (100, "T2"),
        "T13-T15": (None, "T11"),
        "T16-T20": (None, "T12"),
    }
    for weights in ("predictive", "global"):
        pool = ew.pool(study, weights)
        draws = pool.sample(20_000)
        for group_id in ("T1-T2", "T3-T5", "T6-T10"):
            shares = draws[list(study.groups[group_id].questions)]
            assert (shares.sum(axis=1) == 100).all() and shares.min(axis=None) >= 0
        assert pool.joint.paths["mean"][[f"T{n}" for n in range(3, 11)]].sum() == pytest.approx(1)
    for suffix in (".csv", ".xlsx"):
        ew.write(study, tmp_path / f"copy{suffix}")
        assert ew.read(tmp_path / f"copy{suffix}").groups == study.groups


def test_effect_of_total_on_dependence_is_measured_and_reported():
    study = ew.Study()
    for question_id in "abc":
        add_exact_question(
            study, question_id, stats.lognorm(0.5, scale=10), "lognormal", bounds=(0, None)
        )
    study.add_group("all", list("abc"), total=100), add_dependence_answer(study, "a", "b", 0.9)
    study.add_derived("two", add=["a", "b"])
    joint = StudyResults(study).joint
    concordance = compute_concordance(joint.sample(SAMPLE_SIZE), "a", "b")
    assert joint.dependence.loc["ab", "used"] == pytest.approx(concordance, abs=0.01)
    assert any("add up to 30, far from its total" in note for note in joint.notes)
    fully_dependent = joint.derived.loc["two", "fully dependent"][list(LEVELS)].to_numpy()
    assert fully_dependent == pytest.approx(stats.lognorm(0.5, scale=20).ppf(LEVELS), rel=0.02)
