"""Tests of roulette input in each host, the smooth fit, the consensus and the Distributions tab."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import elicit_widgets as ew
from elicit_widgets.ui import plot
from tests.browser.test_accessibility import list_axe_violations
from tests.browser.test_questionnaire import submit_answers
from tests.helpers.charts import RenderedChart, retry_assertion
from tests.helpers.lab import click_button, fill_percentiles, go_to_tab
from tests.helpers.phones import Phone
from tests.helpers.room_client import run_room_process

_READ_CURVE_JS = """(line) => [...line.points].map((point) => {
  const { x, y } = point.matrixTransform(line.getScreenCTM());
  return [x, y];
})"""


@pytest.fixture
def roulette_study(tmp_path):
    study = ew.Study(tmp_path / "chips.elicit")
    study.add_question("r", "How long?", kind="roulette", cuts=[10, 20, 30], bounds=(0, 40))
    study.add_expert("E1")
    return study


def get_chip_position(page, bin_index, height):
    """Return the center pixel of the chip at `height` in bin `bin_index`, on a board of ten
    rows.
    """
    page.locator(".ew-board").scroll_into_view_if_needed()
    box = page.get_by_role("spinbutton").nth(bin_index).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] * (1 - (height - 0.5) / 10)


def expect_chips(page, study, chips):
    """Assert that `chips` are drawn and stored, and that the fitted curve matches the axis
    labels.
    """

    def assert_chart():
        stacks = [stack.bounding_box()["height"] for stack in page.locator(".ew-bin i").all()]
        assert stacks == pytest.approx(24 * np.array(chips), abs=1)
        assert study.history().value.tolist()[-1:] == [chips]
        x, y = np.reshape(page.locator(".ew-board polyline").evaluate(_READ_CURVE_JS), (-1, 2)).T
        assert len(x)
        ticks = page.locator(".ew-edges span").all()
        tick_centers = [(box := tick.bounding_box())["x"] + box["width"] / 2 for tick in ticks]
        values = np.interp(x, tick_centers, [float(tick.inner_text()) for tick in ticks])
        board, fit = page.locator(".ew-board").bounding_box(), ew.fit_distributions(study).fit
        heights = 24 * 10 * sum(chips) * fit["E1", "r"].pdf(values)
        assert (board["y"] + 240 - y)[1:-1] == pytest.approx(heights[1:-1], abs=2)

    retry_assertion(assert_chart)


def test_roulette_accepts_mouse_and_keyboard_in_notebook(roulette_study, server, page):
    roulette_study.save_as(server.directory / "chips.elicit")
    code = "import elicit_widgets as ew\new.Interview(ew.Study('chips.elicit'), 'E1')"
    server.run_notebook(page, code)
    page.get_by_text("You have not placed any chips yet.").wait_for()
    page.mouse.move(*get_chip_position(page, 0, 1))
    page.mouse.down()
    for bin_index, height in ((1, 5), (2, 3)):
        page.mouse.move(*get_chip_position(page, bin_index, height))
    page.mouse.up()
    expect_chips(page, roulette_study, (1, 5, 3, 0))
    page.mouse.click(*get_chip_position(page, 1, 5))
    expect_chips(page, roulette_study, (1, 4, 3, 0))
    page.get_by_role("spinbutton").nth(2).focus()
    for key in ("6", "ArrowRight", "ArrowUp"):
        page.keyboard.press(key)
    expect_chips(page, roulette_study, (1, 4, 6, 1))
    expect(page.get_by_text("Each of your 12 chips is a probability of 8.3%")).to_be_visible()
    assert list_axe_violations(page, ".ew-view") == []
    click_button(page, "Clear the chips")
    expect(page.locator(".ew-board polyline")).to_have_attribute("points", "")
    retry_assertion(lambda: np.testing.assert_equal(len(roulette_study.percentiles()), 0))


def test_roulette_touch_input_in_room_survives_reload(roulette_study, browser):
    with run_room_process(roulette_study.path) as (admin_client, _):
        phone = Phone(browser, admin_client.link("E1"))
        phone.expect_text("You have not placed any chips yet.")
        for bin_index, height in enumerate((2, 6, 3, 1)):
            phone.page.touchscreen.tap(*get_chip_position(phone.page, bin_index, height))
        expect_chips(phone.page, roulette_study, (2, 6, 3, 1))
        phone.page.reload()
        expect_chips(phone.page, roulette_study, (2, 6, 3, 1))
        assert phone.page.evaluate("document.documentElement.scrollWidth") == 360
        assert phone.errors == []
        phone.context.close()


def test_roulette_answer_merges_from_offline_questionnaire(roulette_study, page, tmp_path):
    ew.pack(roulette_study, tmp_path / "q.html", expert="E1")
    page.goto((tmp_path / "q.html").as_uri())
    click_button(page, "Start")
    page.get_by_text("Question 1 of").wait_for()
    for bin_index, height in enumerate((1, 5, 3, 1)):
        page.mouse.click(*get_chip_position(page, bin_index, height))
    page.reload()
    expect(page.get_by_role("spinbutton").nth(1)).to_have_attribute("aria-valuenow", "5")
    assert submit_answers(page, roulette_study, tmp_path) == [18]
    assert roulette_study.history().value.tolist() == [(1, 5, 3, 1)]


def test_smooth_fit_is_drawn_with_binormal_curve(start_interview, served_study, page):
    start_interview()
    fill_percentiles(page, 3, 10, 40)
    page.get_by_label("Show a smooth fit").check()
    fit = ew.fit_distribution((3, 10, 40), bounds=(0, None))
    expect(page.get_by_text(f"the same above {fit.ppf(0.99):.3g} m")).to_be_visible()

    def assert_chart():
        chart = RenderedChart(page, "as a curve")
        x, y = chart.get_marks(plot.PURPLE, min_count=1)[0].T
        values, heights = (
            chart.x.pixels_to_values(x),
            chart.get_marks(plot.BLUE, min_count=1)[-1][:, 1].max() - y,
        )
        expected = values * fit.pdf(values)  # This is the density on a log axis.
        assert heights / heights.max() == pytest.approx(expected / expected.max(), abs=0.03)

    retry_assertion(assert_chart)


def test_consensus_exports_as_code_and_samples(server, page):
    study = ew.simulated_workshop(3, 10, 1)
    study.save_as(server.directory / "agreed.elicit")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    server.open_path(page, "agreed.elicit")
    go_to_tab(page, "Questions")
    page.get_by_text("Consensus", exact=True).click()
    for level, value in (("5th", "8"), ("50th", "20"), ("95th", "45")):
        page.get_by_label(f"Agreed {level}").fill(value)
    click_button(page, "Save the consensus")
    click_button(page, "Use it as the result")
    expect(page.get_by_role("button", name="Use the pool as the result")).to_be_visible()

    go_to_tab(page, "Distributions")
    page.get_by_label("Family").select_option("Gamma")
    fit = ew.fit_distribution((8, 20, 45), family="gamma", bounds=(0, None))
    expect(page.get_by_text(f"The result is {fit.formula}")).to_be_visible()

    def assert_chart():
        chart = RenderedChart(page, "Cumulative distributions")
        x, y = chart.get_marks(plot.ORANGE, min_count=1)[0].T
        assert chart.y.pixels_to_values(y) == pytest.approx(
            fit.cdf(chart.x.pixels_to_values(x)), abs=0.01
        )

    retry_assertion(assert_chart)
    click_button(page, "R")
    assert page.evaluate("navigator.clipboard.readText()") == fit.code("r", "T1")
    with page.expect_download() as download:
        click_button(page, "Save as CSV table")
    draws = pd.read_csv(download.value.path())["T1"]
    assert len(draws) == 10_000 and draws.mean() == pytest.approx(fit.mean(), rel=0.02)
    assert list_axe_violations(page, ".ew-view") == []
