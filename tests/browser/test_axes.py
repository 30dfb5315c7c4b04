"""Tests of chart axes under several hash seeds, which set the order of bqplot's trait updates."""

import pytest

import elicit_widgets as ew
from tests.helpers.charts import expect_bars, expect_calibration, expect_curve
from tests.helpers.lab import click_button, get_percentile_input

SCALE_CASES = {
    "plain": ("linear", [(3, 10, 40), (-20, 5, 8)]),
    "huge": ("linear", [(3e12, 5e12, 9e12), (1e12, 2e12, 4e12)]),
    "tiny": ("linear", [(1e-9, 2e-9, 7e-9), (3e-9, 4e-9, 5e-9)]),
    "decades": ("log", [(1e-8, 0.01, 1e7), (5, 600, 70_000)]),
    "narrow": ("log", [(100, 104, 110), (95, 101, 103)]),
    "thousands": ("linear", [(20_000, 55_000, 90_000), (100, 300, 12_000)]),
}


@pytest.fixture(params=[0, 1, 2, 3])
def kernel_name(request, server):
    name = f"hash{request.param}"
    server.add_kernel(name, PYTHONHASHSEED=str(request.param))
    return name


def test_axes_update_on_edit_and_question_change(server, page, kernel_name):
    study = ew.Study(server.directory / f"{kernel_name}.elicit")
    for question_id, (scale, answers) in SCALE_CASES.items():
        study.add_question(question_id, scale=scale)
        for expert, answer in zip((f"A {question_id}", "B"), answers, strict=True):
            study.answer(expert, question_id, answer)
    code = (
        "import elicit_widgets as ew\n"
        "view = ew.Interview(ew.space_debris(), 'Expert 2')\n"
        "view.model.what_if = True\n"
        f"display(ew.Dashboard(ew.Study('{study.path.name}'), tab='Questions'), view)"
    )
    server.run_notebook(page, code, kernel=kernel_name)
    dashboard = page.locator(".ew-view").first
    for question_id, (_, (first, second)) in SCALE_CASES.items():
        expect_bars(page, "Ranges", {f"A {question_id}": first[::2], "B": second[::2]})
        click_button(dashboard, "Next")

    example = ew.space_debris()
    stated_percentiles = example.percentiles().to_numpy().copy()
    truths = [question.truth for question in example.questions.values()]
    for high in (3, 8, 40, 2.5):
        get_percentile_input(page, "95th").fill(str(high))
        expect_curve(page, median=1.1, truth=5.7)
        stated_percentiles[0, 2] = high
        expect_calibration(page, ew.BiNormal.from_percentiles(stated_percentiles).cdf(truths))
