import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

import elicit_widgets as ew
from tests.helpers.lab import get_percentile_input, set_theme

AXE_SCRIPT = Path(__file__).parents[2] / "js/node_modules/axe-core/axe.min.js"


def list_axe_violations(page, scope):
    page.evaluate(AXE_SCRIPT.read_text("utf-8"))
    results = page.evaluate("(scope) => axe.run(scope)", scope)["violations"]
    return [
        (violation["id"], [node["html"][:120] for node in violation["nodes"]])
        for violation in results
    ]


def press_with_keyboard(page, label):
    """Press Tab until the button `label` has focus, and then press Enter."""
    for _ in range(40):
        if (
            page.evaluate(
                "document.activeElement.matches('button') && document.activeElement.textContent"
            )
            == label
        ):
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    pytest.fail(f"Button {label!r} is not reachable with Tab")


def type_row(page, *values):
    for value in values:
        page.keyboard.type(str(value))
        page.keyboard.press("Tab")


def test_interview_works_by_keyboard_and_passes_axe(start_interview, served_study, page):
    served_study.add_question("jobs", "Unemployment?", cuts=[9])
    start_interview()
    get_percentile_input(page, "5th").focus()
    type_row(page, 3, 40, 10)
    page.keyboard.press("ArrowRight")  # The focus is on the first slider handle.
    press_with_keyboard(page, "Next")
    for question, values in (("What share?", (10, 90, 50)), ("What flow?", (1, 3, 2))):
        page.get_by_role("heading", name=question).wait_for()
        expect(get_percentile_input(page, "5th")).to_be_focused()
        type_row(page, *values)
        press_with_keyboard(page, "Next")
    expect(page.get_by_label("Less than 9")).to_be_focused()
    type_row(page, 40, 70)
    expect(page.locator(".ew-status")).to_have_text("Saved.")
    press_with_keyboard(page, "I have finished: show how my answers fit together")
    page.get_by_text("These add up to 110%").wait_for()
    assert list_axe_violations(page, ".ew-view") == []
    press_with_keyboard(page, "Lock answers and see results")
    press_with_keyboard(page, "Yes, lock 2 answers")
    page.get_by_text("true values fell outside").wait_for()
    low, *rest = served_study.percentiles().to_numpy().ravel()
    assert 3 < low < 4 and rest == [10, 40, 10, 50, 90, 1, 2, 3]
    assert list_axe_violations(page, ".ew-view") == []
    set_theme(page, "Dark")
    try:
        assert list_axe_violations(page, ".ew-view") == []
    finally:
        set_theme(page, "Light")


@pytest.mark.parametrize("color_scheme", ["light", "dark"])
def test_questionnaire_works_by_keyboard_and_passes_axe(study, page, tmp_path, color_scheme):
    study.add_question("jobs", "Unemployment?", cuts=[9])
    ew.pack(study, tmp_path / "q.html")
    page.emulate_media(color_scheme=color_scheme)
    page.goto((tmp_path / "q.html").as_uri())
    for values in (["E9"], (1, 3, 2), (3, 40, 10), (10, 90, 50), (1, 3, "x"), (40, 70)):
        if len(values) == 1:
            page.keyboard.press("Tab")
        type_row(page, *values)
        assert list_axe_violations(page, "html") == []
        press_with_keyboard(page, "Start" if len(values) == 1 else "Next")
    assert list_axe_violations(page, "html") == []
    with page.expect_download() as download:
        press_with_keyboard(page, "Save answer file")
    download.value.save_as(tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_bytes())["expert"] == "E9"

    study.edit_question("share", unit="per mille")
    merged = ew.merge(study, tmp_path / "a.json")
    assert study.percentiles().to_numpy().tolist() == [[3, 10, 40]]
    assert "share: the question has changed" in repr(
        merged
    ) and "out of order): E9 on flow" in repr(merged)
