import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import elicit_widgets as ew
from elicit_widgets.question_views import create_answer_form
from elicit_widgets.question_views.intervals.ranges import (
    describe_inconsistencies,
    describe_interval,
)
from elicit_widgets.stats.intervals.least_squares import build_constraint_contrasts
from elicit_widgets.stats.intervals.questionnaire import (
    SURE_EVENT,
    compute_derivation_effort,
    find_logical_anchor_terms,
    get_interval_order,
)
from elicit_widgets.stats.intervals.simulate import simulate_answers
from elicit_widgets.study.kinds.intervals import (
    convert_range_names_to_spans,
    convert_spans_to_range_names,
)
from tests.helpers import slsqp

UNBIASED = {"partition": 0, "logical": 0, "previous": 0}
EXPECTED_ANCHORS = {
    "maxlog": "AB +A +B, ABC +AB +C, BC +B +C, D +1 -ABC, BCD +BC +D, CD +C +D",
    "minlog": "BC +BCD +ABC -1, B +BC -C, CD +1 -ABC +BC -B, D +CD +B -BC, AB +1 -CD, A +AB -B",
}


def compute_total_effort(order, n):
    return sum(
        compute_derivation_effort(order[:index], span, n) for index, span in enumerate(order)
    )


def compute_rmse(estimate, truth):
    return np.sqrt(np.mean((np.asarray(estimate) - truth.to_numpy()) ** 2))


def test_orderings_match_table_2_3():
    orders = [
        " ".join(convert_spans_to_range_names(get_interval_order(ordering_name, 4, expert_index)))
        for ordering_name in EXPECTED_ANCHORS
        for expert_index in (0, 1)
    ]
    assert orders == [
        "A B AB C ABC BC D BCD CD",
        "D C CD B BCD BC A ABC AB",
        "BCD C ABC BC B CD D AB A",
        "ABC B BCD BC C AB A CD D",
    ]
    assert [
        compute_total_effort(get_interval_order(ordering_name, 4), 4)
        for ordering_name in EXPECTED_ANCHORS
    ] == [17, 30]


@pytest.mark.parametrize("ordering_name", EXPECTED_ANCHORS)
def test_logical_anchors_match_expected_table(ordering_name):
    order = get_interval_order(ordering_name, 4)
    labels = {SURE_EVENT: "1", **dict(enumerate(convert_spans_to_range_names(order)))}
    actual = {
        labels[index]: {f"{'+' if sign > 0 else '-'}{labels[term]}" for term, sign in terms.items()}
        for index, span in enumerate(order)
        if (terms := find_logical_anchor_terms(order[:index], span, 4))
    }
    assert actual == {
        row.split()[0]: set(row.split()[1:]) for row in EXPECTED_ANCHORS[ordering_name].split(", ")
    }


@pytest.mark.parametrize("n", range(2, 9))
def test_ordering_has_each_union_once_with_n_minus_1_unanchored(n):
    for ordering_name in ("maxlog", "minlog", "random"):
        order = get_interval_order(ordering_name, n, 1, seed=n)
        assert len(set(order)) == len(order) == n * (n + 1) // 2 - 1
        assert (
            sum(
                not find_logical_anchor_terms(order[:index], span, n)
                for index, span in enumerate(order)
            )
            == n - 1
        )
    assert n < 3 or compute_total_effort(get_interval_order("minlog", n), n) > compute_total_effort(
        get_interval_order("maxlog", n), n
    )


def test_simulated_responses_match_footnote_5():
    orders = [convert_range_names_to_spans("ABC"), convert_range_names_to_spans("CBA")]
    responses = simulate_answers(
        orders, np.full((2, 3), 1 / 3), np.full((2, 3), [0.2, 0.2, 0]), np.zeros((2, 3)), False
    )
    assert (responses[0, 0], responses[1, 2]) == pytest.approx((0.367, 0.353), abs=5e-4)


@pytest.mark.parametrize("n", [3, 4, 6])
def test_superadditivity_matches_formula_for_partition_only_model(n):
    answers, truths, _ = ew.simulate_intervals(
        9, n, **UNBIASED | {"partition": 0.3}, alike=None, noise=0
    )
    fit = ew.fit_intervals(
        answers, intervals=n, method="least-squares", carryover=False, constraints=False
    )
    result = fit.superadditivity()
    assert (result.mean_sum, result.partition) == pytest.approx((1 + 0.3 * (n / 2 - 1), 0.3))
    assert fit.biases.to_numpy() == pytest.approx(np.tile([0.3, 0, 0], (9, 1)), abs=1e-3)
    assert compute_rmse(fit.probabilities, truths) < 1e-3 and result.p < 0.001


@pytest.mark.parametrize("ordering_name", ["maxlog", "minlog", "random"])
@pytest.mark.parametrize("carryover", [True, False])
def test_least_squares_matches_slsqp_objective(ordering_name, carryover):
    answers = ew.simulate_intervals(12, ordering=ordering_name, seed=1).answers
    fit = ew.fit_intervals(
        answers, intervals=4, method="least-squares", reweight=False, carryover=carryover
    )
    assert fit.objective <= 1.02 * slsqp.minimize_objective(fit.design, carryover=carryover)
    assert (
        np.abs(build_constraint_contrasts(fit.design).T @ fit.probabilities.to_numpy()).max(
            initial=0
        )
        < 1e-6
    )
    assert (fit.biases >= 0).all(axis=None) and (fit.biases.sum(axis=1) <= 1).all()


def test_expectation_constraints_equalize_mirrored_ordering_groups():
    fit = ew.fit_intervals(ew.simulate_intervals(40).answers, intervals=4, method="least-squares")
    assert fit.probabilities[::2].mean().tolist() == pytest.approx(
        fit.probabilities[1::2].mean(), abs=1e-6
    )
    assert fit.bootstrap(5).equals(fit.bootstrap(5))


@pytest.mark.parametrize("ordering_name", ["maxlog", "minlog"])
def test_default_method_recovers_probabilities_and_biases(ordering_name):
    rows = []
    for seed in range(10):
        answers, truths, biases = ew.simulate_intervals(ordering=ordering_name, seed=seed)
        fit = ew.fit_intervals(answers, intervals=4)
        low, high = fit.probability_intervals()
        bias_low, bias_high = fit.bias_intervals()
        assert ((bias_low <= biases) & (biases <= bias_high)).mean(axis=None) > 0.75
        individual = [
            ew.fit_intervals(answer, intervals=4).estimate.probabilities[0] for answer in answers
        ]
        errors = np.array(
            [compute_rmse(fit.probabilities, truths), compute_rmse(individual, truths)]
        )
        covered = ((low <= truths) & (truths <= high)).mean(axis=None)
        rows.append(
            [
                *errors / compute_rmse(fit.normalised, truths),
                covered,
                *(fit.biases - biases).mean().abs(),
            ]
        )
    panel, individual, covered, *bias_errors = np.mean(rows, 0)
    assert (
        panel <= 0.70
        and individual <= 0.75
        and 0.85 <= covered <= 0.95
        and max(bias_errors) <= 0.03
    )


@pytest.mark.parametrize("case", [UNBIASED, UNBIASED | {"partition": 0.3, "multiplicative": True}])
def test_fit_beats_normalization_under_misspecified_model(case):
    answers, truths, _ = ew.simulate_intervals(**case)
    fit = ew.fit_intervals(answers, intervals=4)
    assert compute_rmse(fit.probabilities, truths) < 0.8 * compute_rmse(fit.normalised, truths)


def test_approximate_bootstrap_matches_full_refits():
    answers = ew.simulate_intervals(60).answers
    resamples = np.random.default_rng(0).integers(60, size=(40, 60))
    refits = [
        ew.fit_intervals([answers[i] for i in row], intervals=4).biases.mean() for row in resamples
    ]
    approximate = ew.fit_intervals(answers, intervals=4).bootstrap().standard_error
    assert approximate.tolist() == pytest.approx(np.std(refits, 0), rel=0.4)


@pytest.mark.parametrize("method", ["posterior", "least-squares"])
def test_coherent_answers_are_unchanged(method):
    answers, truths, _ = ew.simulate_intervals(3, 5, **UNBIASED, noise=0)
    noisy = ew.simulate_intervals(3, 5).answers
    fit = ew.fit_intervals(answers + noisy, intervals=5, method=method)
    assert compute_rmse(fit.probabilities[:3], truths) < 1e-9 and not fit.biases[:3].any(axis=None)


@given(st.integers(2, 8), st.integers(0, 999), st.sampled_from(["posterior", "least-squares"]))
def test_answers_with_skips_give_valid_distribution(n, seed, method):
    rng = np.random.default_rng(seed)
    answers = [
        {
            interval_name: rng.choice([0, 0.5, 1])
            for interval_name in convert_spans_to_range_names(
                get_interval_order("random", n, index, seed)
            )[: rng.integers(1, 40)]
        }
        for index in range(rng.integers(1, 4))
    ]
    fit = ew.fit_intervals(answers, intervals=n, method=method)
    assert (fit.probabilities >= 0).all(axis=None) and fit.biases.notna().all(axis=None)
    assert fit.probabilities.sum(axis=1).tolist() == pytest.approx([1] * len(answers))


def test_careless_answers_are_flagged_and_kept():
    order = convert_spans_to_range_names(get_interval_order("maxlog", 4))
    rows = [[0.5] * 9, [0.1, 0.1, 0.2] * 3, [0.1, 0.2, 0.3, 0.3, 0.6, 0.5, 0.4, 0.9, 0.7]]
    fit = ew.fit_intervals([dict(zip(order, row, strict=True)) for row in rows], intervals=4)
    assert fit.flags().astype(int).to_numpy().tolist() == [[1, 0, 0, 1], [0, 1, 1, 1], [0, 0, 0, 0]]
    assert len(fit.probabilities) == 3


def test_bias_anova_matches_one_way_anova_and_accepts_study():
    study = ew.Study()
    study.add_question("q", cuts=[1, 2, 3])
    for seed, (ordering_name, layout) in enumerate(
        (n, p) for n in EXPECTED_ANCHORS for p in ("same-page", "separate-pages")
    ):
        panel = ew.simulate_intervals(
            40, ordering=ordering_name, partition=0.1 + 0.3 * (seed % 2), seed=seed
        )
        for index, answer in enumerate(panel.answers):
            study.answer(f"{seed}-{index}", "q", answer, layout=layout)
    table = ew.bias_anova(study).loc["partition"]
    assert table.df.tolist() == [1, 1, 1, 156] and table.p["layout"] < 1e-6

    biases = panel.biases.assign(ordering=np.arange(40) % 3, layout="same-page")
    expected = stats.f_oneway(*(group for _, group in biases.groupby("ordering").logical))
    assert ew.bias_anova(biases).loc["logical", "ordering"][["F", "p"]].tolist() == pytest.approx(
        expected
    )


def test_interval_question_formats_labels_alternates_order_and_is_not_scored(study):
    question = study.add_question("jobs", unit="%", cuts=[8.5, 9, 10], truth=8.3)
    range_labels = [
        describe_interval(question, interval_name) for interval_name in ("A", "B", "CD")
    ]
    assert range_labels == ["less than 8.5%", "between 8.5% and 9%", "more than 9%"]
    for expert in "WXYZ":
        study.answer(expert, "depth", (1, 20, 30))
    assert [
        create_answer_form(study.state, question, expert).get_interval_order()[0]
        for expert in "WXYZ"
    ] == list("ADAD")
    before = ew.score(study)
    study.answer("X", "jobs", answer := {"A": 0.2, "B": 0.35, "AB": 0.5})
    pd.testing.assert_frame_equal(ew.score(study), before)
    assert list(ew.fit_intervals(ew.Study(study.path)).answers["X"].items()) == list(answer.items())
    assert describe_inconsistencies(question, answer) == [
        "“less than 8.5%” (20%) and “between 8.5% and 9%” (35%) add up to 55%, yet lie within "
        "“less than 9%” (50%)."
    ]
    study.edit_question("jobs", cuts=[1, 2, 3])
    with pytest.raises(ew.InputError, match="not 0"):
        ew.fit_intervals(study)


@pytest.mark.parametrize("answer", [{"AC": 0.1}, {"ABCD": 1}, {"A": 20}, {"E": 0.1}, {}, [0.1]])
def test_fit_intervals_rejects_invalid_answers(answer):
    with pytest.raises(ew.InputError):
        ew.fit_intervals([answer], intervals=4)
