import math

import openpyxl
import pytest

import elicit_widgets as ew
from elicit_widgets.dashboard.tabs.prepare import PrepareStudyTab
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.ui import commands
from tests.helpers.pages import (
    fill_field,
    get_page_text,
    open_dashboard_page,
    press_buttons,
    select_option,
)
from tests.helpers.screens import (
    enter_answer,
    get_button_commands,
    get_screen_text,
    press_button,
    serialize_screen,
)


@pytest.fixture
def linked_study(tmp_path):
    """Return a study with a two-level tree, a dependence question and two derived quantities."""
    study = ew.Study(tmp_path / "linked.elicit")
    for question_id in ("a", "b", "c", "d"):
        study.add_question(question_id, unit="%", bounds=(0, 100))
    study.add_question("far", unit="km"), study.add_question("thaw", kind="event")
    study.add_group("top", ["a", "c"], total=100)
    study.add_group("under", ["b", "d"], total=100, parent="a")
    study.add_question("link", between=("a", "far"))
    study.add_derived("sum", add={"a": 1, "b": 2})
    study.add_derived("twice", multiply=["sum", "far"])
    return study


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        (lambda s: s.add_derived("sum", add=["twice"]), "from itself"),
        (lambda s: s.add_derived("a", add=["b"]), "both a question"),
        (lambda s: s.add_question("sum"), "both a question"),
        (lambda s: s.add_derived("x", add=["thaw"]), "percentiles"),
        (lambda s: s.add_derived("x", add="a + b"), "list of names"),
        (lambda s: s.add_derived("x", add=["a"], multiply=["b"]), "either"),
        (lambda s: s.edit_group("top", parent="d"), "own branches"),
        (lambda s: s.edit_group("under", parent="far"), "chances"),
        (lambda s: s.edit_group("top", total=300), "no room"),
        (lambda s: s.add_group("x", ["a"]), "already"),
        (lambda s: s.add_group("x", ["gone"]), "no such question"),
        (lambda s: s.add_group("x", ["thaw"]), "percentiles"),
        (lambda s: s.edit_question("a", unit="‰"), "one unit"),
        (lambda s: s.edit_question("far", kind="event"), "percentiles"),
        (lambda s: s.remove_question("far"), "derived quantity 'twice' and the question 'link'"),
        (lambda s: s.remove_derived("sum"), "twice"),
        (lambda s: s.add_question("again", between=("far", "a")), "same pair"),
        (lambda s: s.add_question("self", between=("a", "a")), "two different"),
        (lambda s: s.edit_question("link", truth=0.7), "no true value"),
        (lambda s: s.add_grid("g", "In {region}?", ["x"]), "placeholders"),
        (lambda s: s.add_grid("g", "{row} {column}", range(30), range(30)), "at most 500"),
    ],
)
def test_invalid_structure_change_is_rejected_without_changes(
    linked_study, change, expected_message
):
    before = linked_study.state.revision
    with pytest.raises(ew.InputError, match=expected_message):
        change(linked_study)
    assert ew.Study(linked_study.path).state.revision == linked_study.state.revision == before


def test_structure_is_stored_renamed_and_merged(linked_study):
    linked_study.rename_question("a", "first")
    reopened, other = ew.Study(linked_study.path), ew.Study()
    assert reopened.groups["under"].parent == reopened.questions["link"].between[0] == "first"
    assert reopened.derived["sum"].add == {"first": 1, "b": 2}
    ew.merge(other, linked_study)
    assert other.state.structure == reopened.state.structure
    other.add_derived("own", add=["twice"])
    other.undo_merge()
    assert set(other.derived) == {"own", "twice", "sum"} and set(other.questions) == {
        "first",
        "b",
        "far",
    }


def test_changing_dependence_pair_requires_new_question(linked_study):
    linked_study.answer("E1", "link", 0.8)
    with pytest.raises(ew.InputError, match="new question"):
        linked_study.edit_question("link", between=("b", "far"))
    linked_study.edit_question("link", between=("b", "far"), answers="ask-again")
    assert not linked_study.state.get_valid_answer("E1", "link")


def test_grid_edit_rewords_converts_and_extends_all_cells(tmp_path):
    study = ew.Study()
    study.add_grid("ice", "{row} in {column} {m}?", ["{column}", "West"], [2050, 2100], unit="m")
    assert study.questions["ice {column} 2100"].text == "{column} in 2100 {m}?"
    study.answer("E1", "ice West 2050", (1, 2, 3))
    changes = {"wording": "{column}: {row}", "unit": "cm", "answers": "convert", "factor": 100}
    grid = study.edit_group("ice", rows=["West", "East"], **changes)
    assert [study.questions[question_id].text for question_id in grid.questions][::3] == [
        "2050: West",
        "2100: East",
    ]
    assert len(study.questions) == 4 and study.percentiles().iloc[0].tolist() == [100, 200, 300]
    with pytest.raises(ew.InputError, match="has answers"):
        study.edit_group("ice", rows=["East"])
    ew.write(study, tmp_path / "grid.csv")
    assert ew.read(tmp_path / "grid.csv").groups["ice"].cells == grid.cells


def test_group_is_one_page_with_row_per_question(linked_study):
    session = InterviewSession(linked_study, "E1")
    assert [form.question for form in session.screen.table.forms] == ["a", "c"]
    enter_answer(session, 10, 70, 90)
    session.handle_command(commands.GoToQuestion("c"))
    screen = enter_answer(session, 10, 50, 90)
    assert [form.content.value[1] for form in screen.table.forms] == [70, 50]
    assert linked_study.percentiles()[0.5].tolist() == [70, 50]
    assert press_button(session, "next").heading.endswith("(given: a)")
    press_button(session, "back")
    screen = press_button(session, "undo")
    assert screen.form.question == "c" and screen.table.forms[1].content.is_empty


def test_group_table_displays_only_open_questions_and_no_truth(linked_study):
    linked_study.edit_question("c", truth=12.537)
    linked_study.open_questions("c")
    session = InterviewSession(linked_study, "E1")
    layout = enter_answer(session, 1, 2, 3).table.layout
    assert [row.question for row in layout.rows] == ["c"] and layout.total is None
    assert b"12.537" not in serialize_screen(session.screen) and "lock" not in get_button_commands(
        session.screen
    )
    linked_study.reveal_to_all("c")
    assert session.handle_command(commands.RetrySavesAndReload()).table.notes == ["True: 12.537%"]


def test_interview_warns_of_inconsistent_dependence_answers(linked_study):
    (
        linked_study.add_question("ab", between=("a", "b")),
        linked_study.add_question("last", between=("b", "far")),
    )
    linked_study.answer("E1", "link", 0.9), linked_study.answer("E1", "ab", 0.9)
    session = InterviewSession(linked_study, "E1")
    session.handle_command(commands.GoToQuestion("last"))
    assert "cannot hold" not in get_screen_text(enter_answer(session, 0.85))
    assert "about “a” with “far” and “a” with “b”" in get_screen_text(enter_answer(session, 0.3))


def test_prepare_tab_creates_grid_group_derived_and_dependence():
    study = ew.Study()
    page = PrepareStudyTab(study, print)
    press_buttons(page, "Grids and groups", "New grid")
    for label, text in {
        "Wording": "Share of {row}?",
        "Rows": "wet\ndry",
        "Unit": "%",
        "Total": "100",
    }.items():
        fill_field(page, label, text)
    press_buttons(page, "Save")
    assert "Added 2 questions" in get_page_text(page)
    for question_id in "xyz":
        study.add_question(question_id, unit="%")
    press_buttons(page, "New group")
    select_option(page, "Add the question", "x"), select_option(page, "And all up to", "z")
    select_option(page, "In a tree", "G1 wet"), fill_field(page, "Total", "100")
    press_buttons(page, "Save", "New derived quantity")
    (
        select_option(page, "Input 1", "x"),
        select_option(page, "Input 2", "y"),
        fill_field(page, "Weight 2", "−0,5"),
    )
    press_buttons(page, "Save", "List of questions", "New question")
    select_option(page, "What is asked for?", "Dependence")
    (
        fill_field(page, "Question", "Together?"),
        select_option(page, "Between", "x"),
        select_option(page, "And", "G1 dry"),
    )
    press_buttons(page, "Add question")
    assert (study.groups["G2"].questions, study.groups["G2"].parent) == (("x", "y", "z"), "G1 wet")
    assert study.derived["D1"].add == {"x": 1, "y": -0.5}
    assert study.questions["Q6"].between == ("x", "G1 dry")


def test_renamed_row_keeps_answers_and_row_with_truth_cannot_be_removed(tmp_path):
    study = ew.Study()
    study.add_grid("ice", "Loss in {row}?", ["Eats", "West"])
    study.answer("E1", "ice Eats", (1, 2, 3)), study.answer("E1", "ice West", (4, 5, 6))
    with pytest.raises(ew.InputError, match="changes what"):
        study.edit_group("ice", rows=["East", "West"])
    study.edit_group("ice", rows=["East", "West"], answers="keep")
    assert study.questions["ice East"].text == "Loss in East?" and len(study.percentiles()) == 2
    study.edit_group("ice", rows=["North", "West"], answers="ask-again")
    assert list(study.percentiles().index) == [("E1", "ice West")]
    study.edit_question("ice North", truth=3)
    with pytest.raises(ew.InputError, match="has a truth"):
        study.edit_group("ice", rows=["West"])
    ew.write(study, tmp_path / "grid.csv")
    assert ew.read(tmp_path / "grid.csv").groups == study.groups


def test_changing_parent_or_linked_quantity_invalidates_answers(linked_study):
    linked_study.answer("E1", "b", (1, 2, 3)), linked_study.answer("E1", "link", 0.8)
    page = PrepareStudyTab(linked_study, print)
    press_buttons(page, "Grids and groups", "Edit under")
    select_option(page, "In a tree", "c")
    press_buttons(page, "Save")
    assert "Say first" in get_page_text(page) and linked_study.groups["under"].parent == "a"
    select_option(page, "What is this edit?", "A new question")
    press_buttons(page, "Save")
    assert linked_study.groups["under"].parent == "c" and not linked_study.state.get_valid_answer(
        "E1", "b"
    )
    assert linked_study.state.get_valid_answer("E1", "link")
    linked_study.edit_question("far", text="How near?", answers="ask-again")
    assert not linked_study.state.get_valid_answer("E1", "link")


def test_workbook_states_branch_condition_and_merges_back(linked_study):
    linked_study.edit_question("a", title="Rain"), linked_study.edit_question("b", title="A flood")
    linked_study.add_expert("E1")
    ew.pack(linked_study, "asked.xlsx", expert="E1")
    workbook = openpyxl.load_workbook("asked.xlsx")
    (row,) = [row for row in workbook.worksheets[1] if row[1].value == "b"]
    assert row[2].value == "A flood (given: Rain)"
    for cell, value in zip(row[4:], (1, 3, 2), strict=False):
        cell.value = value
    workbook.save("asked.xlsx")
    assert ew.merge(linked_study, "asked.xlsx").added == [("E1", "b")]


def test_renamed_and_reordered_rows_keep_answers():
    study = ew.Study()
    study.add_grid("g", "Flow in {row}?", ["South", "North"])
    study.answer("E1", "g South", (1, 2, 3)), study.answer("E1", "g North", (7, 8, 9))
    page = PrepareStudyTab(study, lambda: None)
    press_buttons(page, "Grids and groups", "Edit")
    fill_field(page, "Rows", "Northern basin\nsouth\nWest")
    assert "“South” becomes “south”. “North” becomes “Northern basin”." in get_page_text(page)
    press_buttons(page, "Save")
    assert "Say first" in get_page_text(page)
    select_option(page, "What is this edit?", "A mend")
    assert "Say first" not in get_page_text(page)
    press_buttons(page, "Save")
    assert study.percentiles()[0.5]["E1"].to_dict() == {"g south": 2, "g Northern basin": 8}


def test_group_total_bounds_shares_until_removed(tmp_path):
    def list_upper_limits():
        return [question.limits[1] for question in ew.Study(study.path).questions.values()]

    study = ew.Study(tmp_path / "river.elicit")
    for question_id, answer in (("calm", (70, 90, 99)), ("flood", (1, 10, 30)), ("dry", (1, 5, 9))):
        study.add_question(question_id, unit="%")
        study.answer("E1", question_id, answer)
    study.add_group("river", ["calm", "flood", "dry"], total=100)
    study.add_question("calm", unit="%")  # This simulates rerunning a notebook cell.
    study.edit_question("calm", title="Calm")
    assert (
        list_upper_limits() == [100] * 3 and ew.pool(study).distribution("calm").ppf(0.999) <= 100
    )
    with pytest.raises(ew.InputError, match="below 0"):
        study.answer("E2", "flood", (-5, 15, 30))
    study.edit_group("river", total=80)
    assert (
        "calm" not in ew.pool(study).percentiles.index
        and "above 80" in study.state.describe_unscored_answers()[0]
    )
    study.edit_group("river", total=500, questions=["calm", "flood"])
    assert list_upper_limits() == [500, 500, math.inf] and len(ew.pool(study).percentiles) == 3
    study.remove_group("river")
    assert list_upper_limits() == [math.inf] * 3


def test_group_form_converts_unit_and_prompts_on_new_total(linked_study):
    linked_study.answer("E1", "b", (20, 45, 80))
    page = PrepareStudyTab(linked_study, lambda: None)
    press_buttons(page, "Grids and groups", "Edit under")
    fill_field(page, "Total", "50")
    press_buttons(page, "Save")
    assert "Say first" in get_page_text(page)
    fill_field(page, "Total", "100"), fill_field(page, "Unit", "‰")
    select_option(page, "What is this edit?", "A change of unit")
    fill_field(page, "How many", "10")
    press_buttons(page, "Save")
    assert linked_study.groups["under"].total == 1000
    assert linked_study.percentiles().loc["E1", "b"].tolist() == [200, 450, 800]


def test_share_consensus_is_labeled_and_scoped_to_round(linked_study, tmp_path):
    def render_report_html(**options):
        ew.write_report(linked_study, tmp_path / "report.html", weights="equal", **options)
        return (tmp_path / "report.html").read_text("utf-8")

    for question_id in "abcd":
        linked_study.answer("E1", question_id, (20, 50, 80))
    linked_study.open_round()
    linked_study.set_consensus("a", (60, 70, 80)), linked_study.choose_result("a", "consensus")
    summary, _, rest = render_report_html().partition(">Method</h2>")
    assert "The middle values of “top” add up to 120%" in summary and "a (consensus)" in rest
    assert "onsensus" not in render_report_html(round=1)


def test_merging_unbounded_shares_is_idempotent(tmp_path):
    rows = ["expert,question,p5,p50,p95,question_group,group_total", "E1,a,10,20,30,g,100"]
    (tmp_path / "shares.csv").write_text("\n".join([*rows, "E1,b,70,80,90,g,100"]))
    study = ew.Study()
    ew.merge(study, tmp_path / "shares.csv")
    revision = study.state.revision
    assert not ew.merge(study, tmp_path / "shares.csv").notes
    assert study.state.revision == revision and study.questions["a"].limits == (0, 100)


def test_branch_result_always_states_condition(linked_study, tmp_path):
    (
        linked_study.edit_question("a", title="A wet year"),
        linked_study.edit_question("b", title="Flood"),
    )
    for question_id in "abcd":
        linked_study.answer("E1", question_id, (20, 45, 80))
    ew.write_report(linked_study, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("b: Flood") == page.count("b: Flood (given: A wet year)") == 2
    assert "<title>under (given: A wet year)</title>" in page
    questions_page = open_dashboard_page(linked_study, "Questions")
    select_option(questions_page, "Question", "b: Flood")
    assert "Flood (given: A wet year)" in get_page_text(questions_page)


def test_shared_panel_chart_title_includes_row():
    study = ew.Study()
    grid = study.add_grid("g", "Flow in {row}?", ["North", "South"])
    for expert in ("E1", "E2", "E3"):
        study.answer(expert, "g North", (1, 2, 3))
    study.share(grid.questions[:1])
    study.bookmark("E1", "g North")
    assert InterviewSession(study, "E1").screen.plots["group"].title == "The panel's answers: North"
