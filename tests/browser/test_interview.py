import shutil
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

import elicit_widgets as ew
from elicit_widgets.ui.plot import ORANGE
from tests.helpers.charts import expect_bars, expect_curve, retry_assertion
from tests.helpers.lab import (
    click_button,
    drag_handle,
    fill_percentiles,
    get_percentile_input,
    go_to_tab,
    run_all_cells,
    run_lab_command,
)


def expect_saved(page):
    expect(page.locator(".ew-status")).to_have_text("Saved.")


def test_server_requires_token(server):
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(f"{server.url}/api/contents")
    assert "http://localhost:" in (server.directory / ".jupyter/server.log").read_text()


def expect_in_view(page, *locators):
    """Assert that each of `locators` is in the viewport and not scrolled behind JupyterLab's
    bars.
    """
    for locator in locators:
        expect(locator).to_be_in_viewport(ratio=0.99)


def drag_and_expect_feedback_in_view(page, chart_count=2):
    handle = page.get_by_role("slider", name="the 95% value")
    handle.hover()
    page.mouse.down()
    page.mouse.move(handle.bounding_box()["x"] + 85, handle.bounding_box()["y"], steps=5)
    figures = page.locator(".bqplot.figure")
    fields = (get_percentile_input(page, ordinal) for ordinal in ("5th", "50th", "95th"))
    expect_in_view(page, *fields, *map(figures.nth, range(chart_count)))
    page.mouse.up()


def test_elicit_lab_opens_example_with_accurate_charts(server, page):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{server.url}/?token={server.token}")
    expect(page.get_by_text("12 of 20 true values fell outside")).to_be_visible()
    expect(page.get_by_text("the answers are a simulated expert's")).to_be_visible()
    assert expect_curve(page, median=275, truth=330).labels == ["5%", "45%", "45%", "5%"]
    drag_and_expect_feedback_in_view(page)
    expect(page.get_by_text("11 of 20 true values fell outside")).to_be_visible()
    page.set_viewport_size({"width": 1024, "height": 700})
    drag_and_expect_feedback_in_view(page, chart_count=1)
    get_percentile_input(page, "95th").fill("320")
    expect(page.get_by_role("row", name="Stated 230 275 320")).to_be_visible()
    expect_curve(page, median=275, truth=330)
    expect(page.get_by_label("Method")).to_be_hidden()
    page.get_by_text("Methods and fitted parameters").click()
    page.get_by_label("Method").select_option("Normal")
    expect(page.get_by_role("row", name="Spread multiplier (θ)")).to_be_visible()
    expect(page.get_by_text("with 275 m in the middle")).to_be_visible()
    expect_curve(page, median=275, truth=330, color=ORANGE)
    expect(page.locator(".bqplot.figure")).to_have_count(2)
    page.get_by_text("Question by question").click()
    expect(page.locator(".bqplot.figure")).to_have_count(3)
    record_table = page.locator(".ew-panel-record .ew-scroll")
    assert record_table.evaluate("table => table.scrollHeight - table.clientHeight") <= 1


def test_example_offers_next_steps_with_clean_console(server, page):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: "Error: " in message.text and errors.append(message.text))
    server.open_path(page, "example.elicit")
    for button_label, expected_text in (
        ("Open a finished workshop", "8 experts, 36 questions"),
        ("Try five questions", "Question 1 of 5"),
        ("Start a study", "0 experts, 0 questions"),
        ("See a real expert", "21 of 26 true values fell outside"),
        ("Dashboard", "1 expert, 20 questions"),
    ):
        page.get_by_role("tab", name="example.elicit").click()
        click_button(page, button_label)
        expect(page.get_by_text(expected_text)).to_be_visible()
    assert errors == []


def test_notebook_keeps_feedback_in_view_during_drag(server, page):
    page.set_viewport_size({"width": 1280, "height": 800})
    code = "view = ew.Interview(ew.space_debris(), 'Expert 2')\nview.model.what_if = True\nview"
    server.run_notebook(page, "import elicit_widgets as ew; " + code)
    expect_curve(page, median=1.1, truth=5.7)
    page.locator(".ew-screen-header").evaluate("(head) => head.scrollIntoView()")
    drag_and_expect_feedback_in_view(page)


def test_chart_axes_are_accurate_for_real_study(server, page, shared_directory):
    for suffix in (".dtt", ".rls"):
        shutil.copy(shared_directory / f"studies/excalibur/tobacco{suffix}", server.directory)
    study = ew.read(server.directory / "tobacco.dtt")
    answers = study.percentiles()
    page.set_viewport_size({"width": 1280, "height": 800})
    server.open_path(page, "tobacco.dtt")
    go_to_tab(page, "Questions")
    page.get_by_label("Question", exact=True).select_option(index=0)
    for question_id in study.questions:
        bounds = answers.xs(question_id, level="question")[[0.05, 0.95]]
        expect_bars(page, "Ranges", {expert: tuple(row) for expert, row in bounds.iterrows()})
        click_button(page, "Next")
    go_to_tab(page, "Debrief")
    seed = next(question for question in study.questions.values() if question.is_seed)
    expect_curve(page, answers.loc[(study.experts[0], seed.id), 0.5], seed.truth)
    drag_and_expect_feedback_in_view(page)


def test_correction_can_be_adopted_and_reverted_and_what_if_stores_nothing(
    start_interview, served_study, page
):
    served_study.answer("E1", "depth", (3, 10, 40))
    served_study.reveal("E1", ["depth"])
    served_study.bookmark("E1", "depth")
    start_interview()
    page.get_by_label("Go to").select_option("3. What flow?")
    page.get_by_role("heading", name="What flow?").wait_for()
    fill_percentiles(page, 100, 120, 150)
    click_button(page, "Adopt the corrected values")
    expect(page.get_by_text("This answer was adopted")).to_be_visible()
    median = served_study.percentiles().loc[("E1", "flow"), 0.5]
    expect(get_percentile_input(page, "50th")).to_have_value(f"{median:g}")
    expect_curve(page, median, color=ORANGE)
    click_button(page, "Go back to my own answer")
    expect(get_percentile_input(page, "95th")).to_have_value("150")
    expect_saved(page)

    before = served_study.path.read_bytes()
    page.get_by_label("What if?").check()
    expect(page.get_by_text("Nothing is stored")).to_be_visible()
    fill_percentiles(page, 1, 2, 4)
    expect_curve(page, median=2)
    page.get_by_label("What if?").uncheck()
    expect(get_percentile_input(page, "50th")).to_have_value("120")
    expect_curve(page, median=120)
    assert served_study.path.read_bytes() == before


def test_double_click_acts_once_and_undo_reverts_slow_typing(start_interview, served_study, page):
    served_study.answer("E1", "depth", (1, 10, 40))
    served_study.answer("E1", "share", (10, 20, 30))
    served_study.bookmark("E1", "depth")
    start_interview()
    get_percentile_input(page, "95th").select_text()
    get_percentile_input(page, "95th").press_sequentially("250", delay=700)
    click_button(page, "Undo")
    expect(get_percentile_input(page, "95th")).to_have_value("40")
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    for button, expected_text in (("Clear answer", "Left unanswered"), ("Skip", "Question 2 of 3")):
        page.get_by_role("button", name=button).dblclick(delay=120)
        expect(page.get_by_text(expected_text)).to_be_visible()
    expect_saved(page)
    assert served_study.percentiles().to_numpy().tolist() == [[10, 20, 30]]


def test_enter_advances_and_focus_stays_in_view(start_interview, served_study, page):
    start_interview()
    get_percentile_input(page, "5th").focus()
    for question, values in (("What share?", (3, 40, 10)), ("What flow?", (10, 90, 50))):
        page.keyboard.type("{}\n{}\n{}\n".format(*values))
        page.get_by_role("heading", name=question).wait_for()
        expect(get_percentile_input(page, "5th")).to_be_focused()
    page.keyboard.type("5\n1\n3\n")
    # This is the first input that is out of order.
    expect(get_percentile_input(page, "95th")).to_be_focused()
    page.get_by_role("button", name="Lock answers and see results").press("Enter")
    page.get_by_role("button", name="Yes, lock 2 answers").press("Enter")
    page.get_by_text("true values fell outside").wait_for()
    assert page.evaluate("Boolean(document.activeElement.closest('.ew-view'))")
    assert served_study.percentiles()[0.5].tolist() == [10, 50]


def test_typed_and_dragged_answers_survive_reload_and_restart(start_interview, served_study, page):
    start_interview()
    fill_percentiles(page, 3, "10,5", "1 200")
    expect_saved(page)
    assert served_study.percentiles().to_numpy().tolist() == [[3, 10.5, 1200]]
    edit_count = len(served_study.history())
    drag_handle(page, 95, -60, steps=30)
    expect_saved(page)
    high = served_study.percentiles().iloc[0, 2]
    assert 10.5 < high < 1200 and len(served_study.history()) == edit_count + 1

    run_lab_command(page, "docmanager:save")
    expect(page.locator(".jp-mod-dirty")).to_have_count(0)
    page.reload()
    expect(get_percentile_input(page, "95th")).to_have_value(f"{high:g}")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(page.get_by_text("The kernel is busy or out of reach. Saved answers")).to_be_visible()
    run_all_cells(page)
    expect(page.get_by_text("The kernel is busy or out of reach. Saved answers")).to_be_hidden()
    expect(get_percentile_input(page, "95th")).to_have_value(f"{high:g}")


def test_validation_messages_appear_and_edit_before_next_is_saved(
    start_interview, served_study, page
):
    start_interview()
    fill_percentiles(page, 5, 5, 4)
    expect(page.get_by_text("This must be above your 5th percentile, 5 m.")).to_be_visible()
    expect(page.get_by_text("This ties with your 5th percentile")).to_be_visible()
    fill_percentiles(page, -1, 6, "1,200")
    expect(page.get_by_text("It cannot be below 0 m.")).to_be_visible()
    click_button(page, "1200 m")
    get_percentile_input(page, "5th").fill("2")
    click_button(page, "Next")
    expect(page.get_by_role("heading", name="What share?")).to_be_visible()
    expect(get_percentile_input(page, "5th")).to_have_value("")
    assert served_study.percentiles().to_dict("split")["data"] == [[2, 6, 1200]]


def test_no_unrevealed_truth_crosses_the_websocket(start_interview, served_study, server, page):
    frames = []

    def record_frames(socket):
        socket.on("framereceived", lambda data: frames.append(str(data)))

    page.on("websocket", record_frames)
    start_interview()
    fill_percentiles(page, 3, 10, 40)
    click_button(page, "Next")
    page.get_by_role("heading", name="What share?").wait_for()
    fill_percentiles(page, 10, 20, 30)
    expect_saved(page)
    traffic = "".join(frames)
    assert "How deep?" in traffic
    assert not any(secret in traffic for secret in ("12.537", "61.793", "True value"))
    click_button(page, "Lock answers and see results"), click_button(page, "Yes, lock 2 answers")
    expect(page.get_by_text("The true value is 61.793%")).to_be_visible()
    assert "61.793" in "".join(frames)
    expect(get_percentile_input(page, "5th")).not_to_be_editable()


def test_percentile_input_works_standalone(server, page):
    server.run_notebook(
        page,
        "import elicit_widgets as ew, ipywidgets as w\n"
        "box, echo = ew.PercentileInput((1, 2, 3), unit='<b>m</b>'), w.Label()\n"
        "box.observe(lambda change: setattr(echo, 'value', f'got {change.new}'), 'value')\n"
        "w.VBox([box, echo])",
    )
    expect(page.get_by_text("chance that it is below 1 <b>m</b>.")).to_be_visible()
    get_percentile_input(page, "95th").fill("1e3")
    expect(page.get_by_text("got (1.0, 2.0, 1000.0)")).to_be_visible()
    get_percentile_input(page, "95th").fill("")
    expect(page.get_by_text("got None")).to_be_visible()


def test_keys_typed_during_navigation_reach_next_question(server, page):
    study = ew.Study(server.directory / "quick.elicit")
    for question_id in "abc":
        study.add_question(question_id)
    server.run_notebook(
        page, "import elicit_widgets as ew\new.Interview(ew.Study('quick.elicit'), 'E1')"
    )
    get_percentile_input(page, "5th").click()
    page.keyboard.type("1\n30\n2\n11\n33\n22\n111\n333\n222\n")
    expected = [[1, 2, 30], [11, 22, 33], [111, 222, 333]]

    def assert_answers_saved():
        assert study.percentiles().to_numpy().tolist() == expected

    retry_assertion(assert_answers_saved)
