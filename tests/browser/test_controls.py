"""Browser tests of pointer input on the controls, in an offline questionnaire on a phone."""

import time

import pytest
from playwright.sync_api import expect

import elicit_widgets as ew
from tests.helpers.lab import click_button, drag_handle, fill_percentiles, get_percentile_input


@pytest.fixture
def open_question(open_phone, tmp_path):
    """Return a function that opens a questionnaire with one question, and returns its page."""

    def pack_and_open(**options):
        study = ew.Study()
        study.add_question("q", "What is it?", **options)
        study.add_expert("E1")
        ew.pack(study, tmp_path / "q.html", expert="E1")
        page = open_phone((tmp_path / "q.html").as_uri()).page
        click_button(page, "Start")
        page.add_style_tag(content="body { min-height: 3000px }")
        return page

    return pack_and_open


def swipe_from_center(locator, delta_x, delta_y):
    """Touch the center of `locator`, move by `delta_x` and `delta_y` pixels, and release."""
    box, client = locator.bounding_box(), locator.page.context.new_cdp_session(locator.page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for step in range(7):
        point = {"x": x + delta_x * step / 6, "y": y + delta_y * step / 6}
        event = {"type": "touchMove" if step else "touchStart", "touchPoints": [point]}
        client.send("Input.dispatchTouchEvent", event)
    # A late release has no momentum, which would swallow the next tap.
    release_event = {"type": "touchEnd", "touchPoints": [], "timestamp": time.time() + 0.2}
    client.send("Input.dispatchTouchEvent", release_event)


def scroll_from(locator):
    """Scroll the page from `locator` by touch, with a sideways drift, and then by wheel."""
    page = locator.page
    swipe_from_center(locator, 15, -60)
    page.wait_for_function("() => scrollY > 0")
    locator.hover()
    scroll_y = page.evaluate("scrollY")
    page.mouse.wheel(0, 10)
    page.wait_for_function(f"() => scrollY > {scroll_y}")


def test_probability_bar_ignores_scroll_and_follows_tap_and_drag(open_question):
    page = open_question(kind="event")
    field, bar = page.get_by_label("Probability that it happens"), page.locator(".ew-bar")
    field.fill("0.2")
    expect(page.get_by_text("If you mean 20%, type 20.")).to_be_visible()
    scroll_from(bar)
    expect(field).to_have_value("0.2")
    swipe_from_center(bar, -100, 5)
    expect(field).to_have_value("0")
    bar.tap()
    assert 48 <= float(field.input_value()) <= 52


def test_count_handle_ignores_scroll_and_drags_to_integers(open_question):
    page = open_question(count=True)
    click_button(page, "Next")  # skips the practice question
    page.get_by_text("Question 1 of").wait_for()
    fill_percentiles(page, 4, 10, 20)
    median_input = get_percentile_input(page, "50th")
    handle = page.get_by_role("slider", name="the 50% value")
    scroll_from(handle)
    expect(median_input).to_have_value("10")
    drag_handle(page, 50, 33)
    assert median_input.input_value() in ("13", "14")
    swipe_from_center(handle, 150, 0)
    expect(median_input).to_have_value("19")
    handle.press("ArrowLeft")
    expect(median_input).to_have_value("18")


def test_uneven_roulette_bins_are_drawn_to_scale_and_ignore_scroll(open_question):
    page = open_question(kind="roulette", cuts=[10, 20], bounds=(0, 40))
    bins = page.get_by_role("spinbutton").all()
    widths = [column.bounding_box()["width"] for column in bins]
    assert widths[2] == pytest.approx(2 * widths[0], abs=2)
    bins[0].press("3")
    bins[2].tap(position={"x": 5, "y": 202})
    expect(bins[2]).to_have_attribute("aria-valuenow", "3")
    boxes = [column.locator("i").bounding_box() for column in bins]
    areas = [box["width"] * box["height"] for box in boxes]
    assert areas[2] == pytest.approx(areas[0], rel=0.03)
    scroll_from(bins[1])
    expect(bins[1]).to_have_attribute("aria-valuenow", "0")
