"""The current state of one expert's answer to one question."""

from dataclasses import dataclass, field
from typing import Any

from elicit_widgets.ui.form_content import FormValues

DONE_STATUSES = ("answered", "skipped", "locked")


@dataclass(frozen=True)
class QuestionResponse:
    """An expert's current answer: the single source for the form, status, table and plots.

    Attributes:
        content: The content of the form's fields.
        status: The answer's status, as `StudyState.get_answer_status` returns it.
        value: The finished answer that is in effect. A draft does not replace it.
        adopted: Whether `value` originated from a suggested correction.
        uncorrected_value: The expert's answer before adopting a correction, otherwise `value`.
    """

    content: FormValues = field(default_factory=FormValues)
    status: str = "open"
    value: Any = None
    adopted: bool = False
    uncorrected_value: Any = None
