"""Smoke tests of every analysis, view and report, on numeric edge cases and on real studies."""

import re
import time

import numpy as np
import pytest

import elicit_widgets as ew
from elicit_widgets.dashboard.tab_registry import TABS
from elicit_widgets.question_views.percentiles.panel_view import PercentilePanelViewBuilder
from elicit_widgets.question_views.presenter import PlotOptions
from elicit_widgets.report import documents, feedback_sheets, results_export
from elicit_widgets.report.questionnaire import render_questionnaire
from elicit_widgets.results.results import StudyResults
from elicit_widgets.stats.correction_methods import METHODS
from elicit_widgets.widgets.chart import PlotWidget
from elicit_widgets.widgets.session_view import InterviewSessionView
from tests.helpers.panels import create_random_study
from tests.helpers.widgets import get_widget_text, iter_descendants

ERROR_PATTERN = re.compile(r"\b(nan|NaN)\b|[>(]-?inf\b|went wrong|Traceback")

SHARD_COUNT = 6  # one test of all the real studies would occupy a worker for over a minute


def build_study(get_answer, get_truth, expert_count=3, seed_count=8, **options):
    study = ew.Study()
    for number in range(seed_count + 1):
        study.add_question(
            f"q{number}", truth=get_truth(number) if number < seed_count else None, **options
        )
        for expert in range(expert_count):
            study.answer(f"E{expert}", f"q{number}", get_answer(expert + number))
    return study


def build_scaled_study(size, shift=0.0, **options):
    return build_study(
        lambda n: shift + size * np.array([1, 2 + n % 2, 4 + n]),
        lambda n: shift + size * (n + 0.5),
        **options,
    )


EDGE_CASES = {
    "tiny": lambda: build_scaled_study(1e-12),
    "huge": lambda: build_scaled_study(1e14),
    "tiny logs": lambda: build_scaled_study(1e-12, scale="log"),
    "narrow beside its size": lambda: build_scaled_study(1, 1e15),
    "narrow on a log scale": lambda: build_scaled_study(1, 1e9, scale="log"),
    "27 decades": lambda: build_study(
        lambda n: (1e-12, 10.0**n, 1e15), lambda n: 1e15, scale="log"
    ),
    "27 decades, linear": lambda: build_study(lambda n: (1e-12, 2e-12, 10.0**n), lambda n: 1e15),
    "negative": lambda: build_scaled_study(1, -100),
    "zero medians": lambda: build_study(lambda n: (-1 - n, 0, 1), lambda n: n % 3 - 1),
    "on the bounds": lambda: build_study(
        lambda n: (0, 1 + n, 100), lambda n: 100 * (n % 2), bounds=(0, 100)
    ),
    "one expert": lambda: build_scaled_study(1, expert_count=1),
    "one seed": lambda: build_scaled_study(1, seed_count=1),
    "no seeds": lambda: build_scaled_study(1, seed_count=0),
    "identical and exact": lambda: build_study(lambda n: (1, 2, 3), lambda n: 2),
    "all hopeless": lambda: build_study(lambda n: (1, 2, 3 + n), lambda n: 1e6, seed_count=300),
    "half missing": lambda: create_random_study(0, missing_rate=0.55),
}


def check_plot(plot):
    assert plot.x.low < plot.x.high and len(set(plot.x.ticks.values())) == len(plot.x.ticks) >= 2
    fractions = np.concatenate(
        [plot.x.normalize_values(s.x) + plot.y.normalize_values(s.y) for s in plot.series]
    )
    assert np.isfinite(fractions).any() and not np.isinf(fractions).any(), plot.title


def check_view(view):
    assert not ERROR_PATTERN.search(get_widget_text(view)), get_widget_text(view)
    for widget in iter_descendants(view):
        if isinstance(widget, PlotWidget) and widget.plot:
            check_plot(widget.plot)


def check_all_outputs(study):
    assert np.isfinite(ew.correct(study)).all(axis=None)
    dashboard = ew.Dashboard(study)
    for tab in TABS:
        dashboard.show_tab(tab)
        while dashboard.page.is_busy:
            time.sleep(0.01)
            dashboard.refresh()
        check_view(dashboard)
        for plot in getattr(dashboard.page, "figures", {}).values():
            check_plot(plot)
        for interview in [
            widget
            for widget in iter_descendants(dashboard)
            if isinstance(widget, InterviewSessionView)
        ]:
            for interview.model.method in METHODS:
                check_view(interview)
    results = dashboard.model.results
    for question in results.panel.questions:
        for options in (PlotOptions(), PlotOptions(log=not question.log, each_expert=True)):
            builder = PercentilePanelViewBuilder(results, question.id, options)
            for plot in (builder.plot_ranges(), *builder.plot_cdfs_and_densities()):
                check_plot(plot)
    assert all(np.isfinite(pool.percentiles).all(axis=None) for pool in results.comparison_pools)
    assert results_export.build_result_sheets(results) and render_questionnaire(study)
    pages = [documents.render_report(StudyResults(study, anonymous=True))]
    if results.panel.seed_ids:
        pages.append(
            feedback_sheets.render_feedback_and_lock_answers(study.copy(), study.experts[0])
        )
    assert not ERROR_PATTERN.search(b"".join(pages).decode())
    dashboard.close()


@pytest.mark.parametrize("name", EDGE_CASES)
def test_all_outputs_handle_numeric_edge_cases(name):
    check_all_outputs(EDGE_CASES[name]())


@pytest.mark.parametrize("shard_index", range(SHARD_COUNT))
def test_all_outputs_handle_real_studies(real_studies, shard_index):
    for study in list(real_studies.values())[shard_index::SHARD_COUNT]:
        check_all_outputs(study)


def test_every_tab_shows_guidance_for_empty_study():
    dashboard = ew.Dashboard(ew.Study())
    for tab in (
        name
        for name, definition in TABS.items()
        if definition.is_applicable(dashboard.model.study.state)
    ):
        dashboard.show_tab(tab)
        check_view(dashboard)
        assert tab in ("prepare", "files", "import") or "yet" in get_widget_text(dashboard)


def test_presentation_mode_does_not_depend_on_truths():
    def render_dashboard_text(truth):
        study = build_study(lambda n: (1, 2, 3 + n), lambda n: truth)
        study.record_source_files_digest("the same letters for both")
        dashboard = ew.Dashboard(study, tab="Scores")
        dashboard.model.presenting = True
        assert dashboard.page.figures
        return get_widget_text(dashboard)

    first, second = (
        re.sub(r'"(name|token)": "[^"]*"', "", render_dashboard_text(truth)) for truth in (2.5, 900)
    )
    assert first == second and "E0" not in render_dashboard_text(2.5)


def test_result_reprs_contain_summary_text():
    study = ew.simulated_workshop(3, 6, 1)
    results_by_text = {
        "3 experts": study,
        "Predictive weights; calibration": ew.pool(study),
        "<Pool: Equal weights>": ew.pool(build_scaled_study(1, seed_count=0), "equal"),
        "partition": ew.fit_intervals(study),
        "coverage": ew.hold_out(study, splits=5),
        "<Dashboard widget>": ew.Dashboard(study),
    }
    assert [text for text, result in results_by_text.items() if text not in repr(result)] == []
