"""The widget that interviews one expert."""

from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.study import Study
from elicit_widgets.training.classroom.session import create_interview_session
from elicit_widgets.widgets.session_view import InterviewSessionView


class Interview(InterviewSessionView):
    """A widget that asks one expert a study's questions in sequence, and stores every edit.

    Args:
        study: The study whose questions are asked.
        expert: The expert's id. An unknown id is added to the study.
        feedback: When truths are revealed: "at-end", "after-each" or "never". The default is the
            study's setting, which is initially "at-end".
        live: Whether to show an interval question's fit from the first answer, for teaching.
        dry_run: Whether to use a copy of the study, and store nothing.
        show_methods: Whether the section of methods and fitted parameters starts open.

    Attributes:
        model: The session's observable state. Its `method`, `what_if` and `smooth` can be set.

    Examples:
        >>> import elicit_widgets as ew
        >>> interview = ew.Interview(ew.space_debris(), "Expert 2")
        >>> interview.model.what_if = True
        >>> interview.close()
    """

    @with_argument_validation
    def __init__(
        self,
        study: Study,
        expert: str,
        *,
        feedback: str | None = None,
        live: bool = False,
        dry_run: bool = False,
        show_methods: bool = False,
    ) -> None:
        session = create_interview_session(
            study, expert, feedback=feedback, live=live, dry_run=dry_run
        )
        session.show_methods = show_methods
        super().__init__(session)
