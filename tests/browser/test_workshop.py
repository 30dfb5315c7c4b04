"""End-to-end tests of a workshop through the UI. All text contains HTML that must be escaped."""

import json
import re
import shutil

from playwright.sync_api import expect

import elicit_widgets as ew
from tests.helpers.lab import (
    click_button,
    fill_percentiles,
    get_percentile_input,
    go_to_tab,
    run_lab_command,
    upload_files,
)

MARKUP = "<img src=x onerror=alert(1)></script>"
LOCAL_EXPERT, REMOTE_EXPERT = f"Local {MARKUP}", f"Remote {MARKUP}"
PASTED_QUESTIONS = (
    f"depth\tHow deep? {MARKUP}\tm\tlog\t12.537\nshare\tWhat share?\t%\nflow\tWhat flow?\tl/s"
)


def fill_labeled_input(page, label, text):
    text_input = page.get_by_label(label, exact=True)
    text_input.fill(text)
    text_input.blur()


def select_labeled_option(page, label, option):
    page.get_by_label(label, exact=True).select_option(label=option.replace(" ", "\u00a0"))


def download_file(page, button, directory, filename=None):
    with page.expect_download() as download:
        click_button(page, button)
    path = directory / (filename or download.value.suggested_filename)
    download.value.save_as(path)
    return path


def answer_question(page, question, *values):
    page.get_by_role("heading", name=question).wait_for()
    fill_percentiles(page, *values)


def open_offline_file(context, path):
    """Open `path` in a new page, and return the page and a live list of its requests and alerts."""
    page, requests = context.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.on("dialog", lambda dialog: requests.append("alert"))
    page.goto(path.as_uri())
    return page, requests


def prepare_study(page):
    click_button(page, "Paste questions")
    fill_labeled_input(page, "Paste", PASTED_QUESTIONS)
    expect(page.get_by_role("row", name="share added What share? %")).to_be_visible()
    click_button(page, "Apply")
    expect(page.get_by_text("3 questions added")).to_be_visible()
    click_button(page, "New question")
    page.get_by_label("Chances of ranges").check()
    for label, text in (("Question", "Unemployment?"), ("Id", "jobs")):
        fill_labeled_input(page, label, text)
    go_to_tab(page, "Progress")  # The incomplete form must survive a tab change.
    page.get_by_text("Nobody has been asked yet").wait_for()
    go_to_tab(page, "Prepare")
    click_button(page, "Add question")
    expect(page.get_by_text("need at least one cut")).to_be_in_viewport()
    fill_labeled_input(page, "Cuts between the ranges", "8.5; 9")
    click_button(page, "Add question")
    expect(page.get_by_label("Question", exact=True)).to_have_value("")
    click_button(page, "Close")
    click_button(page, "Title and briefing")
    fill_labeled_input(page, "Title", f"Wells {MARKUP}")
    click_button(page, "Experts")
    fill_labeled_input(page, "Names", f"{LOCAL_EXPERT}\n{REMOTE_EXPERT}")
    click_button(page, "Add experts")
    expect(page.get_by_text("2 experts, 4 questions")).to_be_visible()
    click_button(page, "Try the questionnaire")
    answer_question(page, "How deep?", 1, 2, 3)
    click_button(page, "End the dry run")
    expect(page.get_by_text("2 experts, 4 questions")).to_be_visible()


def interview_locally(page):
    go_to_tab(page, "Progress")
    click_button(page, "Start interview")
    answer_question(page, "How deep?", 3, 10, 40)
    page.get_by_label("Your reasoning").fill(f"Two wells {MARKUP}")
    click_button(page, "Next")
    answer_question(page, "What share?", 10, 50, 80)
    expect(page.locator(".ew-status")).to_have_text("Saved.")
    page.reload()
    expect(get_percentile_input(page, "50th")).to_have_value("50")
    assert not re.search("12.537|Remote", page.content())
    click_button(page, "Next")
    answer_question(page, "What flow?", 1, 2, 3)
    click_button(page, "End interview")
    click_button(page, "Show the dashboard")


def answer_remotely(context, path, directory):
    assert "12.537" not in path.read_text("utf-8") and "Local " not in path.read_text("utf-8")
    page, requests = open_offline_file(context, path)
    page.set_viewport_size({"width": 375, "height": 700})
    click_button(page, "Start")
    answer_question(page, "Practice", 10, 100, 500)
    for question, values in (
        ("How deep?", (1, 2, 3)),
        ("What share?", (5, 6, 7)),
        ("What flow?", (4, 5, 9)),
    ):
        click_button(page, "Next")
        answer_question(page, question, *values)
    page.reload()
    expect(get_percentile_input(page, "95th")).to_have_value("9")
    click_button(page, "Next")
    for text_input, percent in zip(
        page.get_by_role("textbox").all(), (50, 30, 70, 30, 55), strict=False
    ):
        text_input.fill(str(percent))
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    click_button(page, "Next")
    expect(page.get_by_text("you have answered 4 of 4 questions")).to_be_visible()
    answer_path = download_file(page, "Save answer file", directory)
    assert set(requests) == {path.as_uri()}
    page.close()
    return answer_path


def test_full_workshop_runs_through_ui(server, page, tmp_path):
    alerts = []
    page.on("dialog", lambda dialog: alerts.append(dialog.message))
    server.open_path(page)
    page.locator(".jp-LauncherCard", has_text="New study").last.click()
    prepare_study(page)
    study = ew.Study(server.directory / page.url.rpartition("/")[2])
    assert study.history().empty
    interview_locally(page)

    go_to_tab(page, "Send")
    select_labeled_option(page, "Send to", REMOTE_EXPERT)
    returned = answer_remotely(
        page.context, download_file(page, "Questionnaire", tmp_path), tmp_path
    )
    foreign = tmp_path / "<b>other.json"
    foreign.write_text(json.dumps(json.loads(returned.read_bytes()) | {"study": "another"}))
    go_to_tab(page, "Import")
    upload_files(page, foreign)
    expect(page.get_by_text("<b>other.json answers the questions of another study")).to_be_visible()
    upload_files(page, returned)
    click_button(page, "Apply, without what is faulty")
    expect(page.get_by_text("The import brought 4 new answers")).to_be_visible()
    assert list(study.history().value.iloc[-1]) == ["C", "B", "BC", "A", "AB"]

    go_to_tab(page, "Prepare")
    click_button(page, "List of questions")
    click_button(page, "Edit share")
    fill_labeled_input(page, "True value", "61.5")
    click_button(page, "Save changes")
    expect(page.get_by_text("seed · % · true value 61.5% · 2 answers")).to_be_visible()
    click_button(page, "Edit share")
    click_button(page, "Use 0 to 100")
    page.get_by_label("A mend.").check()
    click_button(page, "Save changes")
    expect(page.get_by_text("at least 0 · at most 100")).to_be_visible()

    go_to_tab(page, "Rationales")
    click_button(page, "Use the original")  # "onerror" is part of both experts' names.
    expect(page.get_by_label("The copy that others see")).to_have_value(f"Two wells {MARKUP}")
    click_button(page, "Release")
    expect(page.get_by_text("1 text released")).to_be_visible()

    go_to_tab(page, "Progress")
    page.get_by_label("Also reveal the seeds' true values").check()
    click_button(page, "Open round 2")
    click_button(page, "Open the round")
    page.get_by_text("Open round 3").wait_for()
    select_labeled_option(page, "Interview", LOCAL_EXPERT)
    click_button(page, "Start interview")
    expect(get_percentile_input(page, "95th")).to_have_value("3")
    answer_question(page, "What flow?", 2, 4, 8)
    click_button(page, "End interview")
    click_button(page, "Show the dashboard")
    go_to_tab(page, "Questions")
    select_labeled_option(page, "Question", "flow: What flow?")
    expect(page.get_by_text("Round 1, for the 1 who moved")).to_be_visible()
    for image_format, signature in (("SVG", b"<svg"), ("PNG", b"\x89PNG")):
        with page.expect_download() as download:
            page.get_by_role("button", name=image_format).first.click()
        assert download.value.path().read_bytes().startswith(signature)

    go_to_tab(page, "Files")
    report, requests = open_offline_file(
        page.context, path := download_file(page, "Report", tmp_path)
    )
    report_text = report.locator("body").inner_text()
    assert (
        f"Two wells {MARKUP}" in report_text
        and "Expert B" in report_text
        and "Interval probabilities" in report_text
    )
    assert not re.search("Local|Remote", path.read_text("utf-8")) and requests == [path.as_uri()]
    page.bring_to_front()
    select_labeled_option(page, "Feedback for", LOCAL_EXPERT)
    click_button(page, "Feedback sheet")
    sheet = download_file(page, "Make the sheet", tmp_path).read_text("utf-8")
    assert "of 2 true values" in sheet and "Remote" not in sheet
    assert not alerts and page.locator(".ew-view img").count() == report.locator("img").count() == 0


def test_document_survives_restart_save_and_rename(served_study, server, page):
    served_study.answer("E1", "depth", (1, 2, 3))
    server.open_path(page, served_study.path.name)
    expect(page.get_by_text("1 expert, 3 questions")).to_be_visible()
    served_study.add_expert("E2")
    run_lab_command(page, "docmanager:save")
    page.evaluate("jupyterapp.shell.currentWidget.context.sessionContext.restartKernel()")
    served_study.add_expert("E3")
    expect(page.get_by_text("3 experts, 3 questions")).to_be_visible()
    go_to_tab(page, "Scores")
    expect(page.get_by_text("Their ranges are")).to_be_visible()
    page.evaluate("jupyterapp.shell.currentWidget.context.rename('renamed.elicit')")
    expect(page.get_by_role("heading", name="renamed")).to_be_visible()
    expect(page.locator(".jp-Dialog")).to_have_count(0)
    assert len(ew.Study(server.directory / "renamed.elicit").experts) == 3
    assert not served_study.path.exists() and not list(
        server.directory.glob(".ipynb_checkpoints/*.elicit")
    )


def test_dtt_file_opens_as_new_study_and_example_command_opens_example(server, page):
    ew.write(ew.space_debris(), server.directory / "old.dtt")
    server.open_path(page)
    page.locator(".jp-DirListing-item", has_text="old.dtt").dblclick()
    expect(page.get_by_text("This is old.elicit, a study made from old.dtt")).to_be_visible()
    assert len(ew.Study(server.directory / "old.elicit").percentiles()) == 26
    run_lab_command(page, "elicit_widgets:example")
    expect(page.get_by_text("12 of 20 true values fell outside")).to_be_visible()


def test_kernel_without_package_is_reported(served_study, server, page):
    (directory := server.directory / "bare").mkdir()
    # Shadows the package for a kernel that starts in this directory.
    (directory / "elicit_widgets.py").touch()
    shutil.copy(served_study.path, directory / "s.elicit")
    server.open_path(page, "bare/s.elicit")
    expect(page.get_by_text("lacks the elicit_widgets package")).to_be_visible()


def test_study_opens_without_kernel_prompt_when_several_exist(served_study, server, page):
    server.add_kernel("another")
    server.open_path(page, served_study.path.name)
    expect(page.get_by_text("0 experts, 3 questions")).to_be_visible()
