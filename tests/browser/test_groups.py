"""Browser tests of grids, shares, trees and dependence questions."""

import itertools
import re

import numpy as np
import pytest
from playwright.sync_api import expect

import elicit_widgets as ew
from tests.browser.test_accessibility import list_axe_violations
from tests.helpers.charts import ChartAxis, expect_bars, expect_curve, retry_assertion
from tests.helpers.lab import click_button, fill_percentiles, get_percentile_input, go_to_tab

ICE_SHEETS = [f"{sheet} {part}" for sheet in ("North", "West", "East") for part in "ABCDEF"]
YEARS = [2050, 2100, 2200, 2300]
_READ_BARS_JS = """(table) => ({
  ticks: [...table.querySelectorAll(".ew-row-ticks span")].map((tick) => {
    const box = tick.getBoundingClientRect();
    return [tick.textContent, (box.left + box.right) / 2];
  }),
  bars: [...table.querySelectorAll(".ew-row-bar i")].map((bar) => {
    const box = bar.getBoundingClientRect();
    return [box.left, box.right];
  }),
})"""


def get_grid_row(page, name):
    return page.get_by_role("group", name=name, exact=True)


def run_interview_notebook(server, page, filename):
    code = f"import elicit_widgets as ew\new.Interview(ew.Study('{filename}'), 'E1')"
    server.run_notebook(page, code)


def test_grid_of_72_questions_is_answerable_by_keyboard(server, page):
    study = ew.Study(server.directory / "grid.elicit")
    study.add_grid("ice", "Loss from {row} by {column}?", ICE_SHEETS, YEARS, unit="mm")
    study.add_question("last", "And one more?")
    run_interview_notebook(server, page, "grid.elicit")
    get_percentile_input(get_grid_row(page, "North A, 2050"), "5th").focus()
    stated_percentiles = np.arange(72)[:, None] + [1, 10, 30]
    for low, median, high in stated_percentiles[:-1]:
        page.keyboard.type(f"{low}\n{high}\n{median}\n")
    page.keyboard.type("72\n101\n81")
    # The keys arrive faster than a kernel that shares its core can save them.
    expect(page.locator(".ew-status")).to_have_text("Saved.", timeout=180_000)
    expect_curve(page, median=81)
    assert (
        study.percentiles().loc["E1"].loc[list(study.groups["ice"].questions)].to_numpy().tolist()
        == stated_percentiles.tolist()
    )
    rendered = page.locator(".ew-group-table").evaluate(_READ_BARS_JS)
    axis = ChartAxis(*zip(*rendered["ticks"], strict=True))
    assert all(
        map(
            axis.is_near_pixel,
            stated_percentiles[:, ::2].ravel(),
            itertools.chain(*rendered["bars"]),
            strict=True,
        )
    )
    assert list_axe_violations(page, ".ew-view") == []

    page.keyboard.press("ArrowUp"), page.keyboard.type("90")
    page.get_by_label("Your reasoning").fill("Warmer water")
    expect_curve(page, median=90)
    get_percentile_input(get_grid_row(page, "East F, 2300"), "50th").press("Enter")
    expect(page.get_by_role("heading", name="And one more?")).to_be_visible()
    assert (
        study.get_current_state().get_valid_answer("E1", "ice East F 2200").rationale
        == "Warmer water"
    )
    click_button(page, "Back"), click_button(page, "Undo"), click_button(page, "Undo")
    expect(get_percentile_input(get_grid_row(page, "East F, 2200"), "50th")).to_have_value("80")

    server.open_path(page, "grid.elicit")
    go_to_tab(page, "Questions")
    page.get_by_label("Question", exact=True).select_option(index=72)
    study.configure(weights="equal")
    bounds = {
        f"{sheet}, 2050": stated_percentiles[4 * index, ::2]
        for index, sheet in enumerate(ICE_SHEETS)
    }
    expect_bars(page, "side by side", bounds)


def add_share_questions(study):
    study.add_grid(
        "from", "Share from {row}?", ["food", "water"], unit="%", bounds=(0, 100), total=100
    )
    study.add_question("depth", "How deep?")
    study.add_question("link", between=("from food", "depth"))
    study.add_expert("E1")


def answer_shares(page):
    fill_percentiles(get_grid_row(page, "food"), 60, 70, 80)
    expect(page.get_by_text("add up to 70% of 100%, with 1 row to go")).to_be_visible()
    fill_percentiles(get_grid_row(page, "water"), 45, 50, 60)
    expect(page.get_by_text("even your low values add up to 105%")).to_be_visible()
    fill_percentiles(get_grid_row(page, "water"), 20, 33, 40)
    expect(page.get_by_text("add up to 103% of 100%.")).to_be_visible()
    expect(page.get_by_text("cannot fit")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    click_button(page, "Next")
    page.get_by_role("heading", name="How deep?").wait_for()
    click_button(page, "Next")
    page.get_by_label("Suppose that A is above").fill("80")
    dots = page.locator(".ew-dependence circle").evaluate_all(
        "(dots) => dots.map((dot) => dot.cx.baseVal.value * -dot.cy.baseVal.value)"
    )
    assert np.mean(np.array(dots) > 0) == pytest.approx(0.8, abs=0.011)


def assert_shares_are_stored(study):
    assert study.percentiles()[0.5].tolist() == [70, 33]
    assert study.get_current_state().get_valid_answer("E1", "link").value == (0.8,)


def test_shares_and_dependence_are_answerable_on_phone(open_phone, tmp_path):
    add_share_questions(study := ew.Study(tmp_path / "shares.elicit"))
    with ew.Room(study) as room:
        page = open_phone(room.link("E1")).page
        answer_shares(page)
        expect(page.locator(".ew-status")).to_have_text("Saved.")
        assert list_axe_violations(page, "body") == []
    assert_shares_are_stored(study)


def test_shares_and_dependence_are_answerable_offline(page, tmp_path):
    add_share_questions(study := ew.Study())
    ew.pack(study, tmp_path / "q.html", expert="E1")
    page.goto((tmp_path / "q.html").as_uri())
    click_button(page, "Start"), click_button(page, "Next")
    answer_shares(page)
    click_button(page, "Review and save")
    with page.expect_download() as download:
        click_button(page, "Save answer file")
    download.value.save_as(tmp_path / "answers.json")
    ew.merge(study, tmp_path / "answers.json")
    assert_shares_are_stored(study)


def test_dashboard_draws_tree_and_path_probabilities(server, page):
    study = ew.Study(server.directory / "tree.elicit")
    for group_id, (first, second) in {"rain": ("Wet", "Dry"), "river": ("Flood", "Calm")}.items():
        study.add_grid(group_id, "{row}?", [first, second], unit="%", bounds=(0, 100), total=100)
        study.answer("E1", f"{group_id} {first}", (10, 20, 40))
        study.answer("E1", f"{group_id} {second}", (60, 80, 90))
    study.edit_group("river", parent="rain Wet")
    study.configure(weights="equal")
    server.open_path(page, "tree.elicit")
    go_to_tab(page, "Questions")
    page.get_by_label("Question", exact=True).select_option("Tree: …?")
    paths = ew.pool(study).joint.paths
    bounds = {
        f"{path_number} {question_id.split()[1]}": paths.loc[question_id, [0.05, 0.95]]
        for path_number, question_id in (
            ("1.1", "river Flood"),
            ("1.2", "river Calm"),
            ("2", "rain Dry"),
        )
    }
    expect_bars(page, "Each path's probability", bounds)

    def assert_chart():
        labels = page.locator(".ew-label").all_text_contents()
        assert labels[:4] == ["Wet", "Flood", "Calm", "Dry"] and labels[4] == "20% (10% to 40%)"

    retry_assertion(assert_chart)


def test_grid_inputs_do_not_clip_digits_on_phone(open_phone, tmp_path):
    study = ew.Study(tmp_path / "long.elicit")
    study.add_grid("g", "Change in {row}?", ["North", "South"], sign="any")
    study.answer("E1", "g North", (-400_000_000, 0.000123456789, 500_000_000))
    with ew.Room(study) as room:
        page = open_phone(room.link("E1")).page
        expect(get_percentile_input(get_grid_row(page, "North"), "5th")).to_have_value(
            re.compile("-400.000.000")
        )
        fits_script = "(all) => all.map((input) => input.scrollWidth <= input.clientWidth)"
        assert page.locator(".ew-group-table input").evaluate_all(fits_script) == [True] * 6
