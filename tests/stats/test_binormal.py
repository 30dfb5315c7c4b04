"""Tests of the Bi-Normal distribution and of P-P plots."""

import numpy as np
import pytest
from scipy import integrate, stats

import elicit_widgets as ew
from elicit_widgets.stats.pp_plot import compute_plotting_positions, compute_pp_confidence_band


def test_binormal_halves_are_normal_and_density_jumps_at_median():
    distribution = ew.BiNormal.from_percentiles([3, 10, 40])
    z = stats.norm.ppf(0.95)
    assert distribution.cdf([3, 10, 40]) == pytest.approx([0.05, 0.5, 0.95])
    assert distribution.pdf(8) == pytest.approx(stats.norm.pdf(8, 10, 7 / z))
    assert distribution.pdf(10 - 1e-9) / distribution.pdf(10) == pytest.approx(30 / 7)


@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (0, 9)])
def test_binormal_pdf_cdf_ppf_mean_and_samples_agree(bounds):
    distribution = ew.BiNormal(2, 1.5, 4, bounds)

    def integrate_halves(function):
        return sum(
            integrate.quad(function, *limits)[0] for limits in ((bounds[0], 2), (2, bounds[1]))
        )

    assert integrate_halves(distribution.pdf) == pytest.approx(1)
    assert integrate_halves(lambda x: x * distribution.pdf(x)) == pytest.approx(distribution.mean())
    assert distribution.cdf(distribution.ppf([0.01, 0.5, 0.8])) == pytest.approx([0.01, 0.5, 0.8])
    samples = distribution.rvs(5000, random_state=1)
    assert stats.kstest(samples, distribution.cdf).pvalue > 0.01
    assert bounds[0] <= samples.min() < samples.max() <= bounds[1]


def test_binormal_rejects_tied_percentiles():
    with pytest.raises(ew.InputError, match="positive spreads"):
        ew.BiNormal.from_percentiles([3, 3, 10])


def test_plotting_positions_match_table_3_2():
    assert compute_plotting_positions(26)[[0, 1, 12, 25]].round(2).tolist() == [
        0.02,
        0.06,
        0.48,
        0.98,
    ]


def test_confidence_band_contains_90_percent_of_calibrated_curves():
    low, high = compute_pp_confidence_band(15)
    curves = np.sort(np.random.default_rng(5).random((5000, 15)))
    assert ((curves >= low) & (curves <= high)).all(1).mean() == pytest.approx(0.9, abs=0.025)
