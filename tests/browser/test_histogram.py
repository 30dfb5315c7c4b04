"""Tests of the histogram input in a notebook."""

import numpy as np
import pytest
from playwright.sync_api import expect

import elicit_widgets as ew
from tests.browser.test_accessibility import list_axe_violations
from tests.helpers.charts import retry_assertion


def test_histogram_form_draws_densities_and_stores_fractions(server, page):
    study = ew.Study(server.directory / "histogram.elicit")
    study.add_question("wages", "Wage growth?", kind="histogram", unit="%", cuts=[1, 2, 4])
    code = "import elicit_widgets as ew\new.Interview(ew.Study('histogram.elicit'), 'E1')"
    server.run_notebook(page, code)
    for label, text in (("Up to 1%", "0"), ("1% to 2%", "35"), ("2% to 4%", "42.5")):
        page.get_by_label(label).fill(text)
    expect(page.get_by_text("These add up to 77.5%. They must make 100%.")).to_be_visible()
    page.get_by_label("Above 4%").fill("22.5")
    page.get_by_text("How these numbers are worked out").click()
    expect(page.get_by_text("above 4% is assumed to end at 8%")).to_be_visible()
    expected = (0, 0.35, 0.425, 0.225)
    retry_assertion(
        lambda: np.testing.assert_equal(study.history().value.tolist()[-1:], [expected])
    )
    expect(page.get_by_label("Up to 1%")).to_have_value("0")
    boxes = [bar.bounding_box() for bar in page.locator(".ew-density-bin i").all()]
    areas = np.array([box["width"] * box["height"] for box in boxes])
    assert areas / areas.sum() == pytest.approx(expected, abs=0.005)
    expect(page.locator(".ew-board polyline")).not_to_have_attribute("points", "")
    assert list_axe_violations(page, ".ew-view") == []
