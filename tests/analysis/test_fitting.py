import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import quad

import elicit_widgets as ew
from elicit_widgets.stats.families import FAMILY_VARIANTS
from elicit_widgets.study.family_names import FAMILIES
from elicit_widgets.study.values import DEFAULT_LEVELS

REFERENCE_DISTRIBUTIONS = {
    "normal": (stats.norm(-3, 2), {"mean": -3, "sd": 2}, None),
    "t": (stats.t(3, 5, 2), {"location": 5, "scale": 2}, None),
    "lognormal": (stats.lognorm(0.8, 2, np.e), {"meanlog": 1, "sdlog": 0.8}, (2, None)),
    "gamma": (stats.gamma(2.1, scale=25), {"shape": 2.1, "rate": 0.04}, (0, None)),
    "weibull": (stats.weibull_min(1.5, scale=7), {"shape": 1.5, "scale": 7}, (0, None)),
    "beta": (stats.beta(2, 5, 10, 30), {"alpha": 2, "beta": 5}, (10, 40)),
}


def test_family_names_match_implemented_shapes():
    assert [*FAMILY_VARIANTS, "flexible"] == list(FAMILIES)


@pytest.mark.parametrize("criterion", ["normal-score", "probability"])
@pytest.mark.parametrize("levels", [(0.05, 0.5, 0.95), (0.01, 0.2, 0.3, 0.6, 0.9)])
@pytest.mark.parametrize("family", REFERENCE_DISTRIBUTIONS)
def test_fit_recovers_parameters_from_exact_percentiles(family, levels, criterion):
    reference, parameters, bounds = REFERENCE_DISTRIBUTIONS[family]
    options = {"bounds": bounds, "criterion": criterion, "sign": None if bounds else "any"}
    fit = ew.fit_distribution(reference.ppf(levels), levels, family=family, **options)
    assert fit.parameters == pytest.approx(parameters, rel=1e-6) and fit.misfit < 1e-7
    assert (fit.mean(), fit.std()) == pytest.approx((reference.mean(), reference.std()), rel=1e-5)
    if len(levels) > 3:
        assert ew.fit_distribution(reference.ppf(levels), levels, **options).family == family


def test_mirrored_family_is_reflected_at_upper_bound():
    fit = ew.fit_distribution(
        100 - stats.gamma(2, scale=5).ppf([0.95, 0.5, 0.05]), bounds=(None, 100)
    )
    assert fit.formula == "100 − Gamma(shape 2, rate 0.2)" and fit.mean() == pytest.approx(90)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_is_valid_distribution_within_bounds(family):
    fit = ew.fit_distribution((12, 25, 70), family=family, bounds=(10, 80))
    levels = np.array([0.001, 0.3, 0.9, 0.999])
    assert fit.cdf(fit.ppf(levels)) == pytest.approx(levels, abs=1e-9)
    assert fit.ppf([0, 1]) == pytest.approx([10, 80]) and fit.cdf([9, 81]).tolist() == [0, 1]
    assert fit.pdf([9, 81]).tolist() == [0, 0]
    # A log-t's density has a spike at its bound, which quad cannot integrate.
    assert quad(fit.pdf, 11, 79)[0] == pytest.approx(fit.cdf(79) - fit.cdf(11), abs=1e-7)
    assert 80 - quad(fit.cdf, 10, 80)[0] == pytest.approx(fit.mean(), rel=1e-5)
    assert fit.rvs(20_000, 0).std() == pytest.approx(fit.std(), rel=0.03)
    assert fit.misfit == pytest.approx(
        np.abs(fit.cdf((12, 25, 70)) - DEFAULT_LEVELS).max(), abs=1e-9
    )


@settings(max_examples=40)
@given(
    st.sampled_from(FAMILIES), st.floats(-9, 12), st.sampled_from([(3, 10, 40), (5895, 5897, 6000)])
)
def test_fit_is_unit_invariant(family, power, values):
    def compute_fitted_levels(unit):
        scaled = np.multiply(values, unit)
        return ew.fit_distribution(scaled, family=family, bounds=(0, 1e4 * unit)).cdf(scaled)

    assert compute_fitted_levels(10**power) == pytest.approx(compute_fitted_levels(1), abs=1e-3)


@given(
    st.integers(0, 10**6),
    st.integers(2, 9),
    st.sampled_from([None, (0, None), (0, 1e7), (None, 1e7)]),
)
def test_flexible_family_interpolates_any_percentiles(seed, size, bounds):
    rng = np.random.default_rng(seed)
    values, levels = (
        rng.lognormal(0, 3, size).cumsum(),
        np.sort(rng.uniform(0.01, 0.99, size)),
    )
    fit = ew.fit_distribution(values, levels, family="flexible", bounds=bounds)
    assert fit.cdf(values) == pytest.approx(levels, abs=1e-4)
    assert (np.diff(fit.cdf(np.linspace(values[0], values[-1], 300))) >= 0).all()


def test_best_family_respects_bounds_and_sign():
    assert ew.fit_distribution((1, 10, 100)).family == "lognormal"
    assert ew.fit_distribution((1, 10, 22), sign="any").family in ("normal", "t")
    assert (
        ew.fit_distribution((1, 10, 100), sign="any").family == "flexible"
    )  # too skewed for those
    assert ew.fit_distribution((-5, 0, 5)).family == "normal"
    assert ew.fit_distribution((5, 50, 95), bounds=(0, 100)).family == "beta"
    assert ew.fit_distribution((3, 10, 40), family="Log-t").mean() == np.inf


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ((-3, 10, 40), {"family": "gamma"}, "needs a lower bound"),
        ((3, 10, 40), {"family": "beta"}, "a lower and an upper bound"),
        ((3, 10, 40), {"family": "mirror-gamma"}, "needs an upper bound"),
        ((3, 10, 40), {"family": "cauchy"}, "must be one of"),
        ((3, 10, 40), {"bounds": (5, None)}, "cannot be below 5"),
        ((0, 10, 40), {"bounds": (0, None), "family": "gamma"}, "5th percentile lies on the bound"),
        ((3, 3, 40), {}, "must rise"),
        ((3, 10), {}, "2 percentiles and 3 levels"),
        ((3, 10, 40), {"levels": (5, 50, 95)}, "must be probabilities"),
    ],
)
def test_fit_errors_state_cause(values, options, message):
    with pytest.raises(ew.InputError, match=message):
        ew.fit_distribution(values, **options)


def test_fit_matches_shelf_accuracy_and_keeps_both_tails(shared_directory):
    is_as_close, lost_tails = [], []
    for row in pd.read_csv(shared_directory / "reference/shelf-fits.csv").to_dict("records"):
        values, bounds = (row["p5"], row["p50"], row["p95"]), (row["lower"], row["upper"])
        families = [
            family for family in ("normal", "gamma", "lognormal", "beta") if row[family] >= 0
        ]
        for family in families:
            fit = ew.fit_distribution(values, family=family, bounds=bounds, criterion="probability")
            is_as_close.append(
                ((fit.cdf(values) - DEFAULT_LEVELS) ** 2).sum() <= row[family] * (1 + 1e-6) + 1e-12
            )
        for family in [*families, "best"]:
            low, _, high = ew.fit_distribution(values, family=family, bounds=bounds).cdf(values)
            lost_tails.append((family, min(low, 1 - high) < 0.01))
    assert len(is_as_close) == 603 and np.mean(is_as_close) >= 0.99
    assert (
        np.mean([is_lost for _, is_lost in lost_tails]) < 0.02 and ("best", True) not in lost_tails
    )


def test_fit_distributions_matches_individual_fits():
    study = ew.simulated_workshop(3, 5, 2)
    study.set_consensus("T1", (5, 10, 30))
    table = ew.fit_distributions(study)
    stated_percentiles = study.percentiles().loc["Simulated 2", "T2"]
    single_fit = ew.fit_distribution(stated_percentiles, bounds=(0, None))
    assert table.fit["Simulated 2", "T2"].parameters == pytest.approx(single_fit.parameters)
    pooled = ew.fit_distribution(ew.pool(study, "equal").percentiles.loc["T1"], bounds=(0, None))
    assert table.parameters["(equal pool)", "T1"] == pytest.approx(pooled.parameters)
    assert set(table.xs("T1", level="question").index) == {
        *study.experts, "(consensus)", "(equal pool)", "(global pool)", "(predictive pool)"
    }  # fmt: skip
    assert ew.fit_distributions(study, "beta").fit.isna().all()
    assert len(ew.fit_distributions(study, "all").loc["Simulated 2", "T2"]) == 7


def test_exceedance_probabilities_are_fitted(tmp_path):
    reference = stats.lognorm(0.7, scale=4)
    rows = [f"E1,floods,>={cut},{reference.sf(cut)}" for cut in (1, 3, 5, 10)]
    (tmp_path / "a.csv").write_text("\n".join(["expert,question,interval,probability", *rows]))
    study = ew.read(tmp_path / "a.csv")
    for fit in (
        ew.fit_distributions(study).fit["E1", "floods"],
        ew.distribution(study, "floods", family="best"),
    ):
        assert fit.family == "lognormal" and fit.mean() == pytest.approx(reference.mean(), rel=1e-6)


@pytest.mark.parametrize("weights", ["predictive", "equal"])
@pytest.mark.parametrize("question", ["T1", "T2"])
def test_pool_mean_and_std_match_samples(weights, question):
    pooled = ew.pool(ew.simulated_workshop(), weights).distribution(question)
    draws = pooled.rvs(400_000, 0)
    assert pooled.mean() == pytest.approx(draws.mean(), rel=0.003)
    assert pooled.std() == pytest.approx(draws.std(), rel=0.1)


def test_fitted_pool_is_mixture_of_fitted_distributions():
    study = ew.Study()
    study.add_question("q", sign="any")
    for expert_id, curve in (("A", stats.norm(0, 1)), ("B", stats.norm(10, 2))):
        study.answer(expert_id, "q", curve.ppf(DEFAULT_LEVELS))
    study.configure(weights={"A": 3, "B": 1})
    pooled = ew.distribution(study, "q", "fitted-pool")
    assert pooled.cdf(1) == pytest.approx(
        0.75 * stats.norm.cdf(1) + 0.25 * stats.norm.cdf(1, 10, 2)
    )
    assert (pooled.mean(), pooled.std() ** 2) == pytest.approx((2.5, 1.75 + 18.75))
    assert pooled.cdf(pooled.ppf([0.01, 0.6, 0.76, 0.99])) == pytest.approx([0.01, 0.6, 0.76, 0.99])
    assert stats.kstest(pooled.rvs(20_000, 0), pooled.cdf).statistic < 0.01


def test_log_pool_mean_matches_sample_means():
    pooled = ew.pool(ew.simulated_workshop(3, 4, 1)).distribution("T1")
    means = [pooled.rvs(100_000, seed).mean() for seed in range(3)]
    assert means == pytest.approx([pooled.mean()] * 3, rel=0.02)


def test_truncated_heavy_tail_has_finite_moments():
    fit = ew.fit_distribution((2, 6, 40), family="log-t", bounds=(0, 100))
    draws = fit.rvs(200_000, 0)
    assert (fit.mean(), fit.std()) == pytest.approx((draws.mean(), draws.std()), rel=0.02)


def test_chips_only_in_outer_bins_are_pooled_and_fitted():
    study = ew.Study()
    study.add_question("q", kind="roulette", bounds=(0, 50), cuts=[10, 20, 30, 40])
    study.answer("E1", "q", [5, 0, 0, 0, 5]), study.answer("E2", "q", [0, 2, 6, 2, 0])
    assert study.percentiles().loc["E1", "q"].tolist() == pytest.approx([1, 25, 49])
    low, median, high = ew.distribution(study, "q", "fitted-pool").ppf([0.05, 0.5, 0.95])
    assert 0 < low < 10 < median < 40 < high < 50
