"""Tests of the dashboard's Prepare tab, without a browser."""

import pytest

import elicit_widgets as ew
from elicit_widgets.dashboard.prepare.paste_parser import parse_pasted_questions
from elicit_widgets.ui.commands import SetField, UploadChunk
from tests.helpers.pages import (
    fill_field,
    find_control,
    get_page_text,
    list_page_labels,
    open_dashboard_page,
    press_buttons,
    select_option,
)
from tests.study.test_background import PNG_BYTES


@pytest.fixture
def page(study):
    return open_dashboard_page(study, "Prepare")


def test_new_question_form_shows_only_fields_of_selected_kind(page, study):
    press_buttons(page, "New question")
    assert "Question" not in list_page_labels(page)
    select_option(page, "What is asked for?", "Percentiles")
    assert "Can it be negative?" in list_page_labels(
        page
    ) and "Cuts between the ranges" not in list_page_labels(page)
    select_option(page, "What is asked for?", "Chances")
    assert "Scoring from" not in list_page_labels(page)
    for label, text in (("Question", "Unemployment?"), ("Unit", "%"), ("Cuts", "10,20")):
        fill_field(page, label, text)
    press_buttons(page, "Use 0 to 100", "Add question")
    assert (
        "semicolons" in get_page_text(page)
        and find_control(page, "Question").text == "Unemployment?"
    )
    fill_field(page, "Cuts", "8,5; 9")
    press_buttons(page, "Add question")
    added = study.questions["Q4"]
    assert (added.cuts, added.bounds, added.sign) == ((8.5, 9), (0, 100), "positive")
    assert find_control(page, "Question").text == ""


def test_editor_keeps_truth_changed_while_form_is_open(page, study):
    press_buttons(page, "Edit flow")
    fill_field(page, "Short title", "Flow")
    press_buttons(page, "Paste questions")
    fill_field(page, "Paste", "flow\t7,5")
    press_buttons(page, "Apply", "Edit flow")
    assert (
        find_control(page, "True value").text == "7.5"
        and find_control(page, "Short title").text == "Flow"
    )
    press_buttons(page, "Save changes")
    assert (study.questions["flow"].truth, study.questions["flow"].title) == (7.5, "Flow")


def test_editing_answered_question_requires_answer_policy(page, study):
    study.answer("E1", "share", (10, 50, 90))
    press_buttons(page, "Edit share")
    fill_field(page, "Upper bound", "80")
    press_buttons(page, "Save changes")
    assert "Say first what this edit is" in get_page_text(page)
    select_option(page, "share has 1 answer", "A mend")
    assert "1 answer would no longer fit" in get_page_text(page)
    fill_field(page, "Upper bound", "95")
    press_buttons(page, "Save changes")
    assert study.questions["share"].bounds == (0, 95) and len(study.percentiles()) == 1


def test_editor_converts_unit_and_renames_question(page, study):
    study.answer("E1", "share", (10, 50, 90))
    press_buttons(page, "Edit share")
    (
        fill_field(page, "Unit", "of 1"),
        fill_field(page, "Id", "part"),
        fill_field(page, "True value", "0.62"),
    )
    select_option(page, "share has 1 answer", "A change of unit")
    fill_field(page, "How many of 1 make one %?", "0,01")
    assert "10% becomes 0.1 of 1" in get_page_text(page)
    press_buttons(page, "Save changes")
    assert "The conversion works out the true value" in get_page_text(page)
    fill_field(page, "True value", "61.793")
    press_buttons(page, "Save changes")
    assert (study.questions["part"].bounds, study.questions["part"].truth) == ((0, 1), 0.61793)
    assert study.percentiles().loc["E1", "part"].tolist() == [0.1, 0.5, 0.9]


def test_editor_requires_answer_policy_after_questionnaires_are_sent(page, study):
    press_buttons(page, "Edit flow")
    fill_field(page, "Question", "What flow, on average?")
    assert not any("What is this edit?" in label for label in list_page_labels(page))
    study.record_questionnaire_exported()
    assert "Questionnaires have been sent. What is this edit?" in list_page_labels(page)


def test_question_list_reorders_duplicates_and_removes(page, study):
    press_buttons(page, "Move up flow", "Duplicate depth")
    assert list(study.questions) == ["depth", "depth-2", "flow", "share"]
    assert study.questions["depth-2"] == ew.Question("depth-2", "How deep?", "m", "log", (0, None))
    select_option(page, "Place in the list", "4")
    press_buttons(page, "Remove depth", "Remove it")
    assert list(study.questions) == ["flow", "share", "depth-2"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("How deep is it?\tm\nHow far?\tkm", [("How deep is it?", "m"), ("How far?", "km")]),
        (
            "Question, Unit, True value\nHow deep is it?, m, 12.5",
            [("How deep is it?", "m", "12.5")],
        ),
        ("q,How deep?,m,log,12.5", [("q", "How deep?", "m", "log", "12.5")]),
        ("How many, in all?, people, 12", [("How many, in all?", "people", "12")]),
        ("Depth of the well; m; 12,5", [("Depth of the well", "m", "12,5")]),
        ("How many, in all, in 2030?\nHow far?", [("How many, in all, in 2030?",), ("How far?",)]),
        ("Roughly, how many? Count all.", [("Roughly, how many? Count all.",)]),
        ("truth\tid\tquestion\n7\tdepth\tHow deep?", [("7", "depth", "How deep?")]),
        ("1\tHow deep?\t12,5", [("1", "How deep?", "12,5")]),
    ],
)
def test_paste_parser_infers_separator_and_columns(text, expected):
    rows = parse_pasted_questions(text)
    assert [tuple(row.values()) for row in rows] == expected
    for row in rows:
        assert "?" in row["text"] or "Depth" in row["text"]
        assert row.get("unit", "m") in ("m", "km", "people")
        assert row.get("truth", "7") in ("7", "12", "12.5", "12,5")


def test_paste_parser_rejects_column_mixing_numbers_and_units():
    with pytest.raises(ew.InputError, match="header"):
        parse_pasted_questions("How deep?\t12.5\nHow far?\tkm")


def test_paste_form_previews_changes_and_updates_existing_questions(page, study):
    press_buttons(page, "Paste questions")
    fill_field(
        page, "Paste", "depth\tHow deep is it?\tm\t12.6\nnew\tHow far?\tkm\t3\nflow\tWhat flow?"
    )
    preview = get_page_text(page)
    assert "12.537 → 12.6" in preview and "added" in preview and "left as it is" in preview
    assert "new" not in study.questions
    press_buttons(page, "Apply")
    assert "1 question added, and 1 changed" in get_page_text(page)
    assert study.questions["depth"].truth == 12.6 and study.questions["depth"].log


def test_expert_list_warns_of_similar_names_and_renames(page, study):
    study.answer("Smiht", "flow", (1, 2, 3))
    press_buttons(page, "Experts")
    fill_field(page, "Names", "smiht\nE2")
    assert "“Smiht” and “smiht”" in get_page_text(page) and "Add experts" not in list_page_labels(
        page
    )
    fill_field(page, "Name of Smiht", "Smith")
    press_buttons(page, "Rename Smiht", "Remove Smith")
    assert study.experts == ["Smith"] and "has answers" in get_page_text(page)


@pytest.mark.parametrize("levels", ["Quartiles", "Tertiles"])
def test_selected_levels_round_trip_and_lock_after_first_answer(page, study, tmp_path, levels):
    press_buttons(page, "How it is asked")
    select_option(page, "Percentiles", levels)
    study.answer("E1", "flow", (1, 2, 3))
    ew.write(study, tmp_path / "s.csv")
    assert ew.read(tmp_path / "s.csv").levels == study.levels != (0.05, 0.5, 0.95)
    select_option(page, "Percentiles", "10th")
    assert (
        "cannot change" in get_page_text(page)
        and find_control(page, "Percentiles").selected_index > 1
    )


def test_image_upload_keeps_both_images_with_same_name(page, study):
    press_buttons(page, "Title and briefing")
    fill_field(page, "Briefing", "Look:")
    for data in (PNG_BYTES, PNG_BYTES + b"other", b"<svg>"):
        page.handle_command(UploadChunk(find_control(page, "Add an image").id, "my map.png", data))
    assert study.state.briefing == "Look:\n\n![my-map](my-map.png)\n\n![2-my-map](2-my-map.png)"
    assert "is not a PNG" in get_page_text(page)


def test_editor_reports_concurrent_change_before_saving(page, study):
    press_buttons(page, "Edit depth")
    fill_field(page, "True value", "190")
    study.edit_question("depth", unit="km", answers="convert", factor=0.001)
    press_buttons(page, "Save changes")
    assert "changed elsewhere" in get_page_text(page) and study.questions["depth"].truth == 0.012537
    fill_field(page, "True value", "0.19")
    press_buttons(page, "Save changes")
    assert study.questions["depth"].truth == 0.19


def test_briefing_field_reports_concurrent_change_before_overwriting(page, study):
    press_buttons(page, "Title and briefing")
    page.handle_command(SetField(find_control(page, "Briefing").id, "Mi", final=False))
    study.configure(briefing="Theirs")
    fill_field(page, "Briefing", "Mine")
    assert "meanwhile, to: Theirs" in get_page_text(page) and study.state.briefing == "Theirs"
    press_buttons(page, "Save my text")
    assert study.state.briefing == "Mine" and "Save my text" not in list_page_labels(page)


def test_editing_background_requires_answer_policy(page, study):
    study.answer("E1", "flow", (1, 2, 3))
    press_buttons(page, "Edit flow")
    fill_field(page, "Background", "Now for 2050")
    select_option(page, "flow has 1 answer", "A new question")
    press_buttons(page, "Save changes")
    assert study.percentiles().empty


@pytest.mark.parametrize(
    ("text", "decimal_comma", "expected"),
    [
        ("1.200", True, "Do you mean 1.2 or 1200?"),
        ("1.234", True, "Do you mean 1.2340 or 1234?"),
        ("1,200", False, "Do you mean 1.2 or 1200?"),
        ("1.200", False, 1.2),
        ("1.2340", True, 1.234),
    ],
)
def test_question_form_asks_about_ambiguous_number(page, study, text, decimal_comma, expected):
    press_buttons(page, "New question")
    select_option(page, "What is asked for?", "Percentiles")
    fill_field(page, "Question", "How far?")
    field_id = find_control(page, "True value").id
    page.handle_command(SetField(field_id, text, decimal_comma=decimal_comma))
    press_buttons(page, "Add")
    truths = [item.truth for item in study.state.questions.values() if item.text == "How far?"]
    if isinstance(expected, str):
        assert expected in get_page_text(page) and truths == []
    else:
        assert truths == [expected]
