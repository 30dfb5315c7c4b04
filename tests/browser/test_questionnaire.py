"""Browser tests of the offline questionnaire, which needs no server."""

import pytest
from playwright.sync_api import expect

import elicit_widgets as ew
from tests.helpers.lab import click_button, fill_percentiles, get_percentile_input
from tests.study.test_background import PNG_BYTES


@pytest.fixture
def open_questionnaire(study, tmp_path):
    """Return a function that packs E1's questionnaire from the current study and opens it."""
    study.add_expert("E1")

    def pack_and_open(context, filename="q.html"):
        ew.pack(study, tmp_path / filename, expert="E1")
        page = context.new_page()
        page.goto((tmp_path / filename).as_uri())
        return page

    return pack_and_open


def start_questionnaire(page):
    click_button(page, "Start")
    click_button(page, "Next")
    page.get_by_text("Question 1 of").wait_for()
    return page


def submit_answers(page, study, tmp_path):
    """Save the answer file from `page`, merge it into `study`, and return the study's medians."""
    click_button(page, "Review and save")
    with page.expect_download() as download:
        click_button(page, "Save answer file")
    download.value.save_as(tmp_path / "answers.json")
    ew.merge(study, tmp_path / "answers.json")
    return study.percentiles()[0.5].tolist()


def test_two_tabs_share_answers(open_questionnaire, study, page, tmp_path):
    first = start_questionnaire(open_questionnaire(page.context))
    second = open_questionnaire(page.context)
    click_button(second, "Next")
    fill_percentiles(second, 10, 20, 30)
    fill_percentiles(first, 1, 2, 3)
    click_button(second, "Back")
    expect(get_percentile_input(second, "50th")).to_have_value("2")
    assert submit_answers(first, study, tmp_path) == [2, 20]


def test_second_person_on_one_device_starts_with_no_answers(study, page, tmp_path):
    def submit_name(name):
        page.get_by_label("Your name").fill(name)
        click_button(page, "Start")

    ew.pack(study, tmp_path / "anyone.html")
    page.goto((tmp_path / "anyone.html").as_uri())
    submit_name("E1")
    click_button(page, "Next")
    fill_percentiles(page, 1, 2, 3)

    page.reload()
    expect(page.get_by_text("E1 has answers that are not yet saved to a file.")).to_be_visible()
    click_button(page, "Start as a new person")
    submit_name("e1")
    expect(page.get_by_text("already has a respondent named E1")).to_be_visible()
    click_button(page, "Start as a new person")
    submit_name("E2")
    click_button(page, "Next")
    expect(get_percentile_input(page, "50th")).to_have_value("")
    fill_percentiles(page, 4, 5, 6)

    for typed_name, choice in (("E7", "I am E2: correct my name"), ("E3", "Start afresh as E3")):
        click_button(page, "Back")
        click_button(page, "Back")
        submit_name(typed_name)
        click_button(page, choice)
        if typed_name == "E3":
            click_button(page, "Start")
        click_button(page, "Next")
        expect(get_percentile_input(page, "50th")).to_have_value("5" if typed_name == "E7" else "")
    click_button(page, "Review and save")
    page.once("dialog", lambda dialog: dialog.accept())
    click_button(page, "Remove my answers")

    for name in ("E1", "E7"):
        page.get_by_role("button", name="Switch person").click()
        expect(page.get_by_role("button", name="Continue as")).to_have_count(2)
        click_button(page, f"Continue as {name}")
        if name == "E7":  # resumes at the briefing, where E3 took over
            start_questionnaire(page)
        submit_answers(page, study, tmp_path)
    assert study.percentiles()[0.5].to_dict() == {("E1", "depth"): 2, ("E7", "depth"): 5}


def test_new_questionnaire_starts_from_stored_answer(open_questionnaire, study, page, tmp_path):
    first = start_questionnaire(open_questionnaire(page.context))
    fill_percentiles(first, 1, 2, 3)
    click_button(first, "Next")
    fill_percentiles(first, 10, 20, 30)
    submit_answers(first, study, tmp_path)
    first.go_back()
    fill_percentiles(first, 10, 25, 30)  # This revision is not submitted yet.
    study.answer("E1", "depth", (4, 5, 6))

    second = open_questionnaire(page.context)
    expect(get_percentile_input(second, "50th")).to_have_value("25")
    click_button(second, "Back")
    expect(get_percentile_input(second, "50th")).to_have_value("5")
    assert submit_answers(second, study, tmp_path) == [5, 25]


def test_next_steps_through_separate_pages(open_questionnaire, study, page):
    study.add_question("jobs", "Unemployment?", cuts=[8, 9], layout="separate-pages")
    study.configure(order="listed")
    study.reorder(["jobs", "depth", "share", "flow"])
    page = start_questionnaire(open_questionnaire(page.context))
    for page_number in range(1, 6):
        expect(page.get_by_text(f"Range {page_number} of 5")).to_be_visible()
        page.keyboard.type("30")
        click_button(page, "Next")
    expect(page.get_by_role("heading", name="How deep?")).to_be_visible()


def test_ambiguous_numbers_prompt_for_confirmation(open_questionnaire, study, browser, tmp_path):
    with browser.new_context(locale="de-DE") as context:
        page = start_questionnaire(open_questionnaire(context))
        fill_percentiles(page, "5%", "12,5", "250.000")
        expect(page.get_by_text("This question is in m, not %.")).to_be_visible()
        click_button(page, "250\u202f000 m")
        click_button(page, "5 m")
        submit_answers(page, study, tmp_path)
    assert study.percentiles().to_numpy().tolist() == [[5, 12.5, 250_000]]


def test_questionnaire_works_on_phone(open_questionnaire, browser):
    device_options = {
        "viewport": {"width": 360, "height": 700},
        "has_touch": True,
        "is_mobile": True,
    }
    with browser.new_context(**device_options) as context:
        page = start_questionnaire(open_questionnaire(context))
        expect(get_percentile_input(page, "5th")).to_have_attribute("inputmode", "decimal")
        get_percentile_input(page, "5th").tap()
        page.keyboard.type("3\n40\n10\n")
        page.get_by_role("heading", name="What share?").wait_for()
        page.go_back()
        expect(get_percentile_input(page, "50th")).to_have_value("10")
        for handle in page.get_by_role("slider").all():
            box = handle.bounding_box()
            assert min(box["width"], box["height"]) >= 44
        page.go_forward()
        click_button(page, "Next")
        get_percentile_input(page, "5th").fill("7")
        page.get_by_role("button", name="Change the sign").first.tap()
        expect(get_percentile_input(page, "5th")).to_have_value("-7")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_invalid_edit_keeps_finished_answer_and_review_lists_both(
    open_questionnaire, study, page, tmp_path
):
    page = start_questionnaire(open_questionnaire(page.context))
    fill_percentiles(page, 1, 2, 3)
    get_percentile_input(page, "5th").fill("50")
    click_button(page, "Next")
    fill_percentiles(page, 10, 20, 30)
    assert submit_answers(page, study, tmp_path) == [2, 20]
    expect(page.get_by_role("button", name="How deep?: unfinished")).to_be_visible()
    expect(page.get_by_role("button", name="What share?: 10% / 20% / 30%")).to_be_visible()


def test_questionnaire_requires_consent_and_displays_backgrounds(
    open_questionnaire, study, page, tmp_path
):
    study.configure(briefing="Read **this**", consent="I agree to it")
    study.edit_question("depth", background=study.add_image(PNG_BYTES, "map.png"))
    page = open_questionnaire(page.context)
    expect(page.locator("strong")).to_have_text("this")
    click_button(page, "I agree, and start")
    click_button(page, "Next")
    expect(page.get_by_role("img", name="map")).to_have_js_property("naturalWidth", 1)
    fill_percentiles(page, 1, 2, 3)
    study.rename_expert("E1", "E7")
    submit_answers(page, study, tmp_path)
    assert study.state.consents == {"E7": "I agree to it"}
