import pytest
from playwright.sync_api import expect

import elicit_widgets as ew
from elicit_widgets.ui import plot
from tests.browser.test_accessibility import list_axe_violations
from tests.helpers.charts import expect_bars
from tests.helpers.lab import click_button, get_percentile_input, go_to_tab
from tests.study.test_background import PNG_BYTES


@pytest.fixture
def dashboard_page(served_study, server, page):
    served_study.answer("Narrow", "depth", (1, 2, 3), rationale="<img src=x onerror=alert(1)>")
    served_study.answer("Narrow", "share", (1, 2, 3))
    served_study.answer("Wide", "depth", (3, 15, 40))
    served_study.answer("Wide", "share", (20, 50, 90))
    server.open_path(page, served_study.path.name)
    expect(page.get_by_text("2 experts, 3 questions")).to_be_visible()
    return page


def test_scores_update_after_setting_change_and_exclusion(dashboard_page):
    go_to_tab(dashboard_page, "Scores")
    narrow_row = dashboard_page.get_by_role("row", name="Narrow").first
    expect(dashboard_page.get_by_text("With 2 answered seed questions")).to_be_visible()
    expect(narrow_row).to_contain_text("50.0%")
    dashboard_page.get_by_label("Weights", exact=True).select_option("Predictive")
    expect(narrow_row).not_to_contain_text("50.0%")
    dashboard_page.get_by_label("Weights", exact=True).select_option("Equal")
    expect(narrow_row).to_contain_text("50.0%")
    dashboard_page.get_by_label("Overshoot").fill("-1")
    dashboard_page.get_by_label("Overshoot").blur()
    expect(dashboard_page.get_by_role("alert").filter(has_text="must be above 0")).to_be_visible()

    go_to_tab(dashboard_page, "Progress")
    dashboard_page.get_by_label("Reason").fill("Wrote the questions")
    click_button(dashboard_page, "Exclude")
    expect(dashboard_page.get_by_role("row", name="Narrow Wrote the questions")).to_be_visible()
    go_to_tab(dashboard_page, "Scores")
    expect(dashboard_page.get_by_role("row", name="Wide").first).to_contain_text("100.0%")


def test_chart_compares_pools_and_corrected_answers(server, page):
    study = ew.simulated_workshop(3, 10, 1)
    study.save_as(server.directory / "beside.elicit")
    server.open_path(page, "beside.elicit")
    go_to_tab(page, "Questions")

    def get_interval(table):
        return tuple(table.loc["T1"].iloc[[0, -1]])

    expect_bars(
        page, "Ranges", {"Pool: predictive": get_interval(ew.pool(study).percentiles)}, plot.ORANGE
    )
    classical = get_interval(ew.pool(study, "global").percentiles)
    expect_bars(page, "Ranges", {"Pool: global": classical}, plot.SKY)
    expect(page.get_by_label("Overshoot")).to_be_hidden()

    page.get_by_label("Show corrected").check()
    expect(page.get_by_text("Did correcting help?")).to_be_visible()
    table = ew.correct(study)
    corrected = {expert_id: get_interval(table.loc[expert_id]) for expert_id in study.experts}
    expect_bars(page, "Ranges", corrected, plot.RED)
    pooled = ew.pool(ew.corrected(study)).percentiles.loc["T1", 0.5]
    expect(page.get_by_role("row", name="on corrected answers")).to_contain_text(f"{pooled:.3g}")
    page.get_by_label("Weights", exact=True).select_option("Global")
    expect_bars(page, "Ranges", {"Pool: global": classical}, plot.ORANGE)
    assert study.settings.show_corrected and study.settings.weights == "global"


def test_dashboard_displays_answer_from_second_kernel(dashboard_page, served_study, server):
    other_page = dashboard_page.context.new_page()
    code = f"ew.Study('{served_study.path.name}').answer('New', 'flow', (1, 2, 3))"
    server.run_notebook(other_page, "import elicit_widgets as ew", code)
    expect(dashboard_page.get_by_role("row", name="New")).to_contain_text("1 of 3")


def test_presentation_mode_hides_names_truths_and_scores(dashboard_page):
    view = dashboard_page.locator(".ew-view").first
    go_to_tab(dashboard_page, "Questions")
    expect(view).to_contain_text("True value")
    expect_bars(dashboard_page, "Ranges", {"Narrow": (1, 3), "Wide": (3, 40)})
    expect(view).to_contain_text("<img src=x onerror=alert(1)>")
    dashboard_page.get_by_label("Presentation mode").check()
    expect(view.locator(".ew-svg-chart").first).to_contain_text("Expert A")
    for hidden in ("Narrow", "Wide", "True value", "Global weights", "Scores", "Debrief"):
        assert hidden not in view.inner_text()


def test_second_window_keeps_dashboard_and_syncs_presentation_mode(server, page):
    study = ew.simulated_workshop(3, 4, 1)
    ew.write(study, server.directory / "two.dtt")
    server.open_path(page, "two.dtt")
    go_to_tab(page, "Progress")
    page.get_by_label("Interview", exact=True).select_option(index=1)
    click_button(page, "Start interview")
    get_percentile_input(page, "5th").wait_for()
    for filename in ("two.dtt", "two.elicit"):
        server.open_path(other_page := page.context.new_page(), filename)
        expect(other_page.get_by_text("3 experts answered")).to_be_visible()
    page.reload()
    expect(get_percentile_input(page, "5th")).to_be_visible()
    click_button(page, "End interview")
    click_button(page, "Show the dashboard")
    expect(page.get_by_label("Interview", exact=True)).to_have_value("Choose an expert")
    other_page.get_by_label("Presentation mode").check()
    expect(page.get_by_text("Expert A", exact=True).first).to_be_visible()
    assert "Simul" not in page.locator(".ew-view").inner_text()


def test_download_completes_in_hidden_tab(dashboard_page, served_study):
    go_to_tab(dashboard_page, "Files")
    dashboard_page.get_by_label("Feedback for").select_option("Narrow")
    click_button(dashboard_page, "Feedback sheet")
    dashboard_page.evaluate("Object.defineProperty(document, 'hidden', { value: true })")
    with dashboard_page.expect_download() as download:
        click_button(dashboard_page, "Make the sheet")
    assert (
        "Narrow" in download.value.suggested_filename and served_study.get_current_state().revealed
    )


def test_error_messages_are_in_viewport_on_long_page(server, page):
    ew.simulated_workshop(30, 20, 10).save_as(server.directory / "long.elicit")
    page.set_viewport_size({"width": 1280, "height": 800})
    server.open_path(page, "long.elicit")
    go_to_tab(page, "Progress")
    click_button(page, "Exclude")
    expect(page.get_by_text("Give a reason")).to_be_in_viewport()
    go_to_tab(page, "Prepare")
    click_button(page, "Edit T9")
    page.get_by_label("Lower bound").fill("1,200")
    page.get_by_label("A mend.").check()
    click_button(page, "Save changes")
    expect(page.get_by_role("alert").filter(has_text="is ambiguous")).to_be_in_viewport(ratio=0.99)
    expect(page.get_by_label("Lower bound")).to_have_value("1,200")
    assert list_axe_violations(page, ".ew-view") == []


def test_briefing_image_is_displayed_to_expert(dashboard_page, served_study, tmp_path):
    (tmp_path / "map.png").write_bytes(PNG_BYTES)
    go_to_tab(dashboard_page, "Prepare")
    click_button(dashboard_page, "Title and briefing")
    dashboard_page.get_by_label("Consent", exact=True).fill("I <b>agree</b>")
    with dashboard_page.expect_file_chooser() as chooser:
        dashboard_page.get_by_role("button", name="Add an image").first.click()
    chooser.value.set_files(tmp_path / "map.png")
    expect(dashboard_page.get_by_label("Briefing", exact=True)).to_have_value("![map](map.png)")
    click_button(dashboard_page, "Try the questionnaire")
    expect(dashboard_page.get_by_role("heading", name="Before you start")).to_be_visible()
    expect(dashboard_page.get_by_role("img", name="map")).to_have_js_property("naturalWidth", 1)
    expect(dashboard_page.get_by_text("I <b>agree</b>")).to_be_visible()
    click_button(dashboard_page, "I agree, and start")
    expect(dashboard_page.get_by_role("heading", name="How deep?")).to_be_visible()
