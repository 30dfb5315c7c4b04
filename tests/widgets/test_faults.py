"""Tests of storage failures, and of widget and memory leaks in long-running views."""

import gc
import os
import tempfile
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import pytest

import elicit_widgets as ew
from elicit_widgets.dashboard.tab_registry import TABS
from elicit_widgets.ui.commands import SetField
from tests.helpers import pages
from tests.helpers.pages import press_buttons, redirect_downloads
from tests.helpers.widgets import get_live_widgets, get_widget_text, type_answer


@contextmanager
def simulate_full_disk(path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def make_read_only(path):
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # root ignores file permissions
    path.chmod(0o444)
    path.parent.chmod(0o755)
    is_root and os.seteuid(65534)
    try:
        yield
    finally:
        is_root and os.seteuid(0)
        path.chmod(0o644)


@contextmanager
def move_temporarily(path):
    moved = path.rename(path.with_name("moved"))
    yield
    moved.rename(path)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (simulate_full_disk, "could not be saved"),
        (make_read_only, "readonly"),
        (move_temporarily, "moved"),
    ],
)
def test_failed_save_is_reported_and_retried(study, fault, cause):
    with tempfile.TemporaryDirectory() as directory:
        study.save_as(Path(directory, "s.elicit"))
        view = ew.Interview(study, "E1")
        type_answer(view, 3, 10, 40)
        with fault(study.path):
            type_answer(view, 3, 20, 40)
        assert cause in get_widget_text(view) and "Not saved yet" in get_widget_text(view)
        assert view.model.screen.form.content.value == (3, 20, 40)
        assert ew.Study(study.path).percentiles()[0.5].tolist() == [10]
        view._on_heartbeat()
        assert ew.Study(study.path).percentiles()[0.5].tolist() == [20]
        assert cause not in get_widget_text(view) and view.model.screen.status.text == "Saved."


def test_dashboard_exports_study_after_file_is_deleted(study, tmp_path):
    study.answer("E1", "flow", (1, 2, 3))
    view = ew.Dashboard(study)
    study.path.unlink()
    view._on_heartbeat()
    assert "wells-rescue-1.elicit" in get_widget_text(view)
    redirect_downloads(view, tmp_path)
    view.show_tab("Files")
    with pytest.warns(UserWarning, match="as last read"):
        press_buttons(view.page, "Export")
    assert len(ew.read(tmp_path / "wells copy.elicit").percentiles()) == 1


def test_thousand_edits_leak_no_widgets_or_memory():
    view = ew.Interview(ew.space_debris(), "Expert 2")
    view.model.what_if = True

    def apply_edits(edit_count):
        for number in range(edit_count):
            type_answer(view, 0, 1.1, 3 + number % 50 / 10, final=number % 10 == 0)
        gc.collect()
        return len(get_live_widgets()), tracemalloc.get_traced_memory()[0]

    apply_edits(700)
    tracemalloc.start()  # tracing is slow, so it covers only the last edits
    (widgets, memory), (widgets_after, memory_after) = apply_edits(50), apply_edits(250)
    tracemalloc.stop()
    assert widgets_after == widgets and memory_after - memory < 100_000


def test_closed_views_leak_no_widgets():
    before = len(get_live_widgets())
    dashboard, trainer = ew.Dashboard(ew.simulated_workshop(3, 6, 1)), ew.Trainer()
    for tab in TABS:
        dashboard.show_tab(tab)
    dashboard.model.set_interviewed_expert("Simulated 1")
    dashboard.model.set_interviewed_expert("")
    type_answer(trainer, 1, 2, 3)
    dashboard.close()
    trainer.close()
    assert len(get_live_widgets()) == before


def test_text_entered_while_file_is_missing_is_saved_after_restore(study):
    study.answer("E1", "flow", (1, 2, 3))
    dashboard = ew.Dashboard(study, tab="Summary")
    field_id = pages.find_control(dashboard.page, "Your own summary").id
    moved = study.path.rename(study.path.with_name("moved.elicit"))
    dashboard.page.handle_command(SetField(field_id, "Deep."), redraw=False)
    moved.rename(study.path)
    dashboard.refresh()
    assert ew.Study(study.path).state.summary == "Deep."
    assert "moved, renamed" not in pages.get_page_text(dashboard.page)
