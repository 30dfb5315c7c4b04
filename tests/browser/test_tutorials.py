"""Browser test of a tutorial's layout, and of the claims that only the browser computes."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.helpers.charts import retry_assertion
from tests.helpers.lab import click_button, get_percentile_input, run_all_cells
from tests.helpers.tutorials import TUTORIAL_PATHS


def test_step_and_its_widget_share_the_screen(server, page):
    page.set_viewport_size({"width": 1280, "height": 800})
    shutil.copy(TUTORIAL_PATHS[10], server.directory)
    server.open_path(page, TUTORIAL_PATHS[10].name)
    run_all_cells(page)
    step = page.locator(".ew-tutorial-step")

    def expect_visible_with_step(locator):
        locator.scroll_into_view_if_needed()
        expect(locator).to_be_in_viewport(ratio=0.99)
        expect(step).to_be_in_viewport(ratio=0.99)

    def assert_concordant_share(expected_share):
        """Assert that `expected_share` of the dots are high on both axes, or low on both."""
        products = page.locator(".ew-dependence circle").evaluate_all(
            "(dots) => dots.map((dot) => dot.cx.baseVal.value * -dot.cy.baseVal.value)"
        )
        assert products and np.mean(np.array(products) > 0) == pytest.approx(
            expected_share, abs=0.02
        )

    get_percentile_input(page.get_by_role("group", name="wet", exact=True), "50th").fill("55")
    expect_visible_with_step(page.get_by_text("add up to 115%").first)
    expect(page.locator(".ew-running-total + .ew-warning")).to_be_visible()
    expect(page.get_by_text("import elicit_widgets")).to_be_hidden()

    click_button(page, "Next step")
    page.get_by_label("Go to").select_option(index=3)
    retry_assertion(lambda: assert_concordant_share(0.85))
    page.locator(".ew-dependence input").first.fill("50")
    retry_assertion(lambda: assert_concordant_share(0.5))

    click_button(page, "Next step")
    page.get_by_label("Question", exact=True).select_option("Tree: Winter")
    expect_visible_with_step(page.get_by_role("row", name="wet → a flood"))
    expect_visible_with_step(page.locator(".ew-figure").last)
    expect(page.get_by_role("heading", name="10. A tree and a total")).not_to_be_in_viewport()
