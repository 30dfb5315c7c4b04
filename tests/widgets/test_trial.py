"""Tests of the five-question trial that the first screen offers."""

from elicit_widgets import launcher
from elicit_widgets.ui.commands import GoToQuestion
from elicit_widgets.widgets.document import _create_study_file_view


def test_trial_offers_next_steps_only_on_closing_screen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    view = _create_study_file_view(tmp_path / launcher.create_five_question_file(), "")
    first_id = view.session.current_question_id
    assert not view.next_steps.children
    view.session.handle_command(GoToQuestion(None))
    labels = [button.description for button in view.next_steps.children[1].children]
    assert labels == ["Try five more", "Open a finished workshop", "Start a study", "Dashboard"]
    view.session.handle_command(GoToQuestion(first_id))
    assert not view.next_steps.children
    view.close()
