"""Tests that projected and anonymous output contains no names and no unreleased text."""

import re
import sqlite3
import time
from contextlib import closing

import openpyxl
import pytest

import elicit_widgets as ew
from elicit_widgets.dashboard.tab_registry import TABS
from tests.helpers.pages import (
    fill_field,
    find_control,
    get_page_text,
    open_dashboard_page,
    press_buttons,
    redirect_downloads,
)
from tests.helpers.widgets import get_widget_text, iter_descendants, type_answer

NAME_PATTERN = re.compile(r"\bLi\b|(?i:bj[oö]rn|wells)")
RATIONALES = {
    "Björn Li": "As Dr Li and bjorn said",
    "Wells": "Wells near the river",
    "Third": "It is 12.5, I looked it up",
    "Fourth": "Sandy ground",
}


@pytest.fixture
def panel_study(study):
    for index, (expert, rationale) in enumerate(RATIONALES.items()):
        study.answer(expert, "depth", (3, 10 + index, 40), rationale=rationale)
    return study


def render_report_html(study, directory, **options):
    ew.write_report(study, directory / "r.html", **options)
    return (directory / "r.html").read_text("utf-8")


def get_projected_text(study):
    dashboard = ew.Dashboard(study)
    dashboard.model.set_presentation_mode(True)
    texts = []
    for tab in TABS:
        dashboard.show_tab(tab)
        texts.append(get_widget_text(dashboard))
    return " ".join(texts)


def test_rationales_are_private_until_released(panel_study, tmp_path):
    for text in (get_projected_text(panel_study), render_report_html(panel_study, tmp_path)):
        assert not NAME_PATTERN.search(text) and "Sandy" not in text and "4 rationales" in text
    assert "Wells near the river" in render_report_html(panel_study, tmp_path, names=True)
    (
        panel_study.release("Fourth", "depth"),
        panel_study.release("Wells", "depth", text="Boreholes nearby"),
    )
    panel_study.withhold("Third", "depth")
    for text in (
        get_projected_text(panel_study),
        render_report_html(ew.Study(panel_study.path), tmp_path),
    ):
        assert "Sandy ground" in text and "Boreholes nearby" in text
        assert not NAME_PATTERN.search(text) and re.search(r"1 rationale\b", text)
    panel_study.answer("Fourth", "depth", (3, 13, 40), rationale="Sandy ground, says Wells")
    assert "Sandy" not in get_projected_text(panel_study)


def test_review_page_redacts_names_and_truths_and_releases_in_bulk(panel_study):
    page = open_dashboard_page(panel_study, "Rationales")
    assert find_control(page, "The copy that others see").text == "As […] and […] said"
    press_buttons(page, "Release the 1 with nothing marked")
    fill_field(page, "The copy that others see", "As others said")
    press_buttons(page, "Release the 3 copies below")
    assert list(panel_study.state.released.values()) == [
        "Sandy ground",
        "As others said",
        "[…] near the river",
        "It is […], I looked it up",
    ]
    press_buttons(page, "Released (4)", "Keep private")
    assert "Björn Li on depth" not in get_page_text(page)


def test_bulk_release_rejects_text_changed_since_render(panel_study):
    page = open_dashboard_page(panel_study, "Rationales")
    stale_command = find_control(page, "Release the 4 copies below").command
    panel_study.answer("Fourth", "depth", (3, 13, 40), rationale="Something else")
    page.redraw()
    page.handle_command(stale_command)
    assert not panel_study.state.released


def test_anonymous_report_omits_names_in_title_and_reasons_and_unused_truth(tmp_path):
    for name in ("bjorn_li", "wells"):
        expert = {"bjorn_li": "Björn Li", "wells": "Wells"}[name]
        (tmp_path / f"{name}.csv").write_text(
            f"expert,question,p5,p50,p95\n{expert},q,1,2,3", "utf-8"
        )
    for files in (["bjorn_li.csv", "wells.csv"], ["bjorn_li.csv"]):
        study = ew.read([tmp_path / name for name in files])
        study.add_question("spare", truth=98765.4)
        study.exclude(question="spare", reason="Björn wrote it")
        study.exclude(expert=study.add_expert("Gone"), reason="Gone fishing")
        study.remove_expert("Gone")
        text = render_report_html(study, tmp_path).replace("\u202f", "")
        assert not NAME_PATTERN.search(text) and "Gone" not in text and "98765" not in text
    study.release(question="spare", text="A panellist wrote it")
    assert "A panellist wrote it" in render_report_html(study, tmp_path)


def test_results_workbook_omits_names_and_excluded_questions(panel_study, tmp_path):
    for question_id in ("kept", "dropped"):
        panel_study.add_question(question_id, cuts=[1])
        panel_study.answer("Wells", question_id, {"A": 0.5})
    panel_study.exclude(question="dropped", reason="Unclear")
    view = ew.Dashboard(panel_study, tab="Files")
    redirect_downloads(view, tmp_path)
    press_buttons(view.page, "Results workbook")
    (path,) = tmp_path.glob("*.xlsx")
    cells = str(
        [cell.value for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
    )
    assert "Expert A" in cells and "kept" in cells
    assert not NAME_PATTERN.search(cells + path.name) and "dropped" not in cells


def test_presentation_mode_syncs_across_dashboards_with_stable_aliases(panel_study):
    first, second = (ew.Dashboard(ew.Study(panel_study.path)) for _ in "ab")
    second.show_message("A note on Wells")
    first.model.set_presentation_mode(True)
    second.refresh()
    assert not NAME_PATTERN.search(get_widget_text(second))
    panel_study.add_expert("New")
    aliases = ew.Dashboard(ew.Study(panel_study.path)).model.results.display_names
    assert aliases == first.model.results.display_names | {"New": "Expert E"}


def test_interview_replaces_only_its_dashboard_and_advances_to_next_expert(study):
    for expert_id in ("E1", "E2"):
        study.add_expert(expert_id)
    first = ew.Dashboard(study)
    for expert, next_expert_id in (("E1", "E2"), ("E2", "")):
        assert first.model.suggest_next_expert() == expert
        first.model.set_interviewed_expert(expert)
        assert "Progress" in get_widget_text(ew.Dashboard(ew.Study(study.path)))
        assert "Progress" not in get_widget_text(first)
        (interview,) = [part for part in iter_descendants(first) if isinstance(part, ew.Interview)]
        type_answer(interview, 1, 2, 3)
        first.model.set_interviewed_expert("")
        assert first.model.suggest_next_expert() == next_expert_id


def test_failed_feedback_write_reveals_no_truths(panel_study, tmp_path):
    with pytest.raises(ew.StorageError):
        ew.write_feedback(panel_study, "Wells", tmp_path / "missing/sheet.html")
    assert not ew.Study(panel_study.path).state.revealed and not panel_study.state.revealed


def test_interview_reports_database_lock_without_blocking(study):
    view = ew.Interview(study, "E1")
    with closing(sqlite3.connect(study.path, isolation_level=None)) as connection:
        connection.execute("BEGIN").execute("SELECT * FROM events").fetchone()
        start = time.monotonic()
        type_answer(view, 3, 10, 40)
        assert "in use by another program" in get_widget_text(view)
        assert time.monotonic() - start < 15  # A script's busy timeout is 30 seconds.
    view.refresh()
    assert study.percentiles()[0.5].tolist() == [10] and "in use" not in get_widget_text(view)


def test_write_preserves_file_mode_and_rejects_hard_link_to_study(panel_study, tmp_path):
    (private := tmp_path / "private.csv").touch(0o600)
    ew.write(panel_study, private)
    assert private.stat().st_mode & 0o777 == 0o600
    (tmp_path / "link.csv").hardlink_to(panel_study.path)
    with pytest.raises(ew.InputError, match="holds a study"):
        ew.write(panel_study, tmp_path / "link.csv")


def test_anonymous_report_redacts_names_in_briefing_and_questions(panel_study, tmp_path):
    panel_study.configure(briefing="Panel: Björn Li and Wells. Think of deep wells.")
    panel_study.edit_question("depth", title="Li's well", section="Asked by Wells")
    page = render_report_html(panel_study, tmp_path)
    assert "Panel: […] and […]. Think of deep wells." in page
    assert not NAME_PATTERN.search(page.replace("deep wells", ""))
    assert "Björn Li and Wells" in render_report_html(panel_study, tmp_path, names=True)


def test_truth_is_redacted_after_unit_conversion(panel_study):
    panel_study.edit_question("depth", unit="km", answers="convert", factor=0.001)
    review = open_dashboard_page(panel_study, "Rationales")
    press_buttons(review, "Release the 4 copies")
    assert "It is […], I looked it up" in panel_study.state.released.values()
