"""Tests of what the Import tab reports before and after an import or an undo."""

import pytest

import elicit_widgets as ew
from tests.dashboard.test_importing import upload_file
from tests.helpers.files import LONG_HEADER, get_percentiles_by_pair
from tests.helpers.pages import find_control, get_page_text, open_dashboard_page, press_buttons


@pytest.fixture
def page(study):
    return open_dashboard_page(study, "Import")


def test_cleared_checkbox_leaves_changes_for_later_import(page, study):
    study.add_expert("A")
    text = LONG_HEADER + "A,flow,1,2,3\nB,flow,4,5,6"
    upload_file(page, text)
    page.handle_command(find_control(page, "New experts (1)").command)
    press_buttons(page, "Apply")
    assert "because you chose to leave out new experts: B on flow" in get_page_text(page)
    assert study.experts == ["A"]
    upload_file(page, text)
    press_buttons(page, "Apply")
    assert get_percentiles_by_pair(study)["B", "flow"] == [4, 5, 6]


def test_outcome_names_faulty_rows(page):
    upload_file(page, LONG_HEADER + "A,flow,1,2,3\nB,flow,3,2,1")
    press_buttons(page, "Apply, without what is faulty")
    assert "were not imported" in get_page_text(page) and "t.csv, row 3" in get_page_text(page)


def test_outcome_names_added_questions(page):
    upload_file(page, "question,text\nx,X?\ny,Y?")
    press_buttons(page, "Apply")
    assert "These questions are new: x and y." in get_page_text(page)
    assert "0 answers" not in get_page_text(page)


def test_undo_lists_removed_and_kept_items_and_rejects_stale_list(page, study):
    upload_file(page, "question,text\nx,X?\ny,Y?")
    press_buttons(page, "Apply", "Undo it")
    assert "['Questions (2)', 'x and y']" in get_page_text(page)
    stale_command = find_control(page, "Undo the import").command
    ew.Study(study.path).answer("A", "x", (1, 2, 3))
    page.handle_command(stale_command)
    assert "has just changed" in get_page_text(page) and "y" in study.questions
    assert "['The question x', 'It has been answered since the import.']" in get_page_text(page)
    press_buttons(page, "Undo the import")
    assert "The study keeps the question x." in get_page_text(page) and "y" not in study.questions
