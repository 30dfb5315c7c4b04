"""Tests of the briefing, consent text, sections and backgrounds in every output."""

import base64
import io

import openpyxl
import pytest

import elicit_widgets as ew
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.report.expert_workbook import render_expert_workbook
from elicit_widgets.report.questionnaire import render_questionnaire
from elicit_widgets.ui import commands
from elicit_widgets.ui.markdown import MarkdownAssetStore
from tests.helpers.screens import enter_answer, get_button_commands, get_screen_text, press_button

PNG_BYTES = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


@pytest.fixture
def briefed_study(study):
    image = study.add_image(PNG_BYTES, "map.png")
    study.configure(briefing="Read **this**", background="About wells", consent="I agree to it")
    study.set_section("Ground", "| a | b |\n|---|---|\n| 1 | 2 |")
    study.edit_question("depth", title="Aquifer", section="Ground", background=f"See {image}")
    return ew.Study(study.path)


def test_interview_starts_with_briefing_and_requires_consent(briefed_study):
    session = InterviewSession(briefed_study, "E1")
    assert session.screen.form is None and "<strong>this</strong>" in str(session.screen.assets)
    assert "consent text first" in get_screen_text(
        session.handle_command(commands.GoToQuestion("flow"))
    )
    screen = press_button(session, "start")
    assert screen.position == "Question 1 of 3 · Ground · Aquifer"
    assert [collapsible.open for collapsible in screen.context] == [False, True, True]
    assert "<table>" in str(screen.assets) and "data:image/png" in str(screen.assets)
    assert "data:image" not in str(screen.to_json())
    enter_answer(session, 3, 10, 40)
    assert InterviewSession(ew.Study(briefed_study.path), "E1").screen.form.question == "depth"


def test_changed_consent_text_requires_new_consent(briefed_study):
    session = InterviewSession(briefed_study, "E1")
    consent_command = get_button_commands(session.screen)["start"]
    briefed_study.configure(consent="And to more")
    assert (
        "has just changed" in get_screen_text(session.handle_command(consent_command))
        and not briefed_study.state.consents
    )
    press_button(session, "start")
    assert briefed_study.state.consents == {"E1": "And to more"}


def test_questionnaire_workbook_and_report_include_background(briefed_study, tmp_path):
    briefed_study.answer("E1", "depth", (3, 10, 40))
    ew.write_report(briefed_study, tmp_path / "r.html")
    workbook = openpyxl.load_workbook(io.BytesIO(render_expert_workbook(briefed_study, "E1")))
    sheet = str([cell.value for (cell,) in workbook["Instructions"]])
    pages = (tmp_path / "r.html").read_text("utf-8"), render_questionnaire(briefed_study).decode()
    for text in (*pages, sheet):
        assert all(part in text for part in ("About wells", "I agree to it", "Ground", "See "))
    assert all(page.count(base64.b64encode(PNG_BYTES).decode()[:40]) == 1 for page in pages)
    assert all("Aquifer" in page for page in pages)


def test_markdown_blocks_scripts_and_external_images():
    text = (
        '<img src=x onerror=alert(1)> <img data-image="a" alt="b"> [a](javascript:alert(1)) '
        '![b](https://example.org/b.png) ![c"d](data:image/svg+xml;base64,AA) [e](https://example.org)'
    )
    html = MarkdownAssetStore({}).render_html_with_inline_images(text)
    assert "<img" not in html and 'href="javascript' not in html
    assert 'href="https://example.org" target="_blank" rel="noopener noreferrer"' in html


def test_oversized_images_are_rejected_without_changes(study):
    large = PNG_BYTES + bytes(1_000_000)
    inline = f"![x](data:image/png;base64,{base64.b64encode(large).decode()})"
    with pytest.raises(ew.InputError, match="1 MB at most"):
        study.add_image(large, "large.png")
    with pytest.raises(ew.InputError, match="1 MB at most"):
        study.add_question("q", background=inline)
    with pytest.raises(ew.InputError, match="limit is 5 MB"):
        for index in range(6):
            study.add_image(large[:990_000], f"{index}.png")
    assert len(ew.Study(study.path).images) == 5 and "q" not in study.questions


def test_renaming_or_removing_section_keeps_questions(briefed_study):
    briefed_study.rename_section("Ground", "Soil")
    assert briefed_study.questions["depth"].section == "Soil" and list(briefed_study.sections) == [
        "Soil"
    ]
    briefed_study.remove_section("Soil")
    assert (
        briefed_study.questions["depth"].section == "" and not ew.Study(briefed_study.path).sections
    )


def test_elicipy_short_titles_are_imported(shared_directory):
    assert (
        ew.read(shared_directory / "studies/elicipy").questions["S1"].title
        == "Elevation of Cotopaxi"
    )
