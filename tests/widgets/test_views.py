"""Tests of lazy imports, input validation and the confidentiality of widget state."""

import re
import subprocess
import sys

import pytest

import elicit_widgets as ew
from elicit_widgets.ui.commands import GoToQuestion
from tests.helpers.widgets import get_live_widgets, get_widget_text


def test_package_import_loads_no_widget_library():
    code = "import sys, elicit_widgets as ew; ew.fit_correction, ew.read; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"ipywidgets", "bqplot", "matplotlib"} & set(loaded.stdout.split())


def test_percentile_input_rejects_invalid_values():
    widget = ew.PercentileInput([1, 2, 3], bounds=(0, 10))
    for invalid in [(3, 2, 1), (1, 2, 11), (1, 2)]:
        with pytest.raises(ew.InputError):
            widget.value = invalid
    assert widget.value == (1, 2, 3)


def test_interview_reports_empty_study():
    assert "no questions yet" in get_widget_text(ew.Interview(ew.Study(), "E1"))


def serialize_widget_state(truth):
    """Return the state of an interview's widgets as a string, with random ids removed."""
    before = set(get_live_widgets())
    study = ew.Study()
    for question_id in "abcd":
        study.add_question(question_id, truth=truth if question_id == "d" else 5)
        study.answer("E1", question_id, (1, 2, 3))
    study.reveal("E1", list("abc"))
    view = ew.Interview(study, "E1")
    view.model.handle_command(GoToQuestion("d"))
    states = [widget.get_state() for key, widget in get_live_widgets().items() if key not in before]
    for state in states:
        state.update({axis: bytes(state[axis]["value"]) for axis in "xy" if axis in state})
    return re.sub(r"IPY_MODEL_\w+|0x\w+|[0-9a-f]{32}", "", repr(states))


def test_widget_state_is_independent_of_unrevealed_truth():
    assert serialize_widget_state(2.5) == serialize_widget_state(-4000)


def test_cli_import_and_study_creation_load_no_numerical_library():
    code = "import sys, elicit_widgets.cli as cli; cli.prepare_study_file, cli.Study()"
    code += "; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numpy", "pandas", "scipy", "openpyxl"} & set(loaded.stdout.split())


def test_batch_of_commands_renders_only_the_last_screen(study, monkeypatch):
    view, headings = ew.Interview(study, "E1"), []
    monkeypatch.setattr(view.channel, "show_screen", lambda screen: headings.append(screen.heading))
    queue = [
        {"sequence": sequence, "command": {"type": "GoToQuestion", "question": question_id}}
        for sequence, question_id in enumerate(("share", "depth", "flow"), 1)
    ]
    view.channel._dispatch_and_acknowledge_commands(None, {"view_id": "view", "queue": queue}, [])
    assert headings == ["What flow?"] and view.channel._snapshot["acknowledged"] == {"view": 3}
    view.model.handle_command(GoToQuestion("share"))
    assert headings == ["What flow?", "What share?"]
