"""Tests that run the code generated for a fit in each target language."""

import csv
import re
import subprocess

import numpy as np
import openpyxl
import pytest

import elicit_widgets as ew
from elicit_widgets.analysis.fitting.code_generation import to_identifier
from elicit_widgets.study.family_names import FAMILIES
from tests.helpers.programs import find_program

LEVELS = [0.01, 0.3, 0.5, 0.95]
ANSWERS = [
    ((3, 10, 40), (0, None)),
    ((-40, -22, -15), (-50, -12)),
    ((60, 90, 97), (None, 100)),
    ((5895, 5897, 6000), (5000, 7000)),
    ((2e-9, 5e-9, 2e-8), (0, 1e-7)),
    ((2e11, 5e11, 2e12), (1e11, 1e13)),
    ((-4, 1, 9), None),
    ((0, 600, 680), None),
    ((58, 62, 100), (0, 100)),
    ((-20, -20, 1e5), (-20, 1e5)),
]


def iter_fits():
    for values, bounds in ANSWERS:
        for family in FAMILIES:
            try:
                yield ew.fit_distribution(values, family=family, bounds=bounds)
            except ew.InputError:
                continue


@pytest.fixture(scope="module")
def fits():
    all_fits = list(iter_fits())
    assert {fit.family for fit in all_fits} == set(FAMILIES)
    return all_fits


def assert_percentiles_match_fits(fits, percentiles):
    for fit, actual in zip(fits, percentiles, strict=True):
        values = np.array(actual, dtype=float)
        if any(fit.bound_masses):  # the CDF jumps at a bound, so it does not invert the quantiles
            assert values == pytest.approx(fit.ppf(LEVELS), rel=1e-9), fit
        else:
            assert fit.cdf(values) == pytest.approx(LEVELS, abs=1e-4), fit


def test_scipy_code_reproduces_fit(fits):
    def run_generated_code(fit):
        namespace = {}
        exec(fit.code("scipy", "depth"), namespace)
        assert len(namespace["depth"]) == 10_000
        return namespace["q_depth"](np.array(LEVELS))

    assert_percentiles_match_fits(fits, map(run_generated_code, fits))


def test_r_code_reproduces_fit(fits, tmp_path):
    print_statement = f'cat(sprintf("%.17g", q_x(c{tuple(LEVELS)})), "\\n")'
    (tmp_path / "fits.R").write_text(
        "\n".join(f"{fit.code('r')}\n{print_statement}" for fit in fits)
    )
    result = subprocess.run(
        [find_program("Rscript"), tmp_path / "fits.R"], capture_output=True, text=True
    )
    assert result.stderr == ""
    assert_percentiles_match_fits(fits, map(str.split, result.stdout.splitlines()))


def test_excel_formulas_reproduce_fit_in_libreoffice(fits, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(LEVELS)
    for fit in fits:
        formula = fit.code("excel")
        assert formula.count("RAND()") == 1
        for function_name in (
            "NORM.INV",
            "NORM.S.INV",
            "T.INV",
            "GAMMA.INV",
            "BETA.INV",
            "LOGNORM.INV",
        ):
            # The file format stores Excel's newer functions with this prefix.
            formula = re.sub(
                rf"(?<![\w.]){re.escape(function_name)}", f"_xlfn.{function_name}", formula
            )
        cells = [re.sub(r"RAND\(\)|A1", f"{column}1", formula) for column in "ABCD"]
        workbook.active.append(cells)
        for cell in workbook.active[workbook.active.max_row]:
            cell.number_format = "0.00000000000000E+00"
    workbook.save(tmp_path / "fits.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [find_program("soffice"), profile, "--headless", "--convert-to", "csv", "fits.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert_percentiles_match_fits(
        fits, list(csv.reader((tmp_path / "fits.csv").read_text().splitlines()))[1:]
    )


def test_stan_and_pymc_code_use_native_parameterizations():
    fit = ew.fit_distribution((13, 20, 50), family="gamma", bounds=(10, 60))
    shape, rate = (f"{value:.7g}" for value in fit.parameters.values())
    stan, pymc = fit.code("Stan", "cost"), fit.code("pymc", "cost")
    assert "real<lower=0, upper=50> cost_raw;" in stan and "real cost = 10 + cost_raw;" in stan
    assert f"cost_raw ~ gamma({shape}, {rate});" in stan
    assert f'"cost_raw", pm.Gamma.dist(alpha={shape}, beta={rate}), lower=0, upper=50)' in pymc


@pytest.mark.parametrize("family", ["gamma", "weibull", "lognormal", "mirror-gamma"])
def test_pymc_truncation_includes_the_lower_bound_of_the_support(family):
    fit = ew.fit_distribution((3, 20, 50), family=family, bounds=(0, 60))
    assert "lower=0, upper=60)" in fit.code("pymc")


@pytest.mark.parametrize(
    "name", ["jacobian", "row_vector", "cov_matrix", "fatal_error", "function", "lambda", "chain"]
)
def test_identifier_prefixes_reserved_words(name):
    assert to_identifier(name) == f"x_{name}"


def test_identifier_avoids_reserved_stan_suffixes():
    assert to_identifier("depth_lupdf") == "depth_lupdf_x"


def test_identifier_sanitizes_question_ids():
    question_ids = ["Débit (m³/s)", "2050", "model", "for", 'x"); system("ls', "水"]
    expected = ["debit_m3_s", "x_2050", "x_model", "x_for", "x_system_ls", "x"]
    assert list(map(to_identifier, question_ids)) == expected
