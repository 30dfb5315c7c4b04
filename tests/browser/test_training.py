"""Browser tests of the trainer, the tutorials, and the widgets outside JupyterLab."""

import re
import sys

import pytest
from playwright.sync_api import expect

from elicit_widgets.ui.plot import ORANGE
from tests.helpers.charts import RenderedChart, expect_curve, retry_assertion
from tests.helpers.lab import (
    JupyterServer,
    click_button,
    drag_handle,
    fill_percentiles,
    get_percentile_input,
    lock_training_answer,
    run_jupyter_server,
)
from tests.helpers.tutorials import TUTORIAL_PATHS

ALL_WIDGETS_CODE = """
import elicit_widgets as ew, ipywidgets
ipywidgets.VBox([ew.Dashboard(ew.space_debris()), ew.IntervalInput([1, 2], {"A": 0.25})])
"""


def assert_mean_spans_ten_questions(chart):
    (mean,) = chart.get_marks(ORANGE, min_count=1)
    assert chart.x.pixels_to_values(mean[:, 0]) == pytest.approx([0, 10], abs=0.05)


def test_trainer_runs_from_the_launcher(server, page):
    server.open_path(page)
    page.locator(".jp-LauncherCard", has_text="Tutorials").last.click()
    expect(page.locator(".jp-Dialog option")).to_have_count(len(TUTORIAL_PATHS))
    click_button(page, "Open")
    for question_number in (1, 2):
        page.get_by_text(f"Set 1, question {question_number} of 10").wait_for()
        fill_percentiles(page, 1, 20, 80)
        drag_handle(page, 50, 10)
        click_button(page, "The wheel")
        expect(page.get_by_text("Widen the range")).to_be_visible()
        expect(page.get_by_text("The true value is")).to_have_count(0)
        lock_training_answer(page)
        expect(page.get_by_role("row", name="Set 1")).to_contain_text(f"of {question_number}")
        expect(page.locator(".bqplot.figure")).to_have_count(3)
        retry_assertion(lambda: assert_mean_spans_ten_questions(RenderedChart(page, "Your points")))
        click_button(page, "Next question")
    page.get_by_label("Ask for").select_option("True or false")
    page.get_by_label("Probability that it is true").fill("80")
    click_button(page, "Lock and see the truth")
    expect(page.get_by_text(re.compile("You score (84|-156) points"))).to_be_visible()
    server.open_path(page, "elicit-tutorials/my-training.elicit")
    expect(page.get_by_text("Set 1, question 3 of 10")).to_be_visible()
    expect(page.get_by_label("Ask for")).to_be_visible()


def assert_widgets_respond(page):
    expect(page.get_by_text("21 of 26 true values fell outside")).to_be_visible()
    expect_curve(page, median=1.1, truth=5.7)
    expect(page.get_by_label("Less than 1")).to_have_value("25")
    get_percentile_input(page, "95th").fill("9")
    expect(page.get_by_text("20 of 26 true values fell outside")).to_be_visible()


def test_widgets_work_in_notebook_7(server, page):
    server.write_notebook("seven.ipynb", ALL_WIDGETS_CODE)
    page.goto(f"{server.url}/notebooks/seven.ipynb?token={server.token}")
    page.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]").wait_for(state="attached")

    def run_first_cell():  # The indicator can be idle before the kernel accepts cells.
        page.locator(".jp-Notebook .cm-content").first.press("Control+Enter")
        assert "[ ]" not in page.locator(".jp-InputPrompt").first.inner_text()

    retry_assertion(run_first_cell)
    assert_widgets_respond(page)


def test_widgets_work_in_voila(page, tmp_path):
    JupyterServer(tmp_path, 0, "").write_notebook("app.ipynb", ALL_WIDGETS_CODE)
    with run_jupyter_server(tmp_path, [sys.executable, "-m", "voila", "app.ipynb"]) as server:
        page.goto(server.url)
        assert_widgets_respond(page)
