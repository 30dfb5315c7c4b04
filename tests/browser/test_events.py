"""Browser tests of event questions, four-step questions and the calibration class."""

import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

import elicit_widgets as ew
from elicit_widgets.ui import plot
from tests.browser.test_accessibility import list_axe_violations
from tests.helpers.charts import RenderedChart, expect_bars, expect_curve, retry_assertion
from tests.helpers.lab import click_button, go_to_tab


def add_question_of_each_kind(study):
    study.add_question("thaw", "Will it thaw?", kind="event")
    study.add_question("cause", "What will stop it?", outcomes=["Power", "Silt"])
    study.add_question("nests", "How many nests?", kind="four-step")
    study.add_expert("E1")


def answer_each_kind(page):
    probability_input = page.get_by_label("Probability that it happens")
    expect(probability_input).to_have_value("")
    page.get_by_label("Or, if it is rare").fill("10,000")
    expect(probability_input).to_have_value("0.01")
    probability_input.fill("1 in 500")
    expect(page.get_by_text("it would happen 1 time in 500")).to_be_visible()
    click_button(page, "Next")
    page.get_by_label("Power").fill("70"), page.get_by_label("Silt").fill("40")
    expect(page.get_by_text("add up to 110%. They must make 100%")).to_be_visible()
    page.get_by_label("Silt").fill("30")
    click_button(page, "Next")
    page.get_by_label("Lowest").focus()
    for text in ("4", "10", "6"):
        page.keyboard.type(text), page.keyboard.press("Enter")
    page.keyboard.type("60"), page.keyboard.press("Tab")


def assert_each_kind_is_stored(study):
    pool = ew.pool(study, "equal")
    assert pool.outcome_probabilities.tolist() == pytest.approx([0.002, 0.7, 0.3])
    assert study.percentiles().to_numpy().tolist() == [[3, 6, 12]]


def test_each_question_kind_is_answerable_in_notebook(server, page):
    study = ew.Study(server.directory / "kinds.elicit")
    add_question_of_each_kind(study)
    code = "import elicit_widgets as ew\new.Interview(ew.Study('kinds.elicit'), 'E1')"
    server.run_notebook(page, code)
    answer_each_kind(page)
    expect_curve(page, median=6)
    expect(page.locator(".ew-status")).to_have_text("Saved.")
    assert_each_kind_is_stored(study)


def test_each_question_kind_is_answerable_in_room(open_phone, tmp_path):
    study = ew.Study(tmp_path / "kinds.elicit")
    add_question_of_each_kind(study)
    with ew.Room(study) as room:
        page = open_phone(room.link("E1")).page
        answer_each_kind(page)
        expect(page.locator(".ew-status")).to_have_text("Saved.")
        assert list_axe_violations(page, "body") == []
    assert_each_kind_is_stored(study)


def test_each_question_kind_is_answerable_offline(page, tmp_path):
    add_question_of_each_kind(study := ew.Study())
    ew.pack(study, tmp_path / "q.html", expert="E1")
    page.goto((tmp_path / "q.html").as_uri())
    click_button(page, "Start")
    answer_each_kind(page)
    click_button(page, "Review and save")
    with page.expect_download() as download:
        click_button(page, "Save answer file")
    download.value.save_as(tmp_path / "answers.json")
    ew.merge(study, tmp_path / "answers.json")
    assert_each_kind_is_stored(study)


def test_reliability_diagram_updates_on_edit(server, page):
    study = ew.Study(server.directory / "sure.elicit")
    for index in range(10):
        study.add_question(f"s{index}", kind="statement", truth=index < 7)
        study.answer("E1", f"s{index}", 0.9 if index else 0.2)
    study.reveal("E1")
    code = "import elicit_widgets as ew\new.Interview(ew.Study('sure.elicit'), 'E1')"
    server.run_notebook(page, code)

    def assert_chart(forecasts, rates):
        chart = RenderedChart(page, "Reliability diagram")
        line = chart.get_marks(plot.BLUE, min_count=1)[0]
        assert chart.x.pixels_to_values(line[:, 0]) == pytest.approx(forecasts, abs=0.01)
        assert chart.y.pixels_to_values(line[:, 1]) == pytest.approx(rates, abs=0.01)

    retry_assertion(lambda: assert_chart([0.2, 0.9], [1, 6 / 9]))
    page.get_by_label("What if?").check()
    page.get_by_label("Probability that it is true").fill("50")
    retry_assertion(lambda: assert_chart([0.5, 0.9], [1, 6 / 9]))


def test_calibration_class_runs_from_the_launcher(server, page, open_phone):
    server.open_path(page)
    page.locator(".jp-LauncherCard", has_text="Calibration class").last.click()
    spain, italy = (
        f"What is the total area of {country} in km², inland water included?"
        for country in ("Spain", "Italy")
    )
    for index, question_text in enumerate((spain, italy), 1):
        page.get_by_label("Or pick one").select_option(question_text)
        page.get_by_label("For", exact=True).select_option(f"A new set (Set {index})")
        page.wait_for_timeout(500)
        click_button(page, "Add this question")
        page.get_by_text(f"Set {index}: 1 question").wait_for()
    click_button(page, "Let people join")
    page.locator(".ew-join h3").first.wait_for(timeout=60_000)
    address, code = page.locator(".ew-join h3").all_inner_texts()
    members = [open_phone(address) for _ in range(3)]
    for index, phone in enumerate(members):
        phone.page.get_by_label("The code").fill(code)
        click_button(phone.page, "Continue")
        phone.page.get_by_label("Your name").fill(f"Student {index}")
        click_button(phone.page, "Ask to join")
    click_button(page, "Admit the 3 with new names")
    titles = [phone.page.get_by_text("on the projector").inner_text() for phone in members]
    nicknames = [title.split("(")[1].removesuffix(" on the projector)") for title in titles]

    go_to_tab(page, "Class"), click_button(page, "Start Set 1")
    stated_percentiles = 1e5 * np.array([[4, 5, 6], [1, 1.5, 2], [7, 8, 9]])
    for phone, values in zip(members, stated_percentiles, strict=True):
        phone.submit_answer(*values)
        assert (
            "504" not in phone.page.inner_text("body") and "504800" not in phone.get_received_text()
        )
    click_button(page, "Reveal")
    expect(page.get_by_text("1 of 3 intervals contained the true value")).to_be_visible()
    missed = dict(zip(nicknames[1:], stated_percentiles[1:, ::2], strict=True))
    chart = expect_bars(page, "The class's answers", missed, plot.RED)
    assert chart.x.is_near_pixel(504_800, chart.get_marks(plot.GREEN)[0][0, 0])
    members[1].expect_text("outside your 90% interval"), members[1].expect_text("Your total is")

    click_button(page, "Start Set 2")
    for phone in members:
        phone.expect_text("Italy in km²")
        phone.submit_answer(2e5, 3e5, 4.5e5)
    click_button(page, "Reveal"), click_button(page, "See the standings")
    expect(page.get_by_text("2 of 3 scored more in Set 2 than in Set 1")).to_be_visible()
    expect(page.get_by_text("The pool beat 2 of its 3 members")).to_be_visible()
    expect(page.locator(".ew-standings tbody th").first).to_have_text(nicknames[0])
    assert (
        "Student" not in page.inner_text(".ew-view") and list_axe_violations(page, ".ew-view") == []
    )

    def assert_chart():
        curve = RenderedChart(page, "calibration curve")
        first = curve.y.pixels_to_values(curve.get_marks(plot.BLUE, min_count=1)[0][1:-1, 1])
        assert first == pytest.approx([0, 0.53, 1], abs=0.02)

    retry_assertion(assert_chart)
    with page.expect_download() as download:
        click_button(page, "Save everyone's feedback sheet")
    assert len(zipfile.ZipFile(download.value.path()).namelist()) == 3
    go_to_tab(page, "Room"), click_button(page, "Close the room")
