"""The view that the JupyterLab extension displays for a study file."""

from pathlib import Path

from IPython.display import display

from elicit_widgets.errors import InputError
from elicit_widgets.launcher import find_feedback_example, prepare_study_file
from elicit_widgets.study.state.state import TRIAL_PURPOSE
from elicit_widgets.study.study import Study
from elicit_widgets.widgets.dashboard import Dashboard
from elicit_widgets.widgets.view import TopLevelView
from elicit_widgets.widgets.welcome import ExampleView, TrialView
lazy from elicit_widgets.widgets.trainer import try_resume_trainer

# by (file name, window), so that a reloaded page reuses its view
_open_views: dict[tuple[str, str], TopLevelView] = {}


def _create_study_file_view(source: Path, expert_id: str) -> TopLevelView:
    """Open `source` as a study, converting it if needed, and return its view.

    That is a trainer, a trial, an example's feedback or the dashboard. The dashboard opens on
    the interview of `expert_id`, if the study has that expert.

    Raises:
        InputError: `source` does not exist.
    """
    if not source.exists():
        raise InputError(f"The kernel cannot find {source.name} in {Path.cwd()}.")
    path, notes = prepare_study_file(source)
    study = Study(path)
    if study.state.is_training and (trainer := try_resume_trainer(study)):
        return trainer
    if study.state.purpose == TRIAL_PURPOSE and len(study.experts) == 1:
        return TrialView(study)
    if not expert_id and (example := find_feedback_example(study)):
        return ExampleView(study, example)
    view = Dashboard.resume_session(study, study.state.resolve_expert_id(expert_id))
    if path.name != source.name and not view.model.active_expert and not view.model.presenting:
        message = f"This is {path.name}, a study made from {source.name}, which stays as it is."
        view.show_message("\n".join([message, *notes]))
    return view


def show_document(file_name: str, window_id: str, expert_id: str) -> None:
    """Display the study file `file_name`, in a separate view for each `window_id`.

    `expert_id` is the id of the expert whose interview that window was showing, or "".
    """
    try:
        view = _open_views[file_name, window_id] = _open_views.get(
            (file_name, window_id)
        ) or _create_study_file_view(Path(file_name), expert_id)
    except Exception as error:
        view = TopLevelView()
        view.show_error(error)
    display(view)
