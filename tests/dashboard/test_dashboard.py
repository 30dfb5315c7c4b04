"""Tests of the dashboard's navigation and results tabs, without a browser."""

import pandas as pd
import pytest

import elicit_widgets as ew
from elicit_widgets.results.results import StudyResults
from elicit_widgets.ui import blocks as parts
from tests.helpers.pages import (
    fill_field,
    find_control,
    get_page_text,
    list_page_blocks,
    open_dashboard_page,
    press_buttons,
    select_option,
)


@pytest.fixture
def workshop():
    return ew.simulated_workshop(6, 10, 2)


def get_tables(page):
    return [block.rows for block in list_page_blocks(page) if isinstance(block, parts.Table)]


def get_charts_by_title(page):
    page.redraw()
    return {plot.title: plot for plot in page.figures.values()}


def test_dashboard_initial_tab_follows_study_progress(workshop):
    def get_initial_tab(study):
        return ew.Dashboard(study).frame.tab

    assert (get_initial_tab(ew.Study()), get_initial_tab(workshop)) == ("prepare", "summary")
    workshop.open_round()
    assert get_initial_tab(workshop) == "progress"


def test_scores_tab_ranks_experts_with_coverage_and_collapses_details(workshop):
    workshop.exclude(expert="Simulated 6", reason="Left early")
    page = open_dashboard_page(workshop, "Scores")
    (collapsible,) = [block for block in page.blocks if isinstance(block, parts.CollapsibleSection)]
    assert not collapsible.open and not collapsible.blocks
    (_, *rows), *_ = (table for table in get_tables(page) if table[0][1] == "Weight")
    scores = ew.score(workshop)
    assert [row[0] for row in rows] == list(ew.pool(workshop).weights.sort_values().index[::-1])
    for expert_id, _, coverage, _ in rows:
        assert coverage.startswith(f"{scores.loc[expert_id, ['5-50%', '50-95%']].sum()} of 10")
    (collapsible,) = [
        block for block in list_page_blocks(page) if isinstance(block, parts.CollapsibleSection)
    ]
    assert collapsible.open and "Exact calibration" in str(collapsible.blocks)
    assert "Excluded, and so not scored: Simulated 6." in get_page_text(page)


def test_settings_bar_shows_optimized_cutoff(workshop):
    workshop.configure(weights="global", alpha="optimal")
    assert f"α = {ew.pool(workshop).alpha:.3g}" in get_page_text(ew.Dashboard(workshop).frame)


def test_weights_menu_shows_equal_without_seeds():
    study = ew.simulated_workshop(3, 0, 2)
    study.configure(weights="global")
    menu = find_control(ew.Dashboard(study, tab="Summary").frame, "Weights")
    assert menu.options[menu.selected_index].label.startswith("Equal")


def test_questions_tab_defaults_to_log_view_and_pool_densities(real_studies):
    study = real_studies["CDC_All"].copy()
    page = open_dashboard_page(study, "Questions")
    first_question = next(iter(study.questions.values()))
    assert get_charts_by_title(page)["Ranges"].x.kind == "log"
    assert f"The true value is {first_question.truth:g}" in get_page_text(page)
    assert max(map(len, get_tables(page))) > 47
    default_series_count = len(get_charts_by_title(page)["Densities"].series)
    press_buttons(page, "Each expert's density", "Log view")
    assert (
        default_series_count <= 4
        and len(get_charts_by_title(page)["Densities"].series) > default_series_count
    )
    assert get_charts_by_title(page)["Ranges"].x.kind == "linear"


def test_tag_pool_includes_only_tagged_experts(workshop):
    prepare_tab = open_dashboard_page(workshop, "Prepare")
    press_buttons(prepare_tab, "Experts")
    for number in (1, 2, 3):
        fill_field(
            prepare_tab,
            f"Tags of Simulated {number}",
            "Geology, field" if number == 1 else "geology",
        )
    workshop.rename_expert("Simulated 3", "Third")
    tagged_only = workshop.copy()
    for number in (4, 5, 6):
        tagged_only.exclude(expert=f"Simulated {number}", reason="Left early")
    pd.testing.assert_frame_equal(
        ew.pool(workshop, tag="Geology").percentiles, ew.pool(tagged_only).percentiles
    )
    page = open_dashboard_page(workshop, "Questions")
    press_buttons(page, "A pool for each tag")
    assert "Geology" in get_page_text(page) and "field" in get_page_text(page)
    assert list(StudyResults(workshop, anonymous=True).experts_by_tag) == ["Geology"]
    with pytest.raises(ew.InputError, match="No expert has the tag"):
        ew.pool(workshop, tag="law")


def test_summary_and_comments_persist_in_study_file(workshop, tmp_path):
    workshop.save_as(tmp_path / "kept.elicit")
    fill_field(open_dashboard_page(workshop, "Summary"), "Your own summary", "It is deep.")
    page = open_dashboard_page(workshop, "Questions")
    select_option(page, "Question", "T2")
    fill_field(page, "Your comment", "A dry year.")
    workshop.rename_question("T2", "yield")
    state = ew.Study(workshop.path).state
    assert (state.summary, state.comments) == ("It is deep.", {"yield": "A dry year."})


def test_aliases_are_stable_when_experts_are_removed(workshop):
    for number in range(6):
        workshop.add_expert(f"Absent {number}")
    workshop.set_presentation_mode(True)
    before = dict(StudyResults(workshop, anonymous=True).display_names)
    for number in range(6):
        workshop.remove_expert(f"Absent {number}")
    assert StudyResults(workshop, anonymous=True).display_names.items() < before.items()
