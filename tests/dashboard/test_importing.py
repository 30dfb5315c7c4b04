"""Tests of the dashboard's Import tab, without a browser."""

import hashlib
import json

import pytest

import elicit_widgets as ew
from elicit_widgets.ui.commands import UploadChunk
from tests.helpers.files import FORM_HEADER, LONG_HEADER, get_percentiles_by_pair
from tests.helpers.pages import (
    fill_field,
    find_control,
    get_page_text,
    list_page_labels,
    open_dashboard_page,
    press_buttons,
    select_option,
)


@pytest.fixture
def page(study):
    return open_dashboard_page(study, "Import")


def upload_file(page, text, name="t.csv", encoding="utf-8"):
    page.redraw()
    data = text.encode(encoding)
    page.handle_command(UploadChunk("files", name, data, size=len(data)))


def test_import_changes_study_only_on_apply_and_can_be_undone(page, study):
    study.answer("A", "flow", (1, 2, 3))
    before = study.path.read_bytes()
    upload_file(page, LONG_HEADER + "A,flow,4,5,6,Wells\nB,flow,7,8,9\nC,flow,3,2,1")
    assert "['A', 'flow', 'changed', '1 / 2 / 3', '4 / 5 / 6 “Wells”']" in get_page_text(page)
    assert "t.csv, row 4" in get_page_text(page) and study.path.read_bytes() == before
    press_buttons(page, "Apply, without what is faulty")
    assert get_percentiles_by_pair(study) == {("A", "flow"): [4, 5, 6], ("B", "flow"): [7, 8, 9]}
    press_buttons(page, "Undo it", "Undo the import")
    assert get_percentiles_by_pair(study) == {("A", "flow"): [1, 2, 3]} and study.experts == ["A"]


def test_import_prompts_resolve_ambiguities_and_are_remembered(page, study):
    study.add_expert("Łukasz Nowak")
    text = 'who,what,lo,mid,hi\nŁ. Nowak,Discharge,1,"1,200",{}'
    upload_file(page, text.format(9000), encoding="windows-1250")
    assert "columns=" not in get_page_text(page) and not find_control(page, "Apply").enabled
    select_option(page, "Which language", "Central European")
    roles = {"who": "Expert", "what": "Question", "lo": "5th", "mid": "50th", "hi": "95th"}
    for heading, role in roles.items():
        select_option(page, f"Role of {heading}", role)
    select_option(page, "Which question is 'Discharge'", "flow")
    select_option(page, "What is 1,200", "1.2")
    select_option(page, "Who is 'Ł. Nowak'", "The same as Łukasz")
    press_buttons(page, "Apply")
    assert get_percentiles_by_pair(study) == {("Łukasz Nowak", "flow"): [1, 1.2, 9000]}
    reopened_page = open_dashboard_page(ew.Study(study.path), "Import")
    upload_file(reopened_page, text.format(8000), "u.csv", "windows-1250")
    press_buttons(reopened_page, "Apply")
    assert get_percentiles_by_pair(study) == {("Łukasz Nowak", "flow"): [1, 1.2, 8000]}


def test_import_prompts_for_date_order_only_if_result_differs(page, study):
    upload_file(page, FORM_HEADER + "04/05/2027,A,1,2,3")
    assert not any("dates" in label for label in list_page_labels(page))
    press_buttons(page, "Remove t.csv")
    upload_file(page, FORM_HEADER + "04/05/2027,A,1,2,3\n05/04/2027,A,4,5,6")
    select_option(page, "How are the dates", "Day first")
    press_buttons(page, "Apply")
    assert get_percentiles_by_pair(study) == {("A", "flow"): [1, 2, 3]}


@pytest.mark.parametrize(("choice", "median"), [("Keep", 5), ("Take", 2)])
def test_import_prompts_once_per_conflict(page, study, choice, median):
    study.answer("A", "flow", (1, 2, 3))
    study.answer("A", "flow", (4, 5, 6))
    upload_file(page, LONG_HEADER + "A,flow,1,2,3")
    assert not find_control(page, "Apply").enabled
    select_option(page, "A on flow", choice)
    press_buttons(page, "Apply")
    assert study.percentiles()[0.5].item() == median
    upload_file(page, LONG_HEADER + "A,flow,1,2,3")
    assert find_control(page, "Apply").enabled


def test_apply_rejects_stale_preview(page, study):
    upload_file(page, LONG_HEADER + "A,flow,4,5,6")
    apply_command = find_control(page, "Apply").command
    ew.Study(study.path).answer("A", "flow", (1, 2, 3))
    page.handle_command(apply_command)
    assert "has just changed" in get_page_text(page) and study.percentiles()[0.5].item() == 2


def test_import_accepts_different_files_with_same_name(page, study):
    for expert in "AAB":
        upload_file(page, f"{LONG_HEADER}{expert},flow,1,2,3")
    assert list_page_labels(page).count("Remove") == 2
    press_buttons(page, "Apply")
    assert study.experts == ["A", "B"]


def test_role_of_one_probability_column_applies_to_its_neighbors():
    page = open_dashboard_page(study := ew.Study(), "Import")
    upload_file(page, "Risk,ash,elm\nthaw,0.5,30")
    select_option(page, "Role of Risk", "Question")
    select_option(page, "Headings above numbers", "Experts")
    assert not find_control(page, "Apply").enabled
    select_option(page, "Role of ash", "Percent probability")
    press_buttons(page, "Apply")
    assert study.history()[["expert", "value"]].values.tolist() == [
        ["ash", (0.005,)],
        ["elm", (0.3,)],
    ]


def test_question_name_in_headings_can_be_cleared():
    page = open_dashboard_page(study := ew.Study(), "Import")
    upload_file(page, "expert,question,Stima 5%,Stima 50%,Stima 95%\nE1,depth,3,10,40")
    fill_field(page, "Question", "")
    press_buttons(page, "Apply")
    assert get_percentiles_by_pair(study) == {("E1", "depth"): [3, 10, 40]}


def test_column_roles_that_format_2_stored_still_apply(page, study):
    key = hashlib.sha256(repr(["expert", "question", "a", "b", "c"]).encode()).hexdigest()[:12]
    roles = {"a": "p5", "b": "p50", "c": "p95"}
    study.record_import_choices(
        {json.dumps(["column", key, name]): role for name, role in roles.items()}
    )
    upload_file(page, "expert,question,a,b,c\nE1,flow,1,2,3")
    press_buttons(page, "Apply")
    assert get_percentiles_by_pair(study) == {("E1", "flow"): [1, 2, 3]}
