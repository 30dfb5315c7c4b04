"""The first screen of `elicit lab`, which shows an example study, and the trial it offers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from elicit_widgets import launcher
from elicit_widgets.examples import DEFAULT_EXPERT_ID, FeedbackExample
from elicit_widgets.interview.example_session import ExampleSession
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.study.study import Study
from elicit_widgets.ui import html
from elicit_widgets.widgets.boxes import ChildClosingVBox, create_hbox, create_html_widget
from elicit_widgets.widgets.dashboard import Dashboard
from elicit_widgets.widgets.session_view import InterviewSessionView
from elicit_widgets.widgets.view import TopLevelView

type _StudyActions = dict[str, tuple[Callable[[], str], str]]  # (create file, expert id) by label

_TRIAL_ACTION = launcher.create_five_question_file, DEFAULT_EXPERT_ID
_FACILITATOR_ACTIONS: _StudyActions = {
    "Open a finished workshop": (launcher.get_or_create_workshop_file, ""),
    "Start a study": (launcher.create_empty_study_file, ""),
}


class _NextStepsView(TopLevelView):
    """A view with buttons that create and open other studies."""

    def _create_next_step_buttons(self, study: Study, actions: _StudyActions) -> list[Any]:
        """Create buttons for `actions`, the facilitator's steps and the dashboard of `study`."""
        buttons = [
            self.create_button(label, partial(self._create_and_open_study, *arguments))
            for label, arguments in (actions | _FACILITATOR_ACTIONS).items()
        ]
        return [*buttons, self.create_button("Dashboard", partial(self._show_dashboard, study))]

    def _show_dashboard(self, study: Study) -> None:
        self.body.replace_children(Dashboard(study))

    def _create_and_open_study(self, create_study: Callable[[], str], expert_id: str) -> None:
        self.open_document(create_study(), expert_id)


class ExampleView(_NextStepsView):
    """Shows the feedback on `study`, a file of `example`, under links to the next steps."""

    def __init__(self, study: Study, example: FeedbackExample) -> None:
        super().__init__()
        actions: _StudyActions = {
            other.link_label: (partial(launcher.create_example, other), "")
            for other in launcher.FEEDBACK_EXAMPLES
            if other is not example
        }
        actions["Try five questions"] = _TRIAL_ACTION
        self.body.replace_children(
            create_hbox(*self._create_next_step_buttons(study, actions)).add_class("ew-welcome"),
            InterviewSessionView(ExampleSession(study, example.attribution)).add_class(
                "ew-example"
            ),
        )


class TrialView(_NextStepsView):
    """Interviews the only expert of `study`, and offers the next steps on the closing screen."""

    def __init__(self, study: Study) -> None:
        super().__init__()
        self.session = InterviewSession(study, study.experts[0])
        self.next_steps = ChildClosingVBox()
        self.body.replace_children(self.next_steps, InterviewSessionView(self.session))
        self.session.observe(self._update_next_steps, "screen")

    def _update_next_steps(self, _change: object) -> None:
        if self.session.current_question_id is not None:
            self.next_steps.replace_children()
        elif not self.next_steps.children:
            message = "This is the end of the trial. Choose what to do next."
            buttons = self._create_next_step_buttons(
                self.session.study, {"Try five more": _TRIAL_ACTION}
            )
            self.next_steps.replace_children(
                create_html_widget(html.render_message_box(message)), create_hbox(*buttons)
            )
