"""The calibration trainer."""

from os import PathLike
from typing import Any

from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.study import Study
from elicit_widgets.training.question_bank import find_built_in_question, read_question_bank
from elicit_widgets.training.trainer import TrainingSession, get_default_progress_path
from elicit_widgets.widgets.session_view import InterviewSessionView


class Trainer(InterviewSessionView):
    """A widget for calibration training, with the truth and a proper score after each question.

    No question is repeated.

    Args:
        path: The .elicit file in which progress is saved and from which it resumes. The default is
            my-training.elicit, which is created at the first answer.
        bank: A study, or any source that `read` accepts, whose seeds replace the built-in
            questions.
        seed: The random seed for the order of the questions.

    Attributes:
        model: The session's observable state. Its `method`, `what_if` and `smooth` can be set.

    Examples:
        >>> import elicit_widgets as ew
        >>> trainer = ew.Trainer("practice.elicit", seed=1)
        >>> trainer.close()
    """

    @with_argument_validation
    def __init__(
        self, path: str | PathLike[str] | None = None, *, bank: Any = None, seed: int | None = None
    ) -> None:
        questions = read_question_bank(bank)
        default_path = get_default_progress_path(questions)
        study = Study(path or (default_path if default_path.exists() else None))
        super().__init__(TrainingSession(study, questions, seed, default_path))


def try_resume_trainer(study: Study) -> Trainer | None:
    """Return a `Trainer` for `study`, or None if any question is not from the built-in bank."""
    return (
        Trainer(study.path)
        if all(map(find_built_in_question, study.state.questions.values()))
        else None
    )
